#pragma once

#include "core/transport/auction.h"

namespace taskscape {

/// Flows for some or all of the mass, on arcs whose exact costs are tight at `prices` up to rounding.
struct TightPlan {
    std::vector<Flow> flows = {};
    /// In the unit of the approximate costs.
    std::vector<double> prices = {};
    std::vector<double> rowPotentials = {};
    bool isComplete = false;
    /// Any plan for all of the mass, or empty. Its arcs spare the simplex long detours between distant clusters.
    std::vector<Flow> feasibleFlows = {};
};

/// Whether the masses are small enough integers that few paths place them all.
[[nodiscard]] bool hasSmallMasses(const Marginals& marginals);

/// Successive shortest paths over each row's few lowest arcs. With small integer masses, most pivots of a network
/// simplex are degenerate, and Dijkstra's algorithm changes the prices as they do in one pass. The result is only a
/// starting point: it proves nothing, and mass stays unplaced at a work limit. It raises `prices` to those of the
/// result, or leaves them and returns an empty plan.
[[nodiscard]] TightPlan augmentShortestPaths(CandidateLists<float>& lists, const Marginals& marginals,
                                             Prices<float>& prices, const Progress& progress);

} // namespace taskscape
