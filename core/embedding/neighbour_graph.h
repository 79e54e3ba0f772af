#pragma once

#include "core/base/progress.h"
#include "core/data/features.h"

namespace taskscape {

/// Each row's nearest other rows, by ascending Euclidean distance.
struct NeighbourGraph {
    MatrixOf<std::int32_t> indices;
    /// Divided by the largest of them, so that they fit a float whatever the features' unit.
    MatrixOf<float> distances;
};

/// Up to this row count, every row is a candidate neighbour of every other.
inline constexpr Index maxExhaustiveRowCount = 4096;

/// The rows as centred floats of order 1: on their 64 leading principal components, unless they are narrower than that
/// or few enough to be searched at full width.
[[nodiscard]] MatrixOf<float> reduceRows(const Features& features, const Progress& progress = {});

/// A row for each query, by ascending distance.
struct NeighbourLists {
    MatrixOf<std::int32_t> indices;
    Matrix distances;
};

/// The exact distance between two rows. Any thread may call it.
using RowDistance = std::function<double(Index, Index)>;

/// For each of `queries`, its nearest other rows among `candidates`. It searches `reduced` through an inverted file of
/// k-means cells, and ranks the rows that it finds by `distance`. Requires 0 < `neighbourCount` < the candidate count.
/// The thread count does not change the result.
[[nodiscard]] NeighbourLists findNeighbours(const MatrixOf<float>& reduced, const RowDistance& distance,
                                            const Indices& queries, const Indices& candidates, Index neighbourCount,
                                            const Progress& progress = {});

/// `findNeighbours` of every row among all rows, by their Euclidean distances in `features`.
[[nodiscard]] NeighbourGraph findNeighbourGraph(const Features& features, const MatrixOf<float>& reduced,
                                                Index neighbourCount, const Progress& progress = {});

} // namespace taskscape
