#include "core/transport/masses.h"

#include "core/base/parallel.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

namespace taskscape {
namespace {

Masses quantise(const Vector& weights, std::int64_t total)
{
    Masses masses(weights.size());
    std::ranges::transform(weights, masses.begin(), [&](double weight) {
        return std::max<std::int64_t>(std::llround(weight * static_cast<double>(total)), 1);
    });
    *std::ranges::max_element(masses) += total - std::reduce(masses.begin(), masses.end());
    return masses;
}

constexpr std::int64_t maxTotalMass = std::int64_t{1} << 60;

bool isUniform(const Vector& weights)
{
    return weights.minCoeff() == weights.maxCoeff();
}

Marginals makeBalancedMarginals(const Vector& rowWeights, const Vector& columnWeights)
{
    const Index rowCount = rowWeights.size();
    const Index columnCount = columnWeights.size();
    if (isUniform(rowWeights) && isUniform(columnWeights)) {
        const std::int64_t total = std::lcm(rowCount, columnCount);
        return {Masses(rowCount, total / rowCount), Masses(columnCount, total / columnCount), total};
    }
    return {quantise(rowWeights / rowWeights.sum(), maxTotalMass),
            quantise(columnWeights / columnWeights.sum(), maxTotalMass), maxTotalMass};
}

/// The denominator of the first convergent of `value`'s continued fraction that equals it up to rounding.
double findDenominator(double value)
{
    constexpr double tolerance = 4 * std::numeric_limits<double>::epsilon();
    double previous = 0;
    double denominator = 1;
    for (double remainder = value;
         std::abs(value * denominator - std::round(value * denominator)) > tolerance * value * denominator;) {
        remainder = 1 / (remainder - std::floor(remainder));
        previous = std::exchange(denominator, std::floor(remainder) * denominator + previous);
    }
    return denominator;
}

/// For uniform weights, if the capacities and the mass are fractions with a small common denominator. Rounding them
/// instead would add plan entries whose mass is a rounding error.
std::optional<Marginals> makeRationalMarginals(const TransportProblem& problem)
{
    // Below this, a product with a relative error of a few roundoffs still rounds to the right integer.
    constexpr double maxExactTotal = 0x1p47;
    const double supply = problem.source.totalCapacity / static_cast<double>(problem.source.size());
    const double demand = problem.target.totalCapacity / static_cast<double>(problem.target.size());
    const double maxScale = maxExactTotal / std::max({problem.source.totalCapacity, problem.target.totalCapacity, 1.0});
    double scale = 1;
    for (const double value : {supply, demand, problem.mass}) {
        const double denominator = findDenominator(value);
        if (!(denominator <= maxScale))
            return std::nullopt;
        scale *= denominator / static_cast<double>(std::gcd(std::llround(scale), std::llround(denominator)));
        if (scale > maxScale)
            return std::nullopt;
    }
    return Marginals{Masses(problem.source.size(), std::llround(supply * scale)),
                     Masses(problem.target.size(), std::llround(demand * scale)), std::llround(problem.mass * scale)};
}

Marginals makePartialMarginals(const TransportProblem& problem, const Vector& rowWeights, const Vector& columnWeights)
{
    if (isUniform(rowWeights) && isUniform(columnWeights)) {
        if (auto marginals = makeRationalMarginals(problem))
            return *std::move(marginals);
    }
    // No point uses more capacity than `mass`, so truncating above it keeps the resolution when `mass` is small.
    const Vector supply = (rowWeights * problem.source.totalCapacity).cwiseMin(2 * problem.mass);
    const Vector demand = (columnWeights * problem.target.totalCapacity).cwiseMin(2 * problem.mass);
    const double scale = static_cast<double>(maxTotalMass) / std::max(supply.sum(), demand.sum());
    const std::int64_t total = std::llround(problem.mass * scale);
    const auto quantiseSide = [&](const Points& points, const Vector& capacities) {
        const bool isSaturated = points.totalCapacity == problem.mass;
        return quantise(capacities / capacities.sum(),
                        isSaturated ? total : std::max<std::int64_t>(std::llround(capacities.sum() * scale), total));
    };
    return {quantiseSide(problem.source, supply), quantiseSide(problem.target, demand), total};
}

/// Equal for source points with the same row of features or of the cost matrix.
std::vector<Hash> hashSourceRows(const TransportProblem& problem)
{
    const Points& points = problem.source;
    std::vector<Hash> hashes(points.size());
    if (!problem.costMatrix) {
        parallelChunks(points.size(), 1024, [&](Index first, Index count) {
            for (Index point = first; point < first + count; ++point)
                hashes[point] = points.features->rowHash(points.rows[point]);
        });
        return hashes;
    }
    // A few rows at a time, so that a transposed matrix is read in full cache lines.
    const View<const double> costs = problem.costMatrix.getView();
    parallelChunks(points.size(), 8, [&](Index first, Index count) {
        Matrix rows(count, costs.columns);
        for (Index column = 0; column < costs.columns; ++column) {
            for (Index row = 0; row < count; ++row)
                rows(row, column) = *costs.at(points.rows[first + row], column);
        }
        for (Index row = 0; row < count; ++row)
            hashes[first + row] = hashBytes(&rows(row, 0), sizeof(double) * rows.cols());
    });
    return hashes;
}

} // namespace

Marginals computeIntegerMarginals(const TransportProblem& problem)
{
    const Vector rowWeights = problem.source.normalisedWeights();
    const Vector columnWeights = problem.target.normalisedWeights();
    return problem.isPartial() ? makePartialMarginals(problem, rowWeights, columnWeights)
                               : makeBalancedMarginals(rowWeights, columnWeights);
}

Marginals subsampleMarginals(const TransportProblem& problem, const Marginals& marginals, const Indices& rows,
                             const Indices& columns)
{
    const auto selectWeights = [&](const Points& points, const Masses& masses, const Indices& selected) {
        Vector weights = Eigen::VectorX<std::int64_t>::Map(masses.data(), std::ssize(masses))(selected).cast<double>();
        if (points.hasSlackPoint)
            weights.tail(1) *=
                weights.head(weights.size() - 1).sum() / static_cast<double>(marginals.total - masses.back());
        return weights;
    };
    return makeBalancedMarginals(selectWeights(problem.source, marginals.supply, rows),
                                 selectWeights(problem.target, marginals.demand, columns));
}

MergedPoints::MergedPoints(const TransportProblem& problem, Masses masses)
    : m_masses(std::move(masses)), m_mergedIndices(problem.source.size()), m_nextDuplicates(problem.source.size(), -1)
{
    const Points& points = problem.source;
    std::vector<Hash> hashes = hashSourceRows(problem);
    for (Index point = 0; point < points.size(); ++point)
        hashes[point].low += points.groups[point];
    const auto bucket = [](const Hash& hash) { return hash.low; };
    std::unordered_map<Hash, std::int32_t, decltype(bucket)> lastDuplicates(hashes.size(), bucket);
    for (std::int32_t point = 0; point < points.size(); ++point) {
        const auto [last, isNew] = lastDuplicates.try_emplace(hashes[point], point);
        if (isNew) {
            m_mergedIndices[point] = static_cast<std::int32_t>(m_mergedMasses.size());
            m_representatives.push_back(point);
            m_mergedMasses.push_back(0);
        } else {
            m_mergedIndices[point] = m_mergedIndices[last->second];
            m_nextDuplicates[last->second] = point;
            last->second = point;
        }
        m_mergedMasses[m_mergedIndices[point]] += m_masses[point];
    }
}

std::vector<Flow> MergedPoints::expand(const std::vector<Flow>& flows, std::int32_t Flow::* end) const
{
    return splitFlows(flows, end, m_representatives, m_masses,
                      [this](std::int32_t point) { return m_nextDuplicates[point]; });
}

std::vector<Flow> splitFlows(const std::vector<Flow>& flows, std::int32_t Flow::* end, Indices nextPoints,
                             Masses masses, const std::function<std::int32_t(std::int32_t)>& getSuccessor)
{
    std::vector<Flow> expanded;
    for (Flow flow : flows) {
        std::int32_t& point = nextPoints[flow.*end];
        for (std::int64_t undistributed = flow.mass; undistributed > 0; undistributed -= flow.mass) {
            flow.*end = point;
            flow.mass = std::min(undistributed, masses[point]);
            expanded.push_back(flow);
            masses[point] -= flow.mass;
            if (masses[point] == 0)
                point = getSuccessor(point);
        }
    }
    return expanded;
}

} // namespace taskscape
