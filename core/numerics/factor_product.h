#pragma once

#include "core/numerics/gaussian.h"

namespace taskscape {

/// Turns the products of two classes' stored rows, which are their own factors, into those of their unit factors.
/// Centring the products both ways is centring the rows, and removes the byte kernel's bias too.
void centreProducts(View<double> products, const Gaussian& a, const Gaussian& b);

/// The indices of the rows that are the factor of a class that is not factorised.
[[nodiscard]] Indices getFactorRows(const Gaussian& gaussian);

/// F_a F_b' for the unit factors, in double on the calling thread. A sparse factor stays sparse.
[[nodiscard]] Matrix multiplyUnitFactors(const Gaussian& a, const Gaussian& b);

/// An estimate of the nuclear norm of the error that centring sparse rows afterwards leaves in F_a F_b'.
[[nodiscard]] double estimateCentringError(const Gaussian& a, const Gaussian& b);

} // namespace taskscape
