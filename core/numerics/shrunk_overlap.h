#pragma once

#include "core/numerics/gaussian.h"
#include "core/numerics/nuclear_norm.h"

namespace taskscape {

/// The overlap of bures_overlap.h once each covariance C has become (1 - s) C + s (tr C / d) I, which keeps its trace.
/// `products` is that of the unit factors before the shrinkage s. It takes O((rank a + rank b)^3), whatever d is.
[[nodiscard]] Approximation computeShrunkOverlap(View<const double> products, const Gaussian& a, const Gaussian& b,
                                                 double shrinkage);

} // namespace taskscape
