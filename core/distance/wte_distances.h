#pragma once

#include "core/base/progress.h"
#include "core/distance/wte.h"

namespace taskscape {

/// WTE^2 between all tasks or, with a `target`, between that one and the others, leaving the rest `missing`.
/// Among up to 32 tasks or with a target, a pair's value does not depend on which other tasks there are. Otherwise it
/// comes from matrix products in float, with a relative error of about 1e-6.
[[nodiscard]] Matrix squaredWteDistances(const Reference& reference, const std::vector<EmbeddedTask>& tasks,
                                         const CostWeights& weights, std::optional<Index> target = {},
                                         const Progress& progress = {});

} // namespace taskscape
