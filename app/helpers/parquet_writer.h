#pragma once

#include <nlohmann/json.hpp>

#include <functional>

namespace taskscape {

/// Writes one Parquet file, and returns the reply: an empty object, or one with an "error" and its "errno".
///
/// `request` has the "output" path as a list of bytes, the file's "metadata", and "columns", each with a "name" and a
/// "kind". `readInput` then gives the row groups: a 64-bit row count, which is 0 after the last, and each column's
/// buffers. A buffer is a 64-bit size and that many bytes. A column's first buffer has a byte for each row, 0 for a
/// null, or is empty if there is no null. The others are:
///   numbers  the values, of NumPy's "type", in rows of "shape"
///   text     32-bit offsets, and the bytes. The strings are parsed as "arrowType", if that is not empty.
///   tags     the same. Each string is a list with '|' between its items.
///   files    the same twice, for each file's contents and for its name
[[nodiscard]] nlohmann::json writeParquetFile(const nlohmann::json& request,
                                              const std::function<void(void*, std::size_t)>& readInput);

} // namespace taskscape
