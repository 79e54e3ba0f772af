#pragma once

#include "core/transport/pricing.h"

namespace taskscape {

/// Whether `solveMultiscale` applies to `problem`, and is expected to be faster than scans of a cost matrix.
[[nodiscard]] bool prefersMultiscale(const TransportProblem& problem);

/// Solves a balanced problem with `TreeSearch`, from the duals of the problem between the cells of each side's
/// `PointTree`, recursively. Memory is linear in the number of points.
[[nodiscard]] OptimalFlows solveMultiscale(const TransportProblem& problem, const Marginals& marginals,
                                           const Progress& progress);

} // namespace taskscape
