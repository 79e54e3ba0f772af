#pragma once

#include "core/transport/shortest_paths.h"

namespace taskscape {

/// The duality gap, as a fraction of the cost, below which a plan counts as optimal.
inline constexpr double optimalityGap = 1e-11;

struct OptimalFlows {
    std::vector<Flow> flows;
    Vector rowDuals;
    Vector columnDuals;
    Index pivotCount = 0;
    Index scanCount = 0;
};

/// Finishes from any prices: runs the simplex on the nearly tight arcs with their exact costs, and adds every arc
/// whose approximate cost does not prove it feasible for the duals, until there is none. That last search is the
/// certificate. No cost may be negative. `plan` has no flows, or is from `augmentShortestPaths` with `start`.
template <typename Real>
[[nodiscard]] OptimalFlows priceToOptimality(const Marginals& marginals, CandidateLists<Real>& lists,
                                             const Prices<Real>& start, const TightPlan& plan,
                                             const Progress& progress);

} // namespace taskscape
