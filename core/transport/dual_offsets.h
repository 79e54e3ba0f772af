#pragma once

#include "core/transport/pricing.h"

#include <optional>

namespace taskscape {

/// Two distant clusters that exchange no mass can have any offset between their duals, up to the squared distance. If
/// rounding such duals to double would exceed the optimality gap, returns the plan with potentials that have no
/// offsets.
[[nodiscard]] std::optional<TightPlan> removeDualOffsets(const OptimalFlows& optimum, const TransportProblem& problem,
                                                         double cost, double unit);

} // namespace taskscape
