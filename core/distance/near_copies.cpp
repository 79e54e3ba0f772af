#include "core/distance/near_copies.h"

#include "core/base/random.h"
#include "core/kernels/rows.h"

namespace taskscape {
namespace {

/// The squared distances from one row of `source` to `count` rows of `target` from `first` on.
Vector computeRowDistances(const Features& source, Index row, const Features& target, Index first, Index count)
{
    Vector distances(count);
    if (!source.storedLike(target)) {
        const Matrix values = source.values(row, 1);
        for (Index index = 0; index < count; ++index)
            distances[index] = squaredDistance(values.data(), target.values(first + index, 1).data(), values.size());
        return distances;
    }
    for (Index index = 0; index < count; ++index)
        distances[index] = computeStoredSquaredDistance(source, row, target, first + index);
    return source.scale * source.scale * distances;
}

} // namespace

NearCopyDetector::NearCopyDetector(const EmbeddedTask& embedded, const CostWeights& weights)
    : m_embedded(&embedded), m_weights(weights)
{
    constexpr Index probeCount = 32;
    const Task& task = *embedded.task;
    const Indices rows = spreadIndices(task.rows(), probeCount);
    // Shuffled, since `matchProbes` stops early and the rows are sorted by class.
    for (const auto row : pick(rows, Random(0).permutation(std::ssize(rows)))) {
        const Vector costs =
            weights.features * computeRowDistances(*task.features(), row, *task.features(), 0, task.rows()) +
            computeLabelCosts(row, embedded.labelVectors)(task.labels());
        const double spacing = (costs.array() > 0).select(costs, costs.maxCoeff()).minCoeff();
        // In one or two dimensions the spacing is smaller than the shift of a class's moments by a few rows. So allow
        // a twentieth of the squared distance between the means of two independent samples of the class too.
        const Index label = task.labels()[row];
        const Index classSize = task.info().classCounts[label];
        const double tolerance =
            0.05 * costs.segment(task.getFirstRow(label), classSize).mean() / static_cast<double>(classSize);
        m_probes.push_back({row, spacing / 2 + tolerance, spacing / 3 + tolerance});
        m_meanSpacing += spacing / static_cast<double>(rows.size());
    }
}

Vector NearCopyDetector::computeLabelCosts(Index row, const Matrix& labelVectors) const
{
    const Index width = labelVectors.cols();
    const double* vector = m_embedded->labelVectors.data() + m_embedded->task->labels()[row] * width;
    Vector costs(labelVectors.rows());
    for (Index label = 0; label < costs.size(); ++label)
        costs[label] = m_weights.labels * squaredDistance(vector, labelVectors.data() + label * width, width);
    return costs;
}

template <typename FindCost>
std::optional<double> NearCopyDetector::matchProbes(const FindCost& findCost) const
{
    // A sequential test of a match rate of 3/4. It rejects an unrelated task after four probes.
    constexpr Index initialMismatches = 3;
    Index matchCount = 0;
    Index mismatchCount = 0;
    double totalCost = 0;
    for (const Probe& probe : m_probes) {
        if (const std::optional<double> cost = findCost(probe)) {
            ++matchCount;
            totalCost += *cost;
        } else {
            ++mismatchCount;
            totalCost += probe.maxCost;
        }
        if (mismatchCount > std::min(initialMismatches + matchCount / 3, std::ssize(m_probes) / 4))
            return std::nullopt;
    }
    return totalCost / static_cast<double>(m_probes.size());
}

bool NearCopyDetector::matchesLabels(const Matrix& labelVectors) const
{
    const auto findCost = [&](const Probe& probe) {
        const double cost = computeLabelCosts(probe.row, labelVectors).minCoeff();
        return cost <= probe.maxLabelCost ? std::optional(cost) : std::nullopt;
    };
    return matchProbes(findCost).has_value();
}

std::optional<double> NearCopyDetector::matchTask(const EmbeddedTask& other) const
{
    const Task& task = *other.task;
    return matchProbes([&](const Probe& probe) {
        const Vector costs = computeLabelCosts(probe.row, other.labelVectors);
        double minCost = HUGE_VAL;
        for (Index label = 0; label < costs.size(); ++label) {
            if (costs[label] > probe.maxLabelCost)
                continue;
            const Vector distances = computeRowDistances(*m_embedded->task->features(), probe.row, *task.features(),
                                                         task.getFirstRow(label), task.info().classCounts[label]);
            minCost = std::min(minCost, costs[label] + m_weights.features * distances.minCoeff());
        }
        return minCost <= probe.maxCost ? std::optional(minCost) : std::nullopt;
    });
}

Plan composePlans(const Plan& first, const Plan& second)
{
    // Without pruning, the entry count would double along a chain of near-copies. An entry below this fraction of
    // its source's largest changes the squared distance by about the square of the fraction.
    constexpr double minFraction = 1e-4;
    const std::int32_t targetCount = std::ranges::max(second, {}, &PlanEntry::target).target + 1;
    std::vector<double> rowMasses(second.back().source + 1);
    for (const PlanEntry& entry : second)
        rowMasses[entry.source] += entry.mass;

    Plan composed;
    Plan entries;
    Indices entryIndices(targetCount, -1);
    for (auto next = first.begin(); next != first.end(); entries.clear()) {
        bool isSplit = false;
        for (const std::int32_t source = next->source; next != first.end() && next->source == source; ++next) {
            const auto steps = std::ranges::equal_range(second, next->target, {}, &PlanEntry::source);
            isSplit |= steps.size() > 1;
            for (const PlanEntry& step : steps) {
                if (entryIndices[step.target] < 0) {
                    entryIndices[step.target] = static_cast<std::int32_t>(entries.size());
                    entries.push_back({source, step.target, 0});
                }
                entries[entryIndices[step.target]].mass += next->mass * (step.mass / rowMasses[step.source]);
            }
        }
        const double minMass = isSplit ? minFraction * std::ranges::max(entries, {}, &PlanEntry::mass).mass : 0;
        double totalMass = 0;
        double keptMass = 0;
        for (const PlanEntry& entry : entries) {
            entryIndices[entry.target] = -1;
            totalMass += entry.mass;
            keptMass += entry.mass >= minMass ? entry.mass : 0;
        }
        for (const PlanEntry& entry : entries) {
            if (entry.mass >= minMass)
                composed.push_back({entry.source, entry.target, entry.mass * (totalMass / keptMass)});
        }
    }
    return composed;
}

} // namespace taskscape
