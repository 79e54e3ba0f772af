#include "core/numerics/rank_correlation.h"

#include "core/numerics/correlation.h"

#include <boost/math/distributions/students_t.hpp>

#include <unsupported/Eigen/SpecialFunctions>

namespace taskscape {
namespace {

Vector averageRanks(const Vector& values)
{
    std::vector sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    return values.unaryExpr([&](double value) {
        const auto [first, last] = std::ranges::equal_range(sorted, value);
        return static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2;
    });
}

double kendallTau(const Vector& x, const Vector& y)
{
    double agreement = 0;
    double untiedX = 0;
    double untiedY = 0;
    Eigen::ArrayXf rankX = x.cast<float>();
    Eigen::ArrayXf rankY = y.cast<float>();
    for (Index k = 1; k < x.size(); ++k) {
        // Ranks differ by at least a half, so this is their sign, in a form that vectorises.
        const auto signX = (2 * (rankX.head(k) - rankX[k])).max(-1).min(1);
        const auto signY = (2 * (rankY.head(k) - rankY[k])).max(-1).min(1);
        agreement += (signX * signY).sum();
        untiedX += signX.abs().sum();
        untiedY += signY.abs().sum();
    }
    return agreement / std::sqrt(untiedX * untiedY);
}

} // namespace

Correlations computeCorrelations(const Vector& x, const Vector& y)
{
    const auto fit = fitLine(x, y);
    if (!fit)
        return {};
    return {fit->pearson, computeSpearman(x, y), kendallTau(averageRanks(x), averageRanks(y))};
}

double computeSpearman(const Vector& x, const Vector& y)
{
    const auto fit = fitLine(averageRanks(x), averageRanks(y));
    return fit ? fit->pearson : missing;
}

Spread computeSpread(std::vector<double> values)
{
    std::erase_if(values, [](double value) { return std::isnan(value); });
    const auto all = Vector::Map(values.data(), std::ssize(values));
    if (values.empty())
        return {};
    return {all.mean(),
            std::sqrt((all.array() - all.mean()).square().sum() / std::max(static_cast<double>(all.size()) - 1, 1.0))};
}

double computeJackknifeError(const std::vector<double>& replicates)
{
    const auto count =
        static_cast<double>(std::ranges::count_if(replicates, [](double value) { return !std::isnan(value); }));
    return computeSpread(replicates).deviation * (count - 1) / std::sqrt(count);
}

double computeFisherTail(double statistic, double numeratorDegrees, double denominatorDegrees)
{
    return Eigen::numext::betainc(denominatorDegrees / 2, numeratorDegrees / 2,
                                  denominatorDegrees / (denominatorDegrees + numeratorDegrees * statistic));
}

double computePearsonP(double r, Index count)
{
    const auto degrees = static_cast<double>(count - 2);
    return count < 3 || std::isnan(r) ? missing
                                      : computeFisherTail(degrees * r * r / std::max(1 - r * r, 0.0), 1, degrees);
}

double studentQuantile(Index degreesOfFreedom)
{
    // Without promotion to long double, whose precision depends on the platform.
    using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
    const boost::math::students_t_distribution<double, Policy> distribution(
        static_cast<double>(std::max<Index>(degreesOfFreedom, 1)));
    return boost::math::quantile(distribution, 0.975);
}

} // namespace taskscape
