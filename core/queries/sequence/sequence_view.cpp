#include "core/figure/views.h"
#include "core/numerics/rank_correlation.h"
#include "core/queries/sequence/sequence.h"

namespace taskscape {
namespace {

std::string getOrderName(std::size_t index)
{
    return index == 0 ? "chosen" : fmt::format("random {}", index);
}

Spread summariseRandomOrders(const SequenceResult& sequences)
{
    std::vector<double> accuracies;
    for (std::size_t index = 1; index < sequences.orders.size(); ++index)
        accuracies.push_back(sequences.orders[index].averageAccuracy());
    return computeSpread(accuracies);
}

OptionTable<SequenceOptions> makeSequenceOptionTable()
{
    using Binder = OptionBinder<SequenceOptions>;
    return {
        Binder::bindText({.name = "order",
                          .title = "Order",
                          .help = "The tasks' names with commas; listed; or the shortest or longest path.",
                          .isMain = true},
                         &SequenceOptions::order),
        Binder::bindNumber({"random", "Random orders", "How many other orders to train."}, 0, 100,
                           &SequenceOptions::randomOrderCount),
    };
}

} // namespace

Report makeReport(const Result& result, const SequenceResult& sequences)
{
    ResultTable orders{"orders",
                       {{"name", "Order"},
                        {"tasks", "Tasks"},
                        {"average_accuracy", "Average accuracy"},
                        {"backward_transfer", "Backward transfer"}}};
    ResultTable cells{
        "accuracies", {{"order", "Order"}, {"after", "After"}, {"task", "Task"}, {"accuracy", "Accuracy"}}, {}, true};
    for (const TrainedOrder& order : sequences.orders) {
        const std::string name = getOrderName(orders.rows.size());
        const std::vector<std::string> names = pick(result.getTaskNames(), order.tasks);
        orders.rows.push_back(
            {name, fmt::format("{}", fmt::join(names, " → ")), order.averageAccuracy(), order.backwardTransfer()});
        for (Index after = 0; after < std::ssize(names); ++after) {
            for (Index task = 0; task <= after; ++task)
                cells.rows.push_back({name, names[after], names[task], order.accuracies(after, task)});
        }
    }
    const TrainedOrder& chosen = sequences.orders.front();
    const Spread random = summariseRandomOrders(sequences);
    const Index randomCount = std::ssize(sequences.orders) - 1;
    const std::string baseline = randomCount == 0 ? ""
                                                  : fmt::format(" Over {}, the accuracy is {:.3f} ± {:.3f}.",
                                                                counted(randomCount, "random order", "random orders"),
                                                                random.mean, random.deviation);
    return {
        fmt::format("The chosen order ends at an average accuracy of {:.3f}, with a backward transfer of {:.3f}.{} {}",
                    chosen.averageAccuracy(), chosen.backwardTransfer(), baseline, sequences.note),
        {{"average_accuracy", chosen.averageAccuracy()},
         {"backward_transfer", chosen.backwardTransfer()},
         {"random_average_accuracy", random.mean},
         {"budget", optionSpec("budget").get(result.options)}},
        {std::move(orders), std::move(cells)}};
}

Figure makeFigure(const Result& result, const SequenceResult& sequences)
{
    const TrainedOrder& chosen = sequences.orders.front();
    const HeatmapSide side = taskSide(result, chosen.tasks);
    Heatmap matrix{"Accuracy", chosen.accuracies, side, side};
    matrix.colourIn(std::pair(0.0, 1.0));
    matrix.decimals = 2;
    Bars accuracy{"Average accuracy", {}, summariseRandomOrders(sequences).mean};
    Bars backward{"Backward transfer"};
    for (const TrainedOrder& order : sequences.orders) {
        const std::string name = getOrderName(accuracy.bars.size());
        accuracy.bars.push_back({name, order.averageAccuracy(), fmt::format("{:.3f}", order.averageAccuracy())});
        backward.bars.push_back({name, order.backwardTransfer(), fmt::format("{:.3f}", order.backwardTransfer())});
    }
    return {"sequence",
            {{"Accuracy on each task", "a row is after training on its task", std::move(matrix), 1.2},
             {"Average accuracy", sequences.orders.size() == 1 ? "at the end" : "at the end; dashed: the random orders",
              std::move(accuracy), 0.7},
             {"Backward transfer", formatBudget(result), std::move(backward), 0.7}}};
}

SequenceOptions parseSequenceOptions(const ViewParameters& parameters)
{
    return parseOptions(makeSequenceOptionTable(), parameters);
}

QueryInfo defineSequenceQuery()
{
    QueryInfo info{{"sequence", "What Happens If I Train in This Order?",
                    "Trains one network through the tasks in a chosen order and in random ones, and tests every task "
                    "after each."}};
    info.isSlow = info.needsMatrix = info.usesCache = info.trainsNetworks = true;
    info.estimateSeconds = [](const ViewArguments& arguments) {
        return estimateSequenceSeconds(arguments.result, parseSequenceOptions(arguments.getParameters()),
                                       arguments.context);
    };
    return defineQuery(info, makeSequenceOptionTable(), trainSequences);
}

} // namespace taskscape
