#include "core/transport/exact.h"

#include "core/backend/backend.h"
#include "core/base/errors.h"
#include "core/transport/initial_prices.h"
#include "core/transport/monotone_plan.h"
#include "core/transport/multiscale.h"
#include "core/transport/pricing.h"

#include <algorithm>
#include <numbers>

namespace taskscape {
namespace {

/// A problem without duplicate points or negative costs.
struct ReducedProblem {
    TransportProblem problem;
    Marginals marginals;
    std::optional<TransportDuals> initialDuals = {};

    void transpose()
    {
        problem = problem.transposed();
        std::swap(marginals.supply, marginals.demand);
        if (initialDuals)
            initialDuals->source.swap(initialDuals->target);
    }

    /// Column k becomes the former column order[k].
    void permuteColumns(const Indices& order)
    {
        problem.target = problem.target.subset(order);
        marginals.demand = pick(marginals.demand, order);
        if (initialDuals)
            initialDuals->target = initialDuals->target(order).eval();
    }

    /// Balances a partial problem: each side gets a slack point with the other side's unused capacity. The arc between
    /// two slack points has a positive cost, so no optimal plan uses it to move more mass than was requested.
    void addSlackPoints()
    {
        const std::int64_t unusedSupply =
            std::reduce(marginals.supply.begin(), marginals.supply.end(), -marginals.total);
        const std::int64_t unusedDemand =
            std::reduce(marginals.demand.begin(), marginals.demand.end(), -marginals.total);
        if (unusedDemand > 0)
            appendSlackPoint(problem.source, marginals.supply, unusedDemand);
        if (unusedSupply > 0)
            appendSlackPoint(problem.target, marginals.demand, unusedSupply);
        marginals.total += unusedSupply + unusedDemand;
    }

