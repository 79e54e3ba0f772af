#pragma once

#include "core/store/array.h"

namespace taskscape {

// Arrays that are computed from others when they are read. `source` names the file in errors.

/// The elements at `offset` bytes into `input`, with one stride per axis, counted in elements.
/// Throws InputError if they reach past its end.
[[nodiscard]] StoredArray makeStridedArray(StoredArray array, const Input& input, Index offset,
                                           const std::vector<Index>& strides, const Progress& progress);

/// The given rows, which must be in range, in any order and with repeats. Only those are read if `array` allows it.
[[nodiscard]] StoredArray selectArrayRows(const StoredArray& array, Indices rows, const std::string& source);

/// The rows of all `parts`, under the first one's key. Its type is unsupported if their rows differ in shape.
[[nodiscard]] StoredArray concatenateArrays(const std::vector<StoredArray>& parts, const std::string& source);

/// `values`, with NaN or `noLabel` wherever `mask` is not zero.
[[nodiscard]] StoredArray applyArrayMask(const StoredArray& values, const StoredArray& mask, const std::string& source);

/// A float32 array whose rows are `convert` of the rows of a numeric one. `convert` must treat all rows alike.
[[nodiscard]] StoredArray convertArrayValues(const StoredArray& array,
                                             const std::function<MatrixOf<float>(const Features&)>& convert,
                                             const std::string& source);

/// The stored values, without the scale of uint8.
[[nodiscard]] Matrix readArrayValues(const StoredArray& array);

} // namespace taskscape
