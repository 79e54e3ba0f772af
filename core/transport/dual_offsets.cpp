#include "core/transport/dual_offsets.h"

#include <algorithm>
#include <ranges>

namespace taskscape {

std::optional<TightPlan> removeDualOffsets(const OptimalFlows& optimum, const TransportProblem& problem, double cost,
                                           double unit)
{
    const Vector& duals = optimum.columnDuals;
    const double maxGap = optimalityGap / std::numeric_limits<double>::epsilon() * cost;
    if (duals.cwiseAbs().maxCoeff() <= maxGap)
        return std::nullopt;
    Indices order = firstIndices(duals.size());
    std::ranges::stable_sort(order, {}, [&](std::int32_t column) { return duals[column]; });
    TightPlan plan;
    plan.flows = optimum.flows;
    plan.isComplete = true;
    plan.prices.resize(order.size());
    for (const auto [previous, column] : order | std::views::pairwise) {
        const double gap = duals[column] - duals[previous];
        plan.prices[column] = plan.prices[previous] - (gap > maxGap ? 0 : gap / unit);
    }
    plan.rowPotentials.resize(optimum.rowDuals.size());
    for (const Flow& flow : plan.flows)
        plan.rowPotentials[flow.row] = problem.cost(flow.row, flow.column) / unit + plan.prices[flow.column];
    return plan;
}

} // namespace taskscape
