#pragma once

#include "core/base/matrix.h"
#include "core/base/progress.h"

#include <optional>

namespace taskscape {

inline constexpr Index maxExactPathPoints = 18;

/// The cheapest path through every point, for symmetric costs of either sign. It is exact, by Held and Karp's method,
/// up to `maxExactPathPoints`; beyond, it is the best of many greedy starts, each improved by reversals and moves.
/// A free path starts at the lower of its ends.
[[nodiscard]] Indices cheapestPath(const Matrix& costs, std::optional<Index> first = {}, const Progress& progress = {});

[[nodiscard]] double pathCost(const Matrix& costs, const Indices& path);

} // namespace taskscape
