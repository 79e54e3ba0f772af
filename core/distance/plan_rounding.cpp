#include "core/distance/plan_rounding.h"

#include "core/base/random.h"

#include <algorithm>
#include <ranges>

namespace taskscape {
namespace {

auto groupBySource(const Plan& plan)
{
    return plan | std::views::chunk_by([](const PlanEntry& a, const PlanEntry& b) { return a.source == b.source; });
}

/// Ties are broken at random, since the rows are sorted by class.
const PlanEntry& findLargestEntry(std::span<const PlanEntry> entries, Random& random)
{
    constexpr double tieTolerance = 1e-6;
    const double minMass = (1 - tieTolerance) * std::ranges::max(entries, {}, &PlanEntry::mass).mass;
    auto ties = entries | std::views::filter([&](const PlanEntry& entry) { return entry.mass >= minMass; });
    const auto index = static_cast<Index>(random.uniform() * static_cast<double>(std::ranges::distance(ties)));
    return *std::ranges::next(ties.begin(), index);
}

} // namespace

Plan roundToNearestMap(const Plan& plan, Index pointCount)
{
    Random random(0);
    Plan rounded;
    rounded.reserve(pointCount);
    for (const auto entries : groupBySource(plan)) {
        const PlanEntry& largest = findLargestEntry(entries, random);
        rounded.push_back({largest.source, largest.target, 1 / static_cast<double>(pointCount)});
    }
    return rounded;
}

Plan roundBySystematicSampling(const Plan& plan, Index pointCount)
{
    const double pointMass = 1 / static_cast<double>(pointCount);
    Random random(0);
    Plan rounded;
    rounded.reserve(pointCount);
    // The lesser entries form one sequence, which is sampled at every `pointMass` of its cumulative mass.
    double massToNextSample = pointMass / 2;
    for (const auto entries : groupBySource(plan)) {
        const PlanEntry& largest = findLargestEntry(entries, random);
        std::int32_t target = largest.target;
        for (const PlanEntry& entry : entries) {
            if (&entry == &largest)
                continue;
            massToNextSample -= entry.mass;
            if (massToNextSample < 0) {
                target = entry.target;
                massToNextSample += pointMass;
            }
        }
        rounded.push_back({largest.source, target, pointMass});
    }
    return rounded;
}

} // namespace taskscape
