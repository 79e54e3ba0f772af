#pragma once

#include "core/data/dataset.h"

namespace taskscape {

/// A dataset that is read whole, and the columns by which its rows are compared.
struct SampledColumns {
    const Dataset* dataset = nullptr;
    /// Indices into the dataset's columns; -1 is a column of zeros. If empty, all columns in their stored order.
    Indices columns = {};
};

/// Distinct pseudo-random numbers, one for each row. The rows of lowest priority in a class are a uniform sample of it.
using RowPriorities = std::vector<std::uint64_t>;

/// A row's priority depends on `seed`, on its values, and on how many equal rows of its class precede it. It does not
/// depend on the row order, the class names, the storage type or the pixel range. O(n d + n log n) for each input.
/// With `pairsRows`, inputs whose rows correspond one to one, such as a dataset and a noisy version of it in the same
/// order, get the same priorities for corresponding rows.
[[nodiscard]] std::vector<RowPriorities> computeRowPriorities(const std::vector<SampledColumns>& inputs,
                                                              std::uint64_t seed, bool pairsRows);

/// Each row's class, numbered by first appearance; all 0 without labels.
[[nodiscard]] Indices getClassSequence(const Dataset& dataset);

} // namespace taskscape
