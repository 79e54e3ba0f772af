#pragma once

#include "core/queries/query.h"

namespace taskscape {

/// Whether two methods' values have one unit under `options`, so that their difference has a meaning.
[[nodiscard]] bool haveSameUnit(Method first, Method second, const Options& options);

/// "agreement": one method's differences from another, as a matrix, a Bland-Altman plot and a ranking.
[[nodiscard]] ViewInfo defineAgreementView();

/// "pairs": the closest and the farthest pairs of tasks and of classes, and the neighbours of one task or class.
[[nodiscard]] ViewInfo definePairsView();

} // namespace taskscape
