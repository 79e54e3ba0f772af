#pragma once

#include "core/transport/problem.h"

namespace taskscape {

// Each function turns a plan from `pointCount` points of equal mass, sorted by source, into one that sends every point
// to a single row. A barycentre of several rows has less variance than the rows, by an amount that depends on the
// task's size and weights, and WTE^2 would lose that amount.

/// Each point keeps the row to which it sends the most mass.
[[nodiscard]] Plan roundToNearestMap(const Plan& plan, Index pointCount);

/// Keeps the total mass of the points' lesser entries, to within one point. Those entries are all that separates a
/// near-copy's plan from its original's.
[[nodiscard]] Plan roundBySystematicSampling(const Plan& plan, Index pointCount);

} // namespace taskscape
