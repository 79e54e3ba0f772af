#pragma once

#include "core/formats/read_options.h"
#include "core/formats/table.h"
#include "core/store/array.h"

namespace taskscape {

/// What a file holds, before it is known which part is what.
struct Contents {
    /// A file of a single array has one, named "array".
    std::vector<StoredArray> arrays = {};
    /// Instead of arrays, or beside those that are its columns of images.
    std::optional<Table> table = {};
    /// Whether the arrays are a table's columns, so that one may be named as the label column.
    bool hasColumns = false;
    Diagnostics diagnostics = {};
    /// The split that was read, if the source has several.
    std::string split = {};
    /// Keeps the file open for the arrays' `read`.
    std::shared_ptr<const void> handle = {};
    /// The JSON of a SavedSchema, if the file holds one.
    std::string savedSchema = {};
};

/// What every reader is given besides the bytes.
struct ReadContext {
    ReadOptions options = {};
    Progress progress = {};
    /// How many archives it is within.
    int depth = 0;
    /// Whether to keep what saving the rows needs and comparing them does not, such as `TableColumn::spellings`.
    bool isVerbatim = false;
};

/// Recognises the format by content, whatever the name. Throws InputError if it is none of those below.
[[nodiscard]] Contents openContents(const std::filesystem::path& path, const ReadContext& reading = {});
[[nodiscard]] Contents openContents(const Input& packed, const ReadContext& reading);

// One for each format. Each is given the first few thousand bytes, and returns nothing if they are not its own.
using FormatReader = std::optional<Contents>(const Input& input, std::string_view start, const ReadContext& reading);
FormatReader openNpy, openZip, openTar, openIdx, openMatlab, openHdf5, openParquet, openPickle, openSafetensors,
    openJson, openLibsvm, openDelimited;

/// Reads an array with one value or one vector in each row as a column.
[[nodiscard]] TableColumn readColumn(const StoredArray& array);

/// For arrays that are the columns of one table: moves them into `table`, except those that hold images.
[[nodiscard]] Contents asTableIfFlat(Contents contents);

/// A text array's values as classes, or else its numbers.
[[nodiscard]] Labels labelsIn(Array array);

/// The file's own path. Throws InputError if it is compressed or in an archive, which this format cannot be.
[[nodiscard]] const std::filesystem::path& plainPath(const Input& input, std::string_view format);

} // namespace taskscape
