#pragma once

#include "core/base/progress.h"
#include "core/transport/problem.h"

namespace taskscape {

struct SinkhornOptions {
    /// The weight of the plan's entropy, in the units of the costs.
    double epsilon = 1;
    /// The summed error of the plan's marginals at which it has converged.
    double tolerance = 1e-4;
    Index maxIterations = 10000;
    /// Whether both sides are the same points, which allows a much faster iteration.
    bool symmetric = false;
};

struct SinkhornSolution {
    /// The least <plan, cost> + epsilon * KL(plan | source weights x target weights).
    double cost = 0;
    double marginalError = 0;
    Index iterations = 0;
    bool converged = false;
};

/// Entropic transport in the log domain, so that no epsilon underflows, with one pass over the costs an iteration.
[[nodiscard]] SinkhornSolution solveSinkhorn(const TransportProblem& problem, const SinkhornOptions& options,
                                             const TransportOptions& transport = {}, const Progress& progress = {});

/// The mean of exp(-cost / scale) over all pairs of points, by their weights.
[[nodiscard]] double meanKernel(const TransportProblem& problem, double scale, const TransportOptions& transport = {},
                                const Progress& progress = {});

} // namespace taskscape
