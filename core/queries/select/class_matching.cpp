#include "core/queries/select/class_matching.h"

#include "core/measures/pair_solver.h"
#include "core/queries/all_rows.h"

namespace taskscape {
namespace {

/// A sample of the classes for which `isUsed` is true; null if there is none.
TaskPtr sampleClasses(const Task& task, const std::function<bool(std::int32_t)>& isUsed)
{
    constexpr Index sampleSize = 1500;
    Indices rows = firstIndices(task.rows());
    std::erase_if(rows, [&](auto row) { return !isUsed(task.labels()[row]); });
    if (rows.empty())
        return nullptr;
    const Labels labels = Labels::fromCodes(pick(task.labels(), rows), task.info().classNames);
    return makeSampledTask(*task.features(), rows, labels, std::max(sampleSize, 10 * std::ssize(labels.names)));
}

/// For each source class, a target class: one to one by descending flow while both have classes left, and then that
/// of its largest flow.
Indices matchByFlow(const Tasks& pair, const Options& options, const ExecutionContext& context)
{
    std::map<std::pair<std::int32_t, std::int32_t>, double> flowByClasses;
    for (const PlanEntry& entry : PairSolver(pair, options, context).solve({0, 1}).plan)
        flowByClasses[{pair[0]->labels()[entry.source], pair[1]->labels()[entry.target]}] += entry.mass;
    std::vector<std::pair<std::pair<std::int32_t, std::int32_t>, double>> ranked(std::from_range, flowByClasses);
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& flow) { return flow.second; });
    Indices matches(pair[0]->classCount(), noLabel);
    std::vector<bool> isTaken(pair[1]->classCount());
    for (const bool allowsSharing : {false, true}) {
        for (const auto& [classes, mass] : ranked) {
            if (matches[classes.first] == noLabel && (allowsSharing || !isTaken[classes.second])) {
                matches[classes.first] = classes.second;
                isTaken[classes.second] = true;
            }
        }
    }
    return matches;
}

} // namespace

TaskPtr makeSampledTask(const Features& features, const Indices& rows, const Labels& labels, Index maxRowCount,
                        const std::vector<double>& weights)
{
    Indices order = firstIndices(std::ssize(rows));
    std::ranges::stable_sort(order, {}, [&](auto index) { return labels.codes[index]; });
    order = pick(order, spreadIndices(std::ssize(order), maxRowCount));
    const Labels sampled = labels.ofRows(order);
    const Indices sampledRows = pick(rows, order);
    return std::make_shared<const Task>(
        TaskInfo{{}, {}, {}, std::ssize(rows), sampledRows, sampled.names, sampled.counts(), {}},
        share(features.selectRows(sampledRows)), weights.empty() ? weights : pick(weights, sampledRows));
}

Indices matchClasses(const Task& source, const Task& target, const Options& options, const ExecutionContext& context)
{
    const std::vector<std::string>& sourceNames = source.info().classNames;
    const std::vector<std::string>& targetNames = target.info().classNames;
    Indices matches = matchClassNames(sourceNames, targetNames);
    const std::set namedClasses(std::from_range, matches);
    const Tasks pair{sampleClasses(source, [&](auto label) { return matches[label] == noLabel; }),
                     sampleClasses(target, [&](auto label) { return !namedClasses.contains(label); })};
    if (!pair[0] || !pair[1])
        return matches;
    const Indices sourceClasses = matchClassNames(pair[0]->info().classNames, sourceNames);
    const Indices targetClasses = matchClassNames(pair[1]->info().classNames, targetNames);
    const Indices flowMatches = matchByFlow(pair, options, context);
    for (std::size_t label = 0; label < flowMatches.size(); ++label)
        matches[sourceClasses[label]] = targetClasses[flowMatches[label]];
    return matches;
}

} // namespace taskscape
