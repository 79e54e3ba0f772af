#pragma once

#include "core/base/matrix.h"

#include <functional>

namespace taskscape {

struct Slope {
    double value = 0;
    Vector gradient;
};

/// L-BFGS on a smooth, strongly convex function, until no entry of the gradient exceeds `tolerance`
/// or rounding stops the descent.
[[nodiscard]] Vector minimise(const std::function<Slope(const Vector&)>& function, Vector point, double tolerance);

} // namespace taskscape
