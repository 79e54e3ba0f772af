#include "core/queries/select/row_selector.h"

#include "core/base/parallel.h"
#include "core/numerics/quantile.h"

#include <queue>
#include <ranges>

namespace taskscape {
namespace {

/// How each row of the pool lies beside a sample of the target.
struct TargetProximity {
    /// The mean squared distance to its nearest rows, and to all of them.
    Vector nearDistances;
    Vector meanDistances;
    /// The fraction of those nearest rows that have its class.
    Vector agreements;
};

TargetProximity measureProximity(const TransportProblem& problem, const Indices& classes, const Task& target,
                                 const Progress& progress)
{
    constexpr Index sampleSize = 256;
    constexpr Index maxNearCount = 6;
    const Indices sample = spreadIndices(target.rows(), sampleSize);
    const Index nearCount = std::min(maxNearCount, std::ssize(sample));
    const Index rowCount = problem.source.size();
    TargetProximity proximity{Vector::Zero(rowCount), Vector::Zero(rowCount), Vector::Zero(rowCount)};
    parallelChunks(rowCount, 256, [&](Index first, Index count) {
        std::vector<std::pair<double, std::int32_t>> distances(sample.size());
        for (Index row = first; row < first + count; ++row) {
            for (std::size_t index = 0; index < sample.size(); ++index) {
                distances[index] = {problem.cost(row, sample[index]), target.labels()[sample[index]]};
                proximity.meanDistances[row] += distances[index].first / static_cast<double>(sample.size());
            }
            std::ranges::partial_sort(distances, distances.begin() + nearCount);
            for (const auto& [distance, label] : std::span(distances).first(nearCount)) {
                proximity.nearDistances[row] += distance / static_cast<double>(nearCount);
                proximity.agreements[row] += label == classes[row] ? 1 / static_cast<double>(nearCount) : 0;
            }
        }
        progress.advance(static_cast<double>(count) / static_cast<double>(rowCount));
    });
    return proximity;
}

Vector computeRowCosts(const TargetProximity& proximity, const Indices& sources, const Indices& classes)
{
    // A faint or average row is near every row of the target, and teaches little. Discounting its distance to its
    // neighbours there corrects for that, as CSLS does (Conneau et al. 2018).
    constexpr double hubDiscount = 0.5;
    // In typical squared distances, for a source whose labels never agree with those of its neighbours in the target.
    constexpr double maxSourcePenalty = 0.3;
    Eigen::ArrayXd agreements = Eigen::ArrayXd::Zero(std::ranges::max(sources) + 1);
    Eigen::ArrayXd matchedCounts = agreements;
    for (std::size_t row = 0; row < sources.size(); ++row) {
        agreements[sources[row]] += proximity.agreements[static_cast<Index>(row)];
        matchedCounts[sources[row]] += classes[row] == noLabel ? 0 : 1;
    }
    agreements /= matchedCounts.max(1);
    const Eigen::ArrayXd penalties = maxSourcePenalty * quantile(proximity.meanDistances, 0.5) *
                                     (1 - agreements / std::max(agreements.maxCoeff(), 1e-12));
    // The limit keeps an extreme row from raising the costs of all others beyond their precision.
    const double maxDistance = 10 * quantile(proximity.nearDistances, 0.9);
    return penalties(sources) + hubDiscount * (maxDistance - proximity.nearDistances.array().min(maxDistance));
}

} // namespace

RowSelector::RowSelector(FeaturesPtr pool, const Indices& sources, const Indices& classes, const Task& target,
                         TransportOptions options, const Progress& progress)
    : m_pool(std::move(pool)), m_target(target), m_options(std::move(options)), m_groups(target.classCount() + 1)
{
    for (std::int32_t row = 0; row < std::ssize(classes); ++row)
        (classes[row] == noLabel ? m_groups.back() : m_groups[classes[row]]).poolRows.push_back(row);
    for (std::int32_t row = 0; row < target.rows(); ++row) {
        Group& group = m_groups[target.labels()[row]];
        group.targetRows.push_back(row);
        group.targetMass += target.weights().empty() ? 1 : target.weights()[row];
    }
    m_groups.back().targetRows = firstIndices(target.rows());
    const TransportProblem whole = TransportProblem{Points::all(m_pool), Points::all(target.features())}.checked();
    m_rowCosts = computeRowCosts(measureProximity(whole, classes, target, progress), sources, classes);
    m_pool = whole.source.features;
    m_targetFeatures = whole.target.features;
}

std::vector<Index> RowSelector::computeQuotas(Index count) const
{
    // Each row goes to the class that is furthest below its share, by the rule of Sainte-Laguë.
    std::vector<Index> quotas(m_groups.size());
    std::priority_queue<std::pair<double, Index>> claims;
    const auto pushClaim = [&](Index group) {
        if (quotas[group] < std::ssize(m_groups[group].poolRows))
            claims.emplace(m_groups[group].targetMass / (static_cast<double>(quotas[group]) + 0.5), group);
    };
    for (Index group = 0; group < std::ssize(m_groups); ++group)
        pushClaim(group);
    for (Index row = 0; row < count; ++row) {
        const Index group = claims.top().second;
        claims.pop();
        ++quotas[group];
        pushClaim(group);
    }
    return quotas;
}

Indices RowSelector::selectFromGroup(const Group& group, Index count, const Progress& progress) const
{
    const Index rowCount = std::ssize(group.poolRows);
    if (count == 0 || count == rowCount)
        return pick(group.poolRows, firstIndices(count));
    // Each row can send 1 / count of the mass, and is a group of its own, for its cost.
    const TransportProblem problem{
        .source = {m_pool,
                   group.poolRows,
                   firstIndices(rowCount),
                   {},
                   static_cast<double>(rowCount) / static_cast<double>(count)},
        .target = {m_targetFeatures, group.targetRows, Indices(group.targetRows.size()),
                   m_target.weights().empty() ? m_target.weights() : pick(m_target.weights(), group.targetRows)},
        .groupCosts = m_rowCosts(group.poolRows)};
    const TransportSolution solution = solveExact(problem, m_options, progress);
    std::vector<double> masses(rowCount);
    std::vector<double> costs(rowCount);
    for (const PlanEntry& entry : solution.plan) {
        masses[entry.source] += entry.mass;
        costs[entry.source] += entry.mass * problem.cost(entry.source, entry.target);
    }
    // The rows that send the most, and among those that send as much, the cheapest.
    Indices order = firstIndices(rowCount);
    std::ranges::stable_sort(order, {}, [&](auto row) {
        return std::pair(-std::round(1e9 * masses[row] * static_cast<double>(count)), costs[row]);
    });
    order.resize(count);
    return pick(group.poolRows, order);
}

Indices RowSelector::select(Index count, const Progress& progress) const
{
    const std::vector<Index> quotas = computeQuotas(count);
    std::vector<Indices> parts(m_groups.size());
    parallelFor(std::ssize(m_groups), [&](Index group) {
        const Progress part = progress.part(static_cast<double>(quotas[group]) / static_cast<double>(count));
        parts[group] = selectFromGroup(m_groups[group], quotas[group], part);
        part.finish();
    });
    Indices rows(std::from_range, std::views::join(parts));
    std::ranges::sort(rows);
    return rows;
}

} // namespace taskscape
