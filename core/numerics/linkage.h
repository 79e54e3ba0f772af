#pragma once

#include "core/base/matrix.h"
#include "core/base/progress.h"

namespace taskscape {

/// Joins two clusters. Of n points, cluster k is point k, and cluster n + k is what merge k makes.
struct Merge {
    Index left = 0;
    Index right = 0;
    double height = 0;
};

/// Average linkage of symmetric distances, by rising height. O(n^2).
[[nodiscard]] std::vector<Merge> averageLinkage(Matrix distances);

/// Of the orders that the tree allows, one with the least sum of distances between neighbours (Bar-Joseph, Gifford and
/// Jaakkola 2001). O(n^3).
[[nodiscard]] Indices optimalLeafOrder(const Matrix& distances, const std::vector<Merge>& merges,
                                       const Progress& progress = {});

/// Each point's group when the tree is cut into this many, numbered by first appearance.
[[nodiscard]] Indices cutDendrogram(const std::vector<Merge>& merges, Index count);

/// The mean silhouette: near 1 for clear groups, and near 0 for none.
[[nodiscard]] double computeSilhouette(const Matrix& distances, const Indices& groups);

} // namespace taskscape
