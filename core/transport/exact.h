#pragma once

#include "core/base/progress.h"
#include "core/transport/problem.h"

namespace taskscape {

struct TransportSolution {
    /// <plan, cost>, summed in double from the original values. It is not divided by the problem's `mass`.
    double cost = 0;
    /// At most n + m - 1 entries.
    Plan plan;
    /// The certificate: sourceDuals[i] + targetDuals[j] <= cost(i, j) for all pairs, with equality on the plan,
    /// to 1e-11 of `cost`; negative costs are first shifted to a minimum of 0. In a partial problem, a point with
    /// unused capacity has the maximum dual of its side, so that `cost` is the sum over both sides of
    /// <capacities, duals> - (totalCapacity - mass) * max(duals).
    Vector sourceDuals;
    Vector targetDuals;
    /// The work done: simplex pivots, and passes over one row's costs.
    Index pivots = 0;
    Index rowScans = 0;
};

/// Minimises <plan, cost> exactly (WTE paper, Eq. 5). There is no iteration cap: it returns an optimum, or throws
/// InputError or Cancelled. The solution does not depend on the number of threads.
[[nodiscard]] TransportSolution solveExact(const TransportProblem& input, const TransportOptions& options = {},
                                           const Progress& progress = {});

} // namespace taskscape
