#pragma once

#include "core/base/matrix.h"

namespace taskscape {

/// Each is `missing` with fewer than three points, or if either side is constant.
struct Correlations {
    double pearson = missing;
    /// With average ranks for ties.
    double spearman = missing;
    /// Tau-b.
    double kendall = missing;
};

[[nodiscard]] Correlations computeCorrelations(const Vector& x, const Vector& y);

[[nodiscard]] double computeSpearman(const Vector& x, const Vector& y);

/// The mean of some repeats, and their sample standard deviation, which is 0 for one.
struct Spread {
    double mean = missing;
    double deviation = 0;
};

/// Missing values are passed over.
[[nodiscard]] Spread computeSpread(std::vector<double> values);

/// The standard error of an estimate, from its values without each unit in turn. Missing ones are omitted.
[[nodiscard]] double computeJackknifeError(const std::vector<double>& replicates);

/// The probability that Fisher's F distribution with these degrees of freedom exceeds `statistic`.
[[nodiscard]] double computeFisherTail(double statistic, double numeratorDegrees, double denominatorDegrees);

/// The two-sided p of Pearson's `r` between `count` independent points.
[[nodiscard]] double computePearsonP(double r, Index count);

/// The 97.5% quantile of Student's t distribution. Fewer than 1 degree of freedom count as 1.
[[nodiscard]] double studentQuantile(Index degreesOfFreedom);

} // namespace taskscape
