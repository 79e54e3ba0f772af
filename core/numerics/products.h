#pragma once

#include "core/base/matrix.h"

namespace taskscape {

/// left * right', vectorised and threaded.
[[nodiscard]] Matrix dotProducts(View<const double> left, View<const double> right);

/// left * right' on the calling thread, without thread-local buffers, which the caller may be using.
[[nodiscard]] Matrix multiplySerially(View<const double> left, View<const double> right);

/// |left_i - right_j|^2 from the differences, so equal rows give exactly 0.
[[nodiscard]] Matrix squaredDistances(const Matrix& left, const Matrix& right);

} // namespace taskscape
