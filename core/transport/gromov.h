#pragma once

#include "core/base/progress.h"
#include "core/transport/problem.h"

namespace taskscape {

struct GromovSolution {
    /// The mean over pairs of matched pairs of (|x - x'|^2 - |y - y'|^2)^2.
    double cost = 0;
    Index iterations = 0;
};

/// Gromov-Wasserstein between point sets of any widths, by conditional gradient from the independent plan.
/// The problem is not convex, so this is a local optimum. With squared Euclidean distances the gradient has low rank
/// and the objective is concave, so each step is one exact transport between transformed points, taken in full.
/// Weights sum to 1.
[[nodiscard]] GromovSolution solveGromov(Matrix source, const Vector& sourceWeights, Matrix target,
                                         const Vector& targetWeights, const TransportOptions& options = {},
                                         const Progress& progress = {});

} // namespace taskscape
