#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// The label vectors of a full label distance matrix. Classes at a distance of exactly 0 get identical vectors.
[[nodiscard]] Embedding embedLabelTable(const Matrix& squared, const Options& options, const Progress& progress);

/// The label vectors of all `tasks`, one a row, after `columnOffset` zeros.
[[nodiscard]] Matrix stackLabelVectors(const std::vector<EmbeddedTask>& tasks, Index columnOffset = 0);

/// Vectors with the same distances as those, whose first coordinates are on their principal axes. For a few hundred
/// vectors that is their classical MDS, which is narrower; more get their leading coordinates, followed by their
/// residuals.
[[nodiscard]] Embedding rotateToPrincipalAxes(const std::vector<EmbeddedTask>& tasks, const Progress& progress);

} // namespace taskscape
