#pragma once

#include "core/store/array.h"

namespace taskscape {

/// Its rows are read as sparse features if it `prefersSparseStorage`, and otherwise as dense ones.
/// `load` is called once, by the first read, which must be while the file is
/// open. With `byColumns`, it gives the transpose. Duplicate entries are summed. A read throws InputError if its
/// parts disagree.
[[nodiscard]] StoredArray sparseArray(std::string key, Index rows, Index columns, bool byColumns,
                                      std::function<SparseMatrix()> load, const std::string& source);

/// The same from SciPy's three arrays.
[[nodiscard]] StoredArray sparseArray(std::string key, Index rows, Index columns, bool byColumns,
                                      const StoredArray& data, const StoredArray& indices, const StoredArray& indptr,
                                      const std::string& source);

/// Throws InputError, which says that the parts of the sparse `array` disagree.
[[noreturn]] void throwSparseMismatch(const StoredArray& array, const std::string& source);

} // namespace taskscape
