#include "core/queries/order/order.h"

#include "core/base/errors.h"
#include "core/numerics/linkage.h"
#include "core/numerics/paths.h"

namespace taskscape {
namespace {

Matrix computeStepLengths(const TaskMatrix& matrix)
{
    const Matrix squared = squaredTaskDistances(matrix);
    if (squared.size() == 0)
        throw InputError("An order needs {} for every pair. Run it to the end, with no target.",
                         getMethodInfo(matrix.method).title);
    return squared.cwiseMax(0).cwiseSqrt();
}

void findGroups(OrderResult& order, const Matrix& distances, Index count)
{
    const std::vector<Merge> merges = averageLinkage(distances);
    order.groups = cutDendrogram(merges, std::clamp<Index>(count, 1, distances.rows()));
    order.silhouette = computeSilhouette(distances, order.groups);
    for (Index tried = 2; count == 0 && tried < std::min<Index>(distances.rows(), 21); ++tried) {
        Indices groups = cutDendrogram(merges, tried);
        if (const double silhouette = computeSilhouette(distances, groups); silhouette > order.silhouette)
            std::tie(order.groups, order.silhouette) = std::pair(std::move(groups), silhouette);
    }
}

void resampleOrder(OrderResult& order, const Result& result, std::optional<Index> first,
                   const ExecutionContext& context)
{
    const OrderOptions& options = order.options;
    const double fraction = 1 / static_cast<double>(options.resampling.count);
    order.sameOrder = order.excess = 0;
    order.stepSupport.resize(order.steps.size());
    for (Index repeat = 0; repeat < options.resampling.count; ++repeat) {
        context.progress.setStage("Resampling");
        Tasks tasks(result.taskCount());
        for (Index task = 0; task < result.taskCount(); ++task)
            tasks[task] = splitInHalves(result, task, *result.inputs.tasks[task], options.resampling, repeat).first;
        const Matrix distances = computeStepLengths(measureAgain(result, std::move(tasks), order.method, {}, context));
        const Indices best = cheapestPath(options.longest ? -distances : distances, first, context.progress);
        order.sameOrder += best == order.path ? fraction : 0;
        order.excess += fraction * std::abs(pathCost(distances, order.path) - pathCost(distances, best)) /
                        std::max(pathCost(distances, best), 1e-300);
        for (std::size_t step = 0; step < order.steps.size(); ++step)
            order.stepSupport[step] +=
                std::abs(std::ranges::find(best, order.path[step]) - std::ranges::find(best, order.path[step + 1])) == 1
                    ? fraction
                    : 0;
        context.progress.advance(fraction);
    }
}

} // namespace

OrderResult orderTasks(const Result& result, const OrderOptions& options, const ExecutionContext& context)
{
    if (result.taskCount() < 2)
        throw InputError("An order needs two tasks or more. Add another.");
    const TaskMatrix& matrix = requireMatrix(result, options.method);
    const Matrix distances = computeStepLengths(matrix);
    const auto first = options.first.empty() ? std::nullopt : std::optional(findTask(result, options.first));
    if (options.groupCount > result.taskCount())
        throw InputError("The option groups cannot be {}, since there are only {} tasks.", options.groupCount,
                         result.taskCount());
    OrderResult order;
    order.options = options;
    order.method = matrix.method;
    order.path = cheapestPath(options.longest ? -distances : distances, first, context.progress);
    for (std::size_t step = 1; step < order.path.size(); ++step)
        order.steps.push_back(distances(order.path[step - 1], order.path[step]));
    order.length = pathCost(distances, order.path);
    order.randomLength = distances.sum() / static_cast<double>(distances.rows());
    order.isExact = distances.rows() <= maxExactPathPoints;
    findGroups(order, distances, options.groupCount);
    if (options.resampling.count > 0 && !result.inputs.tasks.empty())
        resampleOrder(order, result, first, context);
    return order;
}

} // namespace taskscape
