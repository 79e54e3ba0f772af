#include "core/queries/rank/rank.h"

#include "core/base/parallel.h"
#include "core/numerics/rank_correlation.h"
#include "core/queries/distinct_rows.h"

namespace taskscape {
namespace {

Interval computeInterval(const Vector& values, Method method)
{
    const auto [mean, deviation] = computeSpread({values.begin(), values.end()});
    const double halfWidth = studentQuantile(values.size() - 1) * deviation;
    return {mean, getMethodInfo(method).isDirected() ? mean - halfWidth : std::max(0.0, mean - halfWidth),
            mean + halfWidth};
}

/// Lower is nearer, and a copy or a source without a distance is last.
double getRemoteness(const RankResult::Source& source, Method method)
{
    return source.isCopy || std::isnan(source.distance.mean) ? HUGE_VAL
                                                             : getMethodInfo(method).sign() * source.distance.mean;
}

/// Counts the rows that the source shares with the target, and fits the probe to the others. Returns the source without
/// the shared rows, or null if too few are left.
TaskPtr evaluateSource(RankResult::Source& evaluated, const TaskPtr& source, const Task& target, bool fitsProbe,
                       const Progress& progress)
{
    const DistinctRows distinct = findDistinctRows(stackRows({*target.features(), *source->features()}));
    const std::int32_t targetSetCount = std::ranges::max(std::span(distinct.sets).first(target.rows())) + 1;
    Indices unshared;
    // A copy would give its original's label away when that is left out of the fit.
    Indices unique;
    std::vector<bool> isSeen(distinct.getSetCount());
    for (std::int32_t row = 0; row < source->rows(); ++row) {
        const std::int32_t set = distinct.sets[target.rows() + row];
        if (distinct.isDistinctive[set] && set < targetSetCount)
            continue;
        unshared.push_back(row);
        if (!distinct.isDistinctive[set] || !isSeen[set])
            unique.push_back(row);
        isSeen[set] = true;
    }
    evaluated.sharedRowCount = source->rows() - std::ssize(unshared);
    evaluated.isCopy = evaluated.sharedRowCount > 0 && unshared.size() < 2;
    if (evaluated.isCopy)
        return nullptr;
    const auto select = [&](const Indices& rows) {
        return std::ssize(rows) == source->rows() ? source : selectTaskRows(*source, rows);
    };
    if (fitsProbe)
        evaluated.probe = scoreProbe(*select(unique), target, progress);
    return select(unshared);
}

/// `tasks` has each source's rows, or null, and then the target's.
void resampleDistances(RankResult& ranked, const Result& result, const Tasks& tasks, const ExecutionContext& context)
{
    const ResamplingOptions& resampling = ranked.options.resampling;
    Indices measured = firstIndices(std::ssize(ranked.sources));
    std::erase_if(measured, [&](auto index) { return !tasks[index]; });
    const Index count = std::ssize(measured);
    // The last column is the target's other half.
    Matrix distances(resampling.count, count + 1);
    for (Index repeat = 0; repeat < resampling.count; ++repeat) {
        Tasks halves;
        for (const auto index : measured)
            halves.push_back(
                splitInHalves(result, ranked.sources[index].task, *tasks[index], resampling, repeat).first);
        const auto [first, second] = splitInHalves(result, ranked.target, *tasks.back(), resampling, repeat);
        halves.insert(halves.end(), {first, second});
        ranked.rowCount = second->rows();
        distances.row(repeat) = measureAgain(result, std::move(halves), ranked.method, count + 1, context)
                                    .usableValues()
                                    .col(count + 1)
                                    .head(count + 1);
        context.progress.advance(1 / static_cast<double>(resampling.count));

        const Eigen::ArrayXd remoteness = getMethodInfo(ranked.method).sign() * distances.row(repeat).head(count);
        const double nearest = count > 0 ? remoteness.minCoeff<Eigen::PropagateNumbers>() : missing;
        const auto tieCount = static_cast<double>((remoteness == nearest).count());
        for (Index k = 0; k < count; ++k)
            ranked.sources[measured[k]].nearestFraction += remoteness[k] == nearest ? 1 / tieCount : 0;
    }
    if (distances.array().isNaN().all())
        throw InputError("No resample converged. Raise the iterations or epsilon.");
    ranked.noiseFloor = computeInterval(distances.col(count), ranked.method);
    for (Index k = 0; k < count; ++k) {
        ranked.sources[measured[k]].distance = computeInterval(distances.col(k), ranked.method);
        ranked.sources[measured[k]].nearestFraction /= static_cast<double>(resampling.count);
    }
}

/// Independent samples are never so much nearer than the target's halves are to each other. Such a source holds the
/// target's rows with small changes, and its probe would be scored on its own training rows.
void markNearCopies(RankResult& ranked, const Result& result)
{
    constexpr double maxFloorFraction = 0.002;
    for (RankResult::Source& source : ranked.sources) {
        const auto rowCount =
            static_cast<double>(std::max(result.tasks[source.task].rows(), result.tasks[ranked.target].rows()));
        const bool isTransport =
            ranked.method == Method::Otdd || ranked.method == Method::Wte || ranked.method == Method::Wasserstein;
        if (isTransport && result.inputs.tasks[source.task]->features()->width() > 1 &&
            source.fullDistance <
                maxFloorFraction * ranked.noiseFloor.mean * static_cast<double>(ranked.rowCount) / rowCount) {
            source.isCopy = true;
            source.probe.reset();
        }
    }
}

/// A source that holds many of the target's rows, or whose class names contradict the target's, yields to one with
/// neither defect if their probes differ only by chance.
void promoteSoundSource(std::vector<RankResult::Source>& sources, const Result& result)
{
    const auto isSound = [&](const RankResult::Source& source) {
        return source.probe && source.probe->transfers && std::isnan(source.probe->accuracyByName) &&
               source.sharedRowCount <= result.tasks[source.task].rows() / 10;
    };
    const auto sound = std::ranges::find_if(sources, isSound);
    if (sound != sources.end() && !isSignificantlyBetter(sources.front().probe.value(), sound->probe.value()))
        std::rotate(sources.begin(), sound, sound + 1);
}

} // namespace

const RankResult::Source* RankResult::findRecommended() const
{
    const std::optional<ProbeScore>& probe = sources.front().probe;
    return probe && probe->transfers ? &sources.front() : nullptr;
}

const RankResult::Source* RankResult::findNearest() const
{
    const Source& nearest =
        *std::ranges::min_element(sources, {}, [&](const Source& source) { return getRemoteness(source, method); });
    return nearest.isCopy || std::isnan(nearest.distance.mean) ? nullptr : &nearest;
}

RankResult rankSources(const Result& result, const RankOptions& options, const ExecutionContext& context)
{
    if (result.taskCount() < 2)
        throw InputError("There is no source to rank. Add a second task.");
    const TaskMatrix& matrix = requireMatrix(result, options.method);
    requireRows(result);
    RankResult ranked{options,
                      options.target.empty() ? result.getTarget().value_or(result.taskCount() - 1)
                                             : findTask(result, options.target),
                      matrix.method, matrix.method == Method::Estimate ? Method::Otdd : matrix.method};
    const TaskPtr& target = result.inputs.tasks[ranked.target];
    const auto hasLabels = [&](Index task) {
        return result.inputs.datasets.empty() || result.inputs.datasets[task].dataset->isLabelled();
    };
    Tasks tasks;
    for (Index task = 0; task < result.taskCount(); ++task) {
        if (task == ranked.target)
            continue;
        ranked.sources.push_back(
            {.task = task,
             .fullDistance = matrix.isUsable(task, ranked.target) ? matrix.values(task, ranked.target) : missing});
        tasks.push_back(result.inputs.tasks[task]);
    }
    context.progress.setStage("Fitting the probes");
    const Progress probing = context.progress.part(0.2);
    parallelFor(result.inputs.space ? std::ssize(tasks) : 0, [&](Index index) {
        RankResult::Source& source = ranked.sources[index];
        const bool fitsProbe = target->classCount() > 1 && hasLabels(ranked.target) && hasLabels(source.task);
        tasks[index] = evaluateSource(source, tasks[index], *target, fitsProbe, probing.silent());
        probing.advance(1 / static_cast<double>(tasks.size()));
    });
    context.progress.setStage("Resampling");
    for (std::size_t index = 0; index < tasks.size(); ++index) {
        if (RankResult::Source& source = ranked.sources[index]; source.sharedRowCount > 0)
            source.fullDistance =
                tasks[index]
                    ? measureAgain(result, {tasks[index], target}, ranked.method, 1, context).usableValues()(0, 1)
                    : missing;
    }
    tasks.push_back(target);
    resampleDistances(ranked, result, tasks, context.part(0.8));
    markNearCopies(ranked, result);
    std::ranges::stable_sort(ranked.sources, {}, [&](const RankResult::Source& source) {
        const bool isLearnable = source.probe && source.probe->isLearnable;
        const bool transfers = source.probe && source.probe->transfers;
        return std::tuple(source.isCopy, !transfers, !isLearnable, isLearnable ? -source.probe->score : 0,
                          getRemoteness(source, ranked.method));
    });
    promoteSoundSource(ranked.sources, result);
    return ranked;
}

} // namespace taskscape
