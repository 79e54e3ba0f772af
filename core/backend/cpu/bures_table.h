#pragma once

#include "core/numerics/bures.h"

namespace taskscape {

/// `Backend::computeBuresTable`. The factors of small classes are stacked, so that one product serves many pairs.
[[nodiscard]] Matrix computeBuresTableOnCpu(const std::vector<GaussianPtr>& rows,
                                            const std::vector<GaussianPtr>& columns, double shrinkage,
                                            const Progress& progress, const ProductObserver& observer);

} // namespace taskscape
