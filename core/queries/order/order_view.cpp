#include "core/figure/views.h"
#include "core/queries/order/order.h"

namespace taskscape {
namespace {

ResultTable makeRowTable(const Result& result, const Indices& path)
{
    ResultTable table{
        "rows", {{"position", "Position"}, {"task", "Task"}, {"class", "Class"}, {"row", "Row"}}, {}, true};
    for (Index position = 0; position < std::ssize(path); ++position) {
        const TaskInfo& task = result.tasks[path[position]];
        const auto add = [&](const std::string& name, Index row) {
            table.rows.push_back({position + 1, task.name, name, row});
        };
        // Training uses every row, not only those that were sampled.
        if (const Dataset* dataset =
                result.inputs.datasets.empty() ? nullptr : result.inputs.datasets[path[position]].dataset.get();
            dataset && dataset->isLabelled()) {
            const Indices rows = dataset->fileRows(firstIndices(dataset->rows()));
            for (Index row = 0; row < dataset->rows(); ++row)
                add(dataset->labels.names[dataset->labels.codes[row]], rows[row]);
            continue;
        }
        for (Index label = 0, row = 0; label < task.classCount(); ++label) {
            for (const Index end = row + task.classCounts[label]; row < end; ++row)
                add(task.classNames[label], task.sourceRows[row]);
        }
    }
    return table;
}

std::string summariseOrder(const Result& result, const OrderResult& order)
{
    std::vector<std::string> names = taskSide(result, order.path).names;
    std::string text = fmt::format("The {} path{} is {}: {} long, against {} for a random order.",
                                   order.options.longest ? "longest" : "shortest", order.isExact ? "" : " found",
                                   names.size() > 20 ? listed(names, 5) : fmt::format("{}", fmt::join(names, " → ")),
                                   shortNumber(order.length), shortNumber(order.randomLength));
    if (!std::isnan(order.sameOrder))
        text += fmt::format(
            " It comes out again in {:.0f}% of {} resamples, and is on average {:.1f}% worse than each one's own best.",
            100 * order.sameOrder, order.options.resampling.count, 100 * order.excess);
    // Kaufman and Rousseeuw's limit for any structure at all.
    return text + (order.silhouette > 0.25
                       ? fmt::format(" The tasks fall into {} groups (silhouette {:.2f}).",
                                     std::ranges::max(order.groups) + 1, order.silhouette)
                       : fmt::format(" They form no clear groups (silhouette {:.2f}).", order.silhouette));
}

double getStepSupport(const OrderResult& order, Index position)
{
    return position == 0 || order.stepSupport.empty() ? missing : order.stepSupport[position - 1];
}

} // namespace

Report makeReport(const Result& result, const OrderResult& order)
{
    ResultTable table{"order",
                      {{"position", "Position"},
                       {"task", "Task"},
                       {"group", "Group"},
                       {"classes", "Classes"},
                       {"step", "Distance from the last"},
                       {"support", "Step in resamples"}}};
    for (Index position = 0; position < std::ssize(order.path); ++position) {
        const Index task = order.path[position];
        table.rows.push_back({position + 1, result.tasks[task].name, Index{order.groups[task]} + 1,
                              result.tasks[task].classCount(), position == 0 ? missing : order.steps[position - 1],
                              getStepSupport(order, position)});
    }
    return {summariseOrder(result, order),
            {{"method", std::string(getMethodInfo(order.method).key)},
             {"length", order.length},
             {"random_length", order.randomLength},
             {"exact", order.isExact},
             {"silhouette", order.silhouette},
             {"same_order", order.sameOrder},
             {"excess", order.excess}},
            {makeRowTable(result, order.path), std::move(table)}};
}

Figure makeFigure(const Result& result, const OrderResult& order)
{
    constexpr Index maxBarCount = 30;
    auto [map, stress] = taskScatter(result, squaredTaskDistances(*result.find(order.method)));
    Bars steps{"Distance"};
    for (Index position = 0; position < std::ssize(order.path); ++position) {
        const Index task = order.path[position];
        const std::string& name = result.tasks[task].name;
        map.marks[task].shortName = fmt::format("{}. {}", position + 1, name);
        map.marks[task].series = order.groups[task];
        if (position == 0)
            continue;
        const Index previous = order.path[position - 1];
        const double support = getStepSupport(order, position);
        map.links.push_back({previous, task});
        if (position <= maxBarCount)
            steps.bars.push_back({fmt::format("{} → {}", result.tasks[previous].name, name),
                                  order.steps[position - 1],
                                  shortNumber(order.steps[position - 1]) +
                                      (std::isnan(support) ? "" : fmt::format(", in {:.0f}%", 100 * support)),
                                  {{previous}, {task}}});
    }
    for (Index group = 0; group <= std::ranges::max(order.groups) && group < 12; ++group)
        map.legend.push_back(fmt::format("group {}", group + 1));
    return {"order",
            {{order.options.longest ? "The longest path" : "The shortest path",
              fmt::format("on the map of {}; stress {:.2f}", getMethodInfo(order.method).title, stress), std::move(map),
              1.2},
             {"Its steps",
              getPlainTitle(order.method) + (order.stepSupport.empty() ? "" : ", and how many resamples take each"),
              std::move(steps)}}};
}

QueryInfo defineOrderQuery()
{
    using Binder = OptionBinder<OrderOptions>;
    QueryInfo info{{"order", "In What Order Should I Train?",
                    "Finds the shortest or the longest path through the tasks, their groups, and whether that survives "
                    "resampling."}};
    info.isSlow = info.needsMatrix = true;
    const OptionTable<OrderOptions> table{
        Binder::bindChoice(
            {.name = "path",
             .title = "Path",
             .help = "Whether to minimise or to maximise the sum of the distances between consecutive tasks.",
             .isMain = true},
            {"shortest", "longest"}, &OrderOptions::longest),
        Binder::bindText({"first", "Start with", "The task that must come first, if any must.", OptionType::Task},
                         &OrderOptions::first),
        bindMethod({"method", "Method", "The distance."}, &OrderOptions::method),
        Binder::bindNumber({"groups", "Groups",
                            "The number of clusters of tasks. 'auto' takes the number with the best silhouette score."},
                           1, HUGE_VAL, &OrderOptions::groupCount, "auto"),
    };
    return defineQuery(info, withResamplingOptions(table, 0), orderTasks);
}

} // namespace taskscape
