#pragma once

#include "core/base/matrix.h"

#include <optional>

namespace taskscape {

struct LineFit {
    double slope = 0;
    double intercept = 0;
    double pearson = 0;

    [[nodiscard]] double at(double x) const { return intercept + slope * x; }
};

/// Least squares of y on x. Nothing if there are fewer than three points or either is constant: r would say nothing.
[[nodiscard]] inline std::optional<LineFit> fitLine(const Vector& x, const Vector& y)
{
    if (x.size() < 3 || x.minCoeff() == x.maxCoeff() || y.minCoeff() == y.maxCoeff())
        return std::nullopt;
    const Vector dx = x.array() - x.mean();
    const Vector dy = y.array() - y.mean();
    const double pearson = dx.stableNormalized().dot(dy.stableNormalized());
    const double slope = pearson * dy.stableNorm() / dx.stableNorm();
    return LineFit{slope, y.mean() - slope * x.mean(), pearson};
}

} // namespace taskscape
