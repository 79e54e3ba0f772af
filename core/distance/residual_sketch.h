#pragma once

#include "core/distance/plan_space.h"

namespace taskscape {

/// The task to solve a plan for, in place of `projected`, which is the projection of `original` onto `space`.
///
/// If a task varies mostly outside the axes, its projection hardly separates its rows, so its plan is arbitrary and
/// unrelated to that of a similar task. Its coordinates on its own leading residual directions are then added to the
/// leading coordinates. Those directions come from one step of power iteration from fixed random vectors, so similar
/// tasks get similar directions with the same signs. Other tasks are returned unchanged.
[[nodiscard]] EmbeddedTask addResidualSketch(const Task& original, const ProjectedTask& projected,
                                             const PlanSpace& space, const CostWeights& weights);

} // namespace taskscape
