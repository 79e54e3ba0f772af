#pragma once

#include "core/base/progress.h"
#include "core/numerics/gaussian.h"
#include "core/numerics/nuclear_norm.h"

namespace taskscape {

/// A distance is recomputed by a more accurate method while its estimated relative error exceeds this.
/// It is half of the documented 5e-5, since the worst errors reach the estimate.
inline constexpr double buresTolerance = 2.5e-5;

/// Receives the exact products of two classes' byte rows, as `multiply` returns them, if a table computes any.
using ProductObserver = std::function<void(Index firstRow, Index firstColumn, View<const double> products)>;

/// The squared Bures-Wasserstein distance between two Gaussians (WTE paper, Eq. 10),
/// |mean_a - mean_b|^2 + tr A + tr B - 2 sqrt(tr A tr B) overlap, with the overlap of bures_overlap.h.
class BuresPair {
public:
    /// `a` and `b` must outlive the pair, and have the same `getShrinkage`.
    BuresPair(const Gaussian& a, const Gaussian& b);

    /// Whether `overlap` gives the distance to within `buresTolerance`.
    [[nodiscard]] bool isAccurate(Approximation overlap) const;
    /// From `overlap` if that is accurate, and otherwise from the fastest method that is.
    [[nodiscard]] double computeSquaredDistance(Approximation overlap) const;
    /// After each covariance C is replaced by (1 - shrinkage) C + shrinkage (tr C / d) I. `products` is that of the
    /// unit factors. For large ranks, a pair of `getShrunk` Gaussians is faster.
    [[nodiscard]] double computeShrunkSquaredDistance(View<const double> products, double shrinkage) const;

private:
    [[nodiscard]] double toSquaredDistance(Approximation overlap) const;

    const Gaussian& m_a;
    const Gaussian& m_b;
    /// The squared distance at an overlap of 0, and its decrease per unit of overlap.
    double m_maxSquaredDistance;
    double m_overlapScale;
};

} // namespace taskscape
