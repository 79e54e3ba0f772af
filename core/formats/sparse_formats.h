#pragma once

#include "core/store/array.h"

namespace taskscape {

/// The arrays in which SciPy or PyTorch keeps a sparse array.
struct SparseParts {
    /// "csr", "csc", "bsr", "bsc", "coo" or "dia".
    std::string format;
    std::vector<Index> shape;
    StoredArray data;
    /// For "coo", the coordinates, as one array per axis or stacked in one; for "dia", the offsets; otherwise indptr
    /// and indices.
    std::vector<StoredArray> indices;
};

/// Dense only in the rows that are read. It may have any number of axes, including PyTorch's batch and dense ones.
/// Duplicate entries are summed. A read throws InputError if the parts disagree.
[[nodiscard]] StoredArray makeSparseArray(std::string key, const SparseParts& parts, const std::string& source);

/// Replaces each set of arrays that holds one sparse array, such as "data", "indices", "indptr" and "shape", by that
/// array. If their keys share a prefix, as in "attr_data" or "X/data", the prefix becomes its key.
void joinSparseParts(std::vector<StoredArray>& arrays, const std::string& source);

} // namespace taskscape
