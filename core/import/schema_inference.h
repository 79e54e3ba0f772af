#pragma once

#include "core/import/input_table.h"

namespace taskscape {

/// Gives each column one role, and each input its target, from all inputs of a run together. A schema lists its input's
/// table columns in order, then its feature array, then its unused arrays. With `prior`, such as a library's schema,
/// the columns that it has keep their roles. Throws InputError if an option names a column that no input has, or if the
/// label is ambiguous.
[[nodiscard]] std::vector<Schema> inferSchemas(const std::vector<InputPtr>& inputs,
                                               const std::optional<Schema>& prior = {}, const Progress& progress = {});

} // namespace taskscape
