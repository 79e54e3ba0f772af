#pragma once

#include "core/transport/pricing.h"

namespace taskscape {

/// Whether the points have one feature and each side one group, so that `solveMonotone` applies.
[[nodiscard]] bool hasMonotonePlan(const TransportProblem& problem);

/// Matches the sorted points in order, which is optimal because their costs form a Monge matrix. For the same reason,
/// duals that are feasible between neighbours in that order are feasible for all pairs. Takes O(n log n) time.
[[nodiscard]] OptimalFlows solveMonotone(const TransportProblem& problem, const Marginals& marginals);

} // namespace taskscape
