#pragma once

#include "core/base/view.h"

namespace taskscape {

struct Approximation {
    double value = 0;
    /// An estimate of the absolute error, which is usually several times smaller.
    double error = 0;
};

/// The sum of the singular values, as the trace of the root of the Gram matrix, in the precision of T.
/// That is several times faster than an SVD, but squares the condition number, hence the error estimate.
/// `matrix` is of order 1, has no more columns than rows, and may be rotated, which keeps its norm.
template <typename T>
[[nodiscard]] Approximation nuclearNorm(View<T> matrix);

} // namespace taskscape
