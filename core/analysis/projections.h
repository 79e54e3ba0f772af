#pragma once

#include "core/data/task.h"
#include "core/numerics/linkage.h"
#include "core/numerics/mds.h"
#include "core/numerics/pca.h"

namespace taskscape {

// The coordinates and orders in which views show tasks, classes and rows.

/// The first two principal axes of `points`, which may have fewer.
[[nodiscard]] Matrix projectToPlane(const Matrix& points, bool isOnPrincipalAxes);
/// By SMACOF, from squared distances. The points have exactly two columns.
[[nodiscard]] Embedding embedInPlane(const Matrix& squared);
/// `points`, sorted by their angle on a map of their squared distances; unchanged if `squared` is empty.
[[nodiscard]] std::vector<Index> orderByAngle(const Matrix& squared, const std::vector<Index>& points);
/// The optimal leaf order of average linkage. Sets `merges` to the dendrogram, with its leaves numbered in that order.
[[nodiscard]] Indices computeClusterOrder(const Matrix& squared, std::vector<Merge>& merges, const Progress& progress);
/// Two principal components, fitted to about 2,000 rows that are spread equally over the tasks.
[[nodiscard]] PrincipalComponents fitSamplePlane(const Tasks& tasks, const Progress& progress);

} // namespace taskscape
