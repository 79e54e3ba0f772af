#pragma once

#include "core/formats/saved_schema.h"
#include "core/import/input_table.h"

namespace taskscape {

/// The schema that was saved within `contents` or beside the file at `path`, if there is one.
[[nodiscard]] std::optional<SavedSchema> findSavedSchema(const Contents& contents, const std::filesystem::path& path);

/// Sets the options that are empty and that `schema` determines.
void applySavedOptions(ReadOptions& options, const SavedSchema& schema, const Contents& contents);

/// The entry of each column of `table`. Empty if one has none, since the schema then describes another table.
[[nodiscard]] std::vector<SavedSchema::Entry> matchSavedColumns(const Table& table, const SavedSchema& schema);

/// Sets `input.savedRoles`, except where `requested` decides the label or the features.
void applySavedRoles(InputTable& input, const SavedSchema& schema, const ReadOptions& requested);

} // namespace taskscape
