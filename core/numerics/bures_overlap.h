#pragma once

#include "core/numerics/gaussian.h"
#include "core/numerics/nuclear_norm.h"

#include <functional>

namespace taskscape {

// The overlap of two Gaussians is the nuclear norm of the product of their unit factors: 1 if the covariances are
// proportional, 0 if they are orthogonal. These are the ways to get it, from the fastest to the surest.

/// For two Cholesky factors: all in float, or else with only their product in float.
[[nodiscard]] Approximation triangularOverlap(const Gaussian& a, const Gaussian& b,
                                              const std::function<bool(Approximation)>& isAccurate);
/// From the product of the unit factors, which was taken in float.
[[nodiscard]] Approximation overlapOfProducts(View<const float> products);
/// From that product in double.
[[nodiscard]] Approximation computeDoubleOverlap(View<double> products, const Gaussian& a, const Gaussian& b);
/// The same for sparse factors, whose large products are tried in float first.
[[nodiscard]] Approximation computeSparseOverlap(View<double> products, const Gaussian& a, const Gaussian& b,
                                                 const std::function<bool(Approximation)>& isAccurate);
[[nodiscard]] Approximation doubleOverlap(const Gaussian& a, const Gaussian& b);
[[nodiscard]] Approximation svdOverlap(const Gaussian& a, const Gaussian& b);

} // namespace taskscape