    /// The target's initial duals, with one for its slack point.
    [[nodiscard]] Vector getInitialColumnDuals() const
    {
        Vector duals = Vector::Constant(problem.target.size(), -initialDuals->source.maxCoeff());
        duals.head(initialDuals->target.size()) = initialDuals->target;
        return duals;
    }

private:
    static void appendSlackPoint(Points& points, Masses& masses, std::int64_t mass)
    {
        // It duplicates a point, so that a backend can compute costs as usual and then overwrite them.
        points.rows.push_back(points.rows.back());
        points.groups.push_back(points.groups.back());
        points.weights.clear();
        points.hasSlackPoint = true;
        masses.push_back(mass);
    }
};

void checkInitialDuals(const TransportDuals& duals, const TransportProblem& problem)
{
    if (duals.source.size() != problem.source.size() || duals.target.size() != problem.target.size())
        throw InputError(
            "There are {} and {} initial duals for {} source and {} target points. Give one for each point.",
            duals.source.size(), duals.target.size(), problem.source.size(), problem.target.size());
    if (!duals.source.allFinite() || !duals.target.allFinite())
        throw InputError("An initial dual is not finite.");
}

/// The constant that makes every cost non-negative. It adds the same amount to the cost of every plan.
double computeCostShift(const TransportProblem& problem)
{
    return problem.costMatrix ? problem.featureWeight * std::max(0.0, -problem.costMatrix.values->minCoeff()) : 0;
}

/// If costs are recomputed, every prefix of the order is evenly spread over the input, which is often sorted by class.
/// A scan can then estimate its final threshold early.
Indices makeColumnOrder(const TransportProblem& problem, const TransportOptions& options)
{
    const Index count = problem.target.size();
    if (problem.costMatrix || options.getBackend().storesCosts(problem, {options.budgetBytes, RowReuse::Low}))
        return firstIndices(count);
    auto stride = static_cast<Index>(static_cast<double>(count) / std::numbers::phi);
    while (std::gcd(stride, count) != 1)
        ++stride;
    Indices order(count);
    for (Index index = 0; index < count; ++index)
        order[index] = static_cast<std::int32_t>(index * stride % count);
    return order;
}

/// For a balanced problem with at least as many rows as columns, so that a row's mass fits in a column or two.
OptimalFlows solveReduced(const ReducedProblem& reduced, const TransportOptions& options, const Progress& progress)
{
    if (hasMonotonePlan(reduced.problem))
        return solveMonotone(reduced.problem, reduced.marginals);
    if (&options.getBackend() == &getCpuBackend() && prefersMultiscale(reduced.problem))
        return solveMultiscale(reduced.problem, reduced.marginals, progress);
    const Backend& backend = options.getBackend();
    const CostMatrixOptions matrixOptions{options.budgetBytes, RowReuse::Low};
    const bool isStored = backend.storesCosts(reduced.problem, matrixOptions);
    const auto costs = backend.makeCostMatrix(reduced.problem, matrixOptions, progress.part(isStored ? 0.6 : 0));
    CandidateLists lists(*costs);

    const Progress initialProgress = progress.part(isStored ? 0.05 : 0.2);
    std::optional<Prices<float>> prices;
    if (reduced.initialDuals)
        prices = convertDualsToPrices(reduced.getInitialColumnDuals(), lists, initialProgress);
    if (!prices)
        prices = computeInitialPrices(*costs, reduced.marginals, initialProgress);
    // The time to finish from imprecise prices grows faster with the size than that of a phase.
    const int extraPhaseCount = costs->rowCount() >= 25'000 ? 2 : costs->rowCount() >= 8000 ? 1 : 0;
    prices = runAuction(lists, reduced.marginals, std::move(*prices), progress.part(isStored ? 0.2 : 0.7),
                        {.extraPhaseCount = extraPhaseCount});
    // With fewer rows, the simplex is faster.
    constexpr Index minPathRowCount = 4000;
    const bool usesPaths = costs->rowCount() >= minPathRowCount && hasSmallMasses(reduced.marginals) &&
                           !reduced.problem.source.hasSlackPoint && !reduced.problem.target.hasSlackPoint;
    const TightPlan plan = usesPaths ? augmentShortestPaths(lists, reduced.marginals, *prices, progress) : TightPlan();
    return priceToOptimality(reduced.marginals, lists, *prices, plan, progress);
}

} // namespace

TransportSolution solveExact(const TransportProblem& input, const TransportOptions& options, const Progress& progress)
{
    const TransportProblem problem = input.checked();
    const Marginals marginals = computeIntegerMarginals(problem);
    const MergedPoints sources(problem, marginals.supply);
    const MergedPoints targets(problem.transposed(), marginals.demand);

    ReducedProblem reduced{problem.subset(sources.getRepresentatives(), targets.getRepresentatives()),
                           {sources.getMasses(), targets.getMasses(), marginals.total}};
    const double costShift = computeCostShift(problem);
    reduced.problem.groupCosts.array() += costShift;
    if (const auto& duals = options.initialDuals) {
        checkInitialDuals(*duals, problem);
        reduced.initialDuals = {duals->source(sources.getRepresentatives()).array() + costShift,
                                duals->target(targets.getRepresentatives())};
    }
    const bool isTransposed = reduced.problem.source.size() < reduced.problem.target.size();
    if (isTransposed)
        reduced.transpose();
    const Indices columnOrder = makeColumnOrder(reduced.problem, options);
    reduced.permuteColumns(columnOrder);
    reduced.addSlackPoints();

    TransportSolution solution;
    OptimalFlows optimum = solveReduced(reduced, options, progress);
    std::erase_if(optimum.flows, [&](const Flow& flow) {
        return reduced.problem.source.isSlackPoint(flow.row) || reduced.problem.target.isSlackPoint(flow.column);
    });
    for (Flow& flow : optimum.flows)
        flow.column = columnOrder[flow.column];
    optimum.columnDuals(columnOrder) = optimum.columnDuals.head(std::ssize(columnOrder)).eval();
    if (isTransposed) {
        std::swap(optimum.rowDuals, optimum.columnDuals);
        for (Flow& flow : optimum.flows)
            std::swap(flow.row, flow.column);
    }

    for (const Flow& flow : targets.expand(sources.expand(optimum.flows, &Flow::row), &Flow::column))
        solution.plan.push_back({flow.row, flow.column,
                                 static_cast<double>(flow.mass) / static_cast<double>(marginals.total) * problem.mass});
    std::ranges::sort(solution.plan, {}, [](const PlanEntry& entry) { return std::pair(entry.source, entry.target); });
    for (const PlanEntry& entry : solution.plan)
        solution.cost += entry.mass * problem.cost(entry.source, entry.target);
    solution.sourceDuals = sources.expand(optimum.rowDuals).array() - costShift;
    solution.targetDuals = targets.expand(optimum.columnDuals);
    solution.pivots = optimum.pivotCount;
    solution.rowScans = optimum.scanCount;
    progress.finish();
    return solution;
}

} // namespace taskscape
