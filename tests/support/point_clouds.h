#pragma once

#include "core/base/errors.h"
#include "core/base/random.h"
#include "core/transport/problem.h"

#include <array>
#include <string_view>

namespace taskscape::test {

inline constexpr std::array<std::string_view, 10> distributionNames{
    "gaussian", "rotated", "uniform", "skewed", "lognormal", "cauchy", "sentinel", "tight", "far", "grid"};

struct CloudOptions {
    /// One of `distributionNames`.
    std::string_view distribution;
    Index sourceCount = 0;
    Index targetCount = 0;
    Index featureCount = 0;
    Index classCount = 1;
    std::uint64_t seed = 0;
};

/// Maps standard normal `values` to the named distribution. Both sides of a problem share `centres`.
inline void transformCloud(std::string_view distribution, const Matrix& centres, Random& random, Matrix& values)
{
    if (distribution == "rotated") {
        const Index featureCount = values.cols();
        values += values * random.normalMatrix(featureCount, featureCount) * (0.5 / std::sqrt(featureCount));
    } else if (distribution == "uniform") {
        values = values.unaryExpr([](double value) { return std::erf(value / std::numbers::sqrt2); });
    } else if (distribution == "skewed") {
        values.col(0) = (3 + 2 * values.col(0).array()).exp();
    } else if (distribution == "lognormal") {
        values = (2 * values.array()).exp();
    } else if (distribution == "cauchy") {
        values.array() /= random.normalMatrix(values.rows(), values.cols()).array();
    } else if (distribution == "sentinel") {
        for (double& value : values.col(0))
            value = random.uniform() < 0.01 ? 99999 : value;
    } else if (distribution == "tight") {
        for (auto row : values.rowwise())
            row = centres.row(random.below(centres.rows())).normalized() + 1e-3 * row;
    } else if (distribution == "far") {
        for (auto row : values.rowwise())
            row += 1e5 * centres.row(random.below(3));
    } else if (distribution == "grid") {
        values = values.array().round();
    } else if (distribution != "gaussian") {
        throw InputError("Unknown distribution: {}", distribution);
    }
}

/// Two independent samples with rows sorted by class. Each side has its own class means, and the group costs are the
/// squared distances between those.
[[nodiscard]] inline TransportProblem makeCloudProblem(const CloudOptions& options)
{
    Random random(options.seed);
    const Matrix centres = random.normalMatrix(20, options.featureCount);
    const auto makePoints = [&](Index count, const Matrix& means) {
        Indices groups(count);
        std::ranges::generate(groups, [&] { return random.below(options.classCount); });
        std::ranges::sort(groups);
        Matrix values = random.normalMatrix(count, options.featureCount) + means(groups, Eigen::all);
        transformCloud(options.distribution, centres, random, values);
        return Points::all(share({std::move(values)}), groups);
    };
    const double meanScale = options.classCount > 1 ? 0.5 : 0.1;
    const Matrix sourceMeans = meanScale * random.normalMatrix(options.classCount, options.featureCount);
    const Matrix targetMeans = meanScale * random.normalMatrix(options.classCount, options.featureCount);
    Matrix groupCosts(options.classCount, options.classCount);
    for (Index group = 0; group < options.classCount; ++group)
        groupCosts.col(group) = (sourceMeans.rowwise() - targetMeans.row(group)).rowwise().squaredNorm();
    return {makePoints(options.sourceCount, sourceMeans), makePoints(options.targetCount, targetMeans), groupCosts};
}

} // namespace taskscape::test
