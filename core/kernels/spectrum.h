#pragma once

#include "core/base/view.h"

#include <vector>

namespace taskscape {

/// A symmetric tridiagonal matrix. squaredOff[i] joins i - 1 and i, and squaredOff[0] is 0.
struct Tridiagonal {
    std::vector<double> diagonal;
    std::vector<double> squaredOff;
};

/// Householder's reduction, which keeps the eigenvalues, in one pass over the matrix a step where LAPACK takes two.
/// `upper` comes from Buffer::matrix, holds an upper triangle as `multiply` leaves one, and is destroyed.
void tridiagonalise(View<float> upper, Tridiagonal& result);
void tridiagonalise(View<double> upper, Tridiagonal& result);

/// The sum of the square roots of the eigenvalues of `matrix` + shift * I, without finding them:
/// tr sqrt(T) = (1 / pi) * the integral over t > 0 of log det(I + T / t^2). Negative eigenvalues count as 0.
[[nodiscard]] double traceOfRoot(const Tridiagonal& matrix, double shift = 0);

/// The relative error of that integral's trapezoid rule.
inline constexpr double traceOfRootError = 2e-9;

} // namespace taskscape
