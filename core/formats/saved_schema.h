#pragma once

#include "core/formats/table.h"

#include <filesystem>

namespace taskscape {

/// The columns that a save adds. Their names make them identifiers, also with a suffix, as in "source_row_2".
inline constexpr std::string_view sourceRowName = "source_row";
inline constexpr std::string_view sourceTaskName = "source_task";
/// The key of the schema in an .npz file, and in the metadata of a Parquet file.
inline constexpr std::string_view savedSchemaKey = "taskscape_schema";
inline constexpr std::string_view imageMetadataName = "metadata.csv";

/// The roles that the columns of saved rows had in their task. Reading options override them.
struct SavedSchema {
    struct Entry {
        std::string name;
        ColumnRole role = ColumnRole::Numeric;
        /// Number or Text, for a column that is stored as text and must be parsed as it was in the task.
        std::optional<ColumnType> type = {};
    };
    std::vector<Entry> columns = {};
    /// The key of the feature array; empty for a table.
    std::string featureArray = {};
    /// The values of the reading options label-kind and shape.
    std::string labelKind = {};
    std::string shape = {};
};

[[nodiscard]] bool isSourceColumnName(std::string_view name);

/// As JSON.
[[nodiscard]] std::string formatSavedSchema(const SavedSchema& schema);
/// Empty if `text` is not the output of `formatSavedSchema`.
[[nodiscard]] std::optional<SavedSchema> parseSavedSchema(std::string_view text);

/// The file that holds the schema of a delimited file.
[[nodiscard]] std::filesystem::path getSchemaPath(const std::filesystem::path& table);

} // namespace taskscape
