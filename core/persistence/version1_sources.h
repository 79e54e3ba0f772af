#pragma once

#include "core/import/input_table.h"

namespace taskscape {

// A project of format version 1 relied on each file's own guess of its label and its features. The migration repeats
// that guess, and writes the result as explicit reading options, so that the project keeps its numbers.

/// The options that make a reader decode a source as it did for version 1.
[[nodiscard]] ReadOptions toVersion1Decoding(ReadOptions options);

/// Adds the options that give each input's columns the roles that they had in version 1.
void migrateVersion1Roles(std::vector<InputPtr>& inputs, const Progress& progress);

/// The hash that version 1 stored for a source, from its migrated input.
[[nodiscard]] std::string computeVersion1Hash(const InputPtr& input, const Progress& progress);

} // namespace taskscape
