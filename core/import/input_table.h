#pragma once

#include "core/formats/contents.h"

#include <map>

namespace taskscape {

struct InputTable;
using InputPtr = std::shared_ptr<const InputTable>;

/// One input of a run, as typed columns whose roles are not yet inferred.
struct InputTable {
    /// For messages.
    std::string source;
    ReadOptions options = {};
    Table table = {};
    /// How many of the table's first columns can be features. The others lie beside a feature array, or come from a
    /// labels file.
    Index featureColumnCount = 0;
    /// The features, if they are one array rather than columns. It has no labels, and is not finished.
    std::optional<Dataset> array = {};
    std::string arrayName = {};
    /// Whether the source is named arrays, whose keys settle the label, rather than a table.
    bool hasArrayKeys = false;
    /// The names of the entries of a label that is a vector.
    std::vector<std::string> getLabelNames = {};
    /// Arrays that were not read as columns.
    std::vector<ColumnSchema> unusedArrays = {};
    /// The columns that the file stores as text, and that were parsed as numbers, vectors or tag lists.
    Indices parsedColumns = {};
    Diagnostics diagnostics = {};
    /// Loads the source's test rows, if these are its training rows. It returns null if there are none.
    std::function<InputPtr(const Progress&)> loadTestSplit = {};
    /// As in `Dataset`.
    bool isStoredTransposed = false;
    /// By column: the roles of a SavedSchema.
    std::map<Index, ColumnRole> savedRoles = {};

    /// The absolute paths of the file or directory, and of its labels file. Empty for data in memory.
    std::vector<std::filesystem::path> paths = {};
    /// The shape and the type of `array` in the source.
    std::vector<Index> arrayShape = {};
    ElementType arrayType = {};
    /// Reads the source again with `ReadContext::isVerbatim`; null for data in memory. The result has the same columns,
    /// but no text is parsed, and its `array` has only a row count.
    std::function<InputPtr(const Progress&)> loadVerbatim = {};
    /// From a verbatim read: the arrays with an entry for each row that are not columns, including the features.
    Contents rowArrays = {};

    [[nodiscard]] Index rowCount() const { return array ? array->rows() : table.rowCount; }
};

/// Reads a file or a directory of any format, and the labels file beside it if it needs one.
/// Throws InputError that names the file, the cause and the remedy.
[[nodiscard]] InputPtr loadInput(const std::filesystem::path& path, const ReadOptions& options = {},
                                 const Progress& progress = {});
/// The same from contents that were opened at `path`.
[[nodiscard]] InputPtr loadInput(Contents contents, const std::filesystem::path& path, const ReadContext& reading);

/// The same from named arrays, as a file might hold them. With `columns`, those are a table of the features, and the
/// one array, if there is one, holds its labels.
[[nodiscard]] InputPtr makeInput(const std::vector<StoredArray>& arrays, const std::vector<StoredArray>& columns,
                                 const std::string& name, const ReadContext& reading);

/// The options, with the prior's `readDefaults` for those that are not set.
[[nodiscard]] ReadOptions applyReadDefaults(ReadOptions options, const std::optional<Schema>& prior);

/// The columns of a list with commas: names, indices from 0 or from -1 at the end, and ranges such as "a:d".
/// The entries that the table lacks are appended to `unknownNames`.
[[nodiscard]] Indices findColumns(const Table& table, const std::string& list, std::vector<std::string>& unknownNames);
/// The same, but it throws InputError if the table lacks an entry.
[[nodiscard]] Indices requireColumns(const Table& table, const std::string& list, const std::string& source);

} // namespace taskscape
