#include "core/queries/select/select.h"

#include "core/base/random.h"
#include "core/measures/pair_solver.h"
#include "core/queries/all_rows.h"
#include "core/queries/distinct_rows.h"
#include "core/queries/select/class_matching.h"
#include "core/queries/select/row_selector.h"

namespace taskscape {
namespace {

/// The rows of all sources, one after another.
struct SourcePool {
    FeaturesPtr features;
    std::vector<PoolRow> rows;
    /// Each row's task, and the class of the target's task that it stands for.
    Indices tasks;
    Indices targetClasses;
    /// Its class in its task. Classes of one name are one class.
    Labels labels;
};

SourcePool poolSources(const Result& all, SelectResult& selection, const ExecutionContext& context)
{
    const Task& target = *all.inputs.tasks[selection.target];
    const Indices targetLabels =
        matchClassNames(target.info().classNames, all.inputs.datasets[selection.target].dataset->labels.names);
    SourcePool pool;
    std::vector<Features> parts;
    Indices codes;
    std::vector<std::string> names;
    selection.poolSizes.resize(all.taskCount());
    for (const auto index : indicesBesides(all.taskCount(), {static_cast<std::int32_t>(selection.target)})) {
        const Task& task = *all.inputs.tasks[index];
        const Dataset& dataset = *all.inputs.datasets[index].dataset;
        const Indices classes =
            matchClasses(task, target, all.options, context.part(1 / static_cast<double>(all.taskCount() - 1)));
        const Indices named = matchClassNames(task.info().classNames, target.info().classNames);
        const Indices labels = getLabelsByFileRow(dataset);
        for (Index row = 0; row < task.rows(); ++row) {
            const auto label = task.labels()[row];
            const auto fileRow = task.info().sourceRows[row];
            const bool isMatched = selection.matchesLabels && classes[label] != noLabel;
            const PoolRow& added = pool.rows.emplace_back(index, fileRow, labels[fileRow],
                                                          isMatched ? targetLabels[classes[label]] : noLabel);
            if (isMatched && named[label] == noLabel && (row == 0 || task.labels()[row - 1] != label))
                selection.flowMatches.push_back({index, added.label, added.targetLabel});
            pool.tasks.push_back(index);
            pool.targetClasses.push_back(classes[label]);
            codes.push_back(static_cast<std::int32_t>(names.size()) + label);
        }
        names.append_range(task.info().classNames);
        parts.push_back(*task.features());
        selection.poolSizes[index] = task.rows();
    }
    pool.features = share(stackRows(parts));
    pool.labels = Labels::fromCodes(std::move(codes), names);
    const std::set matchedClasses(std::from_range, pool.targetClasses);
    for (std::int32_t label = 0; selection.matchesLabels && label < target.classCount(); ++label) {
        if (!matchedClasses.contains(label))
            selection.unmatchedClasses.push_back(targetLabels[label]);
    }
    return pool;
}

/// Ascending, with `count` among them.
std::vector<Index> listCurveCounts(Index count, Index poolSize)
{
    std::set<Index> counts;
    for (const Index other : {count / 4, count / 2, count, 2 * count, 4 * count})
        counts.insert(std::clamp<Index>(other, 1, poolSize));
    return {counts.begin(), counts.end()};
}

/// The squared OTDD from each set of the pool's rows to the target, on samples of the default size.
std::vector<double> measureSelections(const SourcePool& pool, const std::vector<Indices>& selections,
                                      const Task& target, const Options& options, const ExecutionContext& context)
{
    const Index sampleSize = SamplingOptions().samples;
    Tasks tasks;
    std::vector<TaskPair> pairs;
    for (const Indices& rows : selections) {
        pairs.emplace_back(tasks.size(), selections.size());
        tasks.push_back(makeSampledTask(*pool.features, rows, pool.labels.ofRows(rows), sampleSize));
    }
    tasks.push_back(makeSampledTask(*target.features(), firstIndices(target.rows()),
                                    {target.labels(), target.info().classNames}, sampleSize, target.weights()));
    std::vector<double> distances(selections.size());
    PairSolver(std::move(tasks), options, context)
        .computeCosts(pairs, context.progress, [&](TaskPair pair, double cost) { distances[pair.first] = cost; });
    return distances;
}

Index countTargetCopies(const Features& selected, const Features& target)
{
    const DistinctRows distinct = findDistinctRows(stackRows({target, selected}));
    const auto targetSetCount = std::ranges::max(std::span(distinct.sets).first(target.rows())) + 1;
    return std::ranges::count_if(std::span(distinct.sets).subspan(target.rows()),
                                 [&](auto set) { return set < targetSetCount && distinct.isDistinctive[set]; });
}

} // namespace

SelectResult selectRows(const Result& result, const SelectOptions& options, const ExecutionContext& context)
{
    constexpr Index defaultCount = 1000;
    requireRows(result);
    if (result.taskCount() < 2)
        throw InputError("A selection needs a target and at least one other task, as the pool.");
    SelectResult selection{options.target.empty() ? result.getTarget().value_or(result.taskCount() - 1)
                                                  : findTask(result, options.target)};
    const double loadFraction = getLoadFraction(result, result.inputs.datasets);
    const ResultPtr all = loadAllRows(result, result.inputs.datasets, context.part(loadFraction));
    const Task& target = *all->inputs.tasks[selection.target];
    const ExecutionContext local{.progress = context.progress.part(1 - loadFraction)};
    Index poolSize = -target.rows();
    for (const TaskInfo& task : all->tasks)
        poolSize += task.rows();
    const Index count = options.count > 0 ? options.count : std::min(defaultCount, divideUp(poolSize, 2));
    if (count > poolSize)
        throw InputError("{} asks for more than the pool's {}.", citeOption("count", std::to_string(count)),
                         counted(poolSize, "row", "rows"));

    local.progress.setStage("Matching the classes");
    selection.matchesLabels = !all->inputs.isUnlabelled;
    const SourcePool pool = poolSources(*all, selection, local.part(0.1));
    local.progress.setStage("Selecting rows");
    const RowSelector selector(pool.features, pool.tasks, pool.targetClasses, target, all->options.transport(),
                               local.progress.part(0.1));
    const std::vector<Index> counts = options.computesCurve ? listCurveCounts(count, poolSize) : std::vector{count};
    std::vector<Indices> selections;
    selections.reserve(counts.size() + 1);
    for (const Index size : counts)
        selections.push_back(selector.select(size, local.progress.part(0.4 / static_cast<double>(counts.size()))));
    selections.push_back(pick(Random(all->options.seed()).permutation(poolSize), firstIndices(count)));

    local.progress.setStage("Measuring the selection");
    const std::vector<double> distances = measureSelections(pool, selections, target, all->options, local.part(0.4));
    selection.randomDistance = distances.back();
    for (std::size_t index = 0; index < counts.size(); ++index) {
        selection.curve.push_back({counts[index], distances[index]});
        if (counts[index] != count)
            continue;
        selection.distance = distances[index];
        selection.selected = pick(pool.rows, selections[index]);
        selection.copyCount = countTargetCopies(pool.features->selectRows(selections[index]), *target.features());
    }
    std::ranges::sort(selection.selected, {}, [](const PoolRow& row) { return std::pair(row.task, row.fileRow); });
    local.progress.finish();
    return selection;
}

} // namespace taskscape
