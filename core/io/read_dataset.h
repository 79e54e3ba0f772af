#pragma once

#include "core/import/input_table.h"

namespace taskscape {

/// Reads files or directories of any format, and infers one schema for them all.
/// Throws InputError that names the file, the cause and the remedy.
[[nodiscard]] std::vector<DatasetPtr> readDatasets(const std::vector<std::filesystem::path>& paths,
                                                   const ReadOptions& options = {}, const Progress& progress = {});

/// The same for one alone. Tables that will be compared are better read together.
[[nodiscard]] DatasetPtr readDataset(const std::filesystem::path& path, const ReadOptions& options = {},
                                     const Progress& progress = {});

/// What a file offers to choose from, whether or not these options settle it.
struct Preview {
    struct Entry {
        std::string key;
        /// "60000 × 28 × 28", "60000, text"
        std::string detail = {};
    };
    /// Its arrays, or a table's columns.
    std::vector<Entry> entries;
    bool isTable = false;
    /// Of a table: the first cells of its first rows.
    std::vector<std::vector<std::string>> cells;
    /// Both are null if there is a `problem`, which may hold option tokens.
    InputPtr input;
    DatasetPtr dataset;
    std::string problem;
};

[[nodiscard]] Preview previewDataset(const std::filesystem::path& path, const ReadOptions& options,
                                     const Progress& progress = {});

} // namespace taskscape
