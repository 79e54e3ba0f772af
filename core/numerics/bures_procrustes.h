#pragma once

#include "core/numerics/gaussian.h"

namespace taskscape {

/// The squared Bures-Wasserstein distance as |mean_a - mean_b|^2 + min |F_a - Q F_b|^2 over orthonormal Q, after
/// each covariance C is replaced by (1 - shrinkage) C + shrinkage (tr C / d) I.
///
/// No trace is subtracted and no covariance is formed, so the error of the distance is a few roundoffs of the largest
/// standard deviation, whereas an overlap leaves that many of the largest variance in its square. It takes a Jacobi
/// SVD, so it serves the pairs whose distance is too small for any overlap.
[[nodiscard]] double computeProcrustesSquaredDistance(const Gaussian& a, const Gaussian& b, double shrinkage);

} // namespace taskscape
