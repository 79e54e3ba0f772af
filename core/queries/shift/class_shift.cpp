#include "core/queries/shift/class_shift.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/queries/shift/farthest_rows.h"
#include "core/queries/shift/max_test.h"

#include <ranges>

namespace taskscape {
namespace {

using ClassShift = ShiftResult::ClassShift;
/// Some pooled rows of the reference, and some of the current task, each in random order.
using SampleRows = std::array<Indices, 2>;

std::array<Index, 2> getTaskIndices(const ShiftResult& shift)
{
    return {shift.pair.first, shift.pair.second};
}

/// Over all rows of a dataset rather than the sampled ones, whose proportions may differ. Rows without a label
/// form a class, unless the task is only a part of its file.
std::map<std::string, Index> countClassRows(const Result& result, Index task)
{
    const bool hasDataset = !result.inputs.datasets.empty();
    const std::vector<std::string>& names =
        hasDataset ? result.inputs.datasets[task].dataset->labels.names : result.tasks[task].classNames;
    const std::vector<Index> counts =
        hasDataset ? result.inputs.datasets[task].dataset->labels.counts() : result.tasks[task].classCounts;
    std::map<std::string, Index> countByName;
    for (std::size_t label = 0; label < names.size(); ++label)
        countByName[names[label]] = counts[label];
    if (const Diagnostic* unlabelled = findDiagnostic(result.tasks[task].diagnostics, "unlabelled-rows");
        unlabelled && hasDataset &&
        result.inputs.datasets[task].dataset->rows() + unlabelled->values.rowCount ==
            result.inputs.datasets[task].dataset->fileRowCount())
        countByName["(no label)"] = unlabelled->values.rowCount;
    return countByName;
}

/// Sets `shift.classes`, and returns each one's number of rows in each task.
std::array<std::vector<Index>, 2> matchClasses(ShiftResult& shift, const Result& result)
{
    std::array countsByName{countClassRows(result, shift.pair.first), countClassRows(result, shift.pair.second)};
    std::map<std::string, ClassShift, decltype(&naturalLess)> classes(naturalLess);
    for (std::size_t side = 0; side < 2; ++side) {
        const TaskInfo& task = result.tasks[getTaskIndices(shift).at(side)];
        for (const auto& [name, count] : countsByName.at(side))
            classes[name].name = name;
        for (Index label = 0; label < task.classCount(); ++label)
            classes[task.classNames[label]].indices.at(side) = label;
    }
    std::array<std::vector<Index>, 2> counts;
    for (const auto& [name, each] : classes) {
        shift.classes.push_back(each);
        for (std::size_t side = 0; side < 2; ++side)
            counts.at(side).push_back(countsByName.at(side)[name]);
    }
    for (std::size_t side = 0; side < 2; ++side) {
        const auto total = static_cast<double>(std::reduce(counts.at(side).begin(), counts.at(side).end()));
        for (std::size_t label = 0; label < shift.classes.size(); ++label)
            shift.classes[label].fractions.at(side) = static_cast<double>(counts.at(side)[label]) / total;
    }
    return counts;
}

/// The pooled rows of each of `shift.classes`; if there are none, all rows as one.
std::vector<SampleRows> groupByClass(const ShiftResult& shift, const Result& result, const PooledSample& sample)
{
    std::vector<SampleRows> rows(std::max<std::size_t>(shift.classes.size(), 1));
    std::int32_t row = 0;
    for (std::size_t side = 0; side < 2; ++side) {
        const Task& task = *result.inputs.tasks[getTaskIndices(shift).at(side)];
        std::vector<std::size_t> classByLabel(task.classCount());
        for (std::size_t index = 0; index < shift.classes.size(); ++index) {
            if (const auto label = shift.classes[index].indices.at(side))
                classByLabel[*label] = index;
        }
        for (const Index end = row + sample.rowCounts.at(side); row < end; ++row)
            rows[classByLabel[task.labels()[sample.taskRows[row]]]].at(side).push_back(row);
    }
    return rows;
}

/// Sets the p-value of each tested class, and returns that of all. Their sum finds a small change in many classes.
double testByClass(ShiftResult& shift, const std::vector<Statistics>& statistics, double ClassShift::* pValue,
                   bool testsSum)
{
    MaxTest largest;
    MaxTest sum;
    std::vector<double> scores(statistics.size(), missing);
    Statistics total = Statistics::Zero(shift.options.permutationCount + 1);
    for (std::size_t label = 0; label < statistics.size(); ++label) {
        if (statistics[label].size() == 0)
            continue;
        scores[label] = largest.addHypothesis(statistics[label]);
        total += standardiseStatistics(statistics[label]);
    }
    if (testsSum && largest.getHypothesisCount() > 2)
        sum.addHypothesis(total);
    const TestFamily family({&largest, &sum}, classLevelFraction);
    for (std::size_t label = 0; label < statistics.size(); ++label)
        shift.classes[label].*pValue = std::isnan(scores[label]) ? missing : family.getPValue(largest, scores[label]);
    return std::fmin(family.getPValue(largest), family.getPValue(sum));
}

/// The class counts of independent rows that would say as much about one task's proportions, with at most 100,000 rows.
std::vector<Index> getEffectiveCounts(std::vector<Index> counts, const PooledSample& sample,
                                      const std::vector<SampleRows>& classRows, std::size_t side)
{
    // Beyond this many rows, proportions are known to within 0.2%.
    constexpr double maxRowCount = 100'000;
    const auto total = static_cast<double>(std::reduce(counts.begin(), counts.end()));
    double effectiveTotal = std::min(total, maxRowCount);
    for (std::size_t label = 0; sample.copyCounts.at(side) > 0 && label < counts.size(); ++label) {
        // Kish's design effect. That of the most repeated class is taken for all, since oversampling repeats only some.
        const std::vector<double> weights = pick(sample.multiplicities, classRows[label].at(side));
        if (!weights.empty())
            effectiveTotal =
                std::min(effectiveTotal, static_cast<double>(sample.rowCounts.at(side) + sample.copyCounts.at(side)) *
                                             std::reduce(weights.begin(), weights.end()) /
                                             std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0));
    }
    for (Index& count : counts)
        count = std::lround(effectiveTotal / total * static_cast<double>(count));
    return counts;
}

/// On all rows of the datasets, or with a grouping attribute on the pooled sample's groups.
void testProportions(ShiftResult& shift, const PooledSample& sample, const std::array<std::vector<Index>, 2>& counts,
                     const std::vector<SampleRows>& classRows, std::uint64_t seed, const Progress& progress)
{
    Binning binning{Indices(sample.groups.size()), std::ssize(shift.classes)};
    Indices groups = sample.groups;
    Index referenceGroupCount = sample.groupCounts[0];
    if (shift.options.groupAttribute.empty()) {
        binning.bins.clear();
        for (std::size_t side = 0; side < 2; ++side) {
            referenceGroupCount = std::ssize(binning.bins);
            const std::vector<Index> sizes = getEffectiveCounts(counts.at(side), sample, classRows, side);
            for (std::int32_t label = 0; label < binning.binCount; ++label)
                binning.bins.insert(binning.bins.end(), sizes[label], label);
        }
        groups = firstIndices(std::ssize(binning.bins));
        if (groups.empty())
            return;
    } else {
        for (std::int32_t label = 0; label < binning.binCount; ++label) {
            for (const auto row : classRows[label] | std::views::join)
                binning.bins[row] = label;
        }
    }
    const MatrixOf<float> permuted =
        Permutations(std::move(groups), referenceGroupCount, shift.options.permutationCount, seed, progress)
            .countRows(binning);
    const Eigen::RowVectorXf totals = permuted.colwise().sum();
    std::vector<Statistics> statistics;
    for (const auto& row : permuted.rowwise())
        statistics.push_back(compareOneBin(row, totals).statistics);
    shift.proportionsP = testByClass(shift, statistics, &ClassShift::proportionP, true);
}

Indices takeFirst(Indices rows, std::size_t count)
{
    rows.resize(std::min(rows.size(), count));
    return rows;
}

/// The mean of its unbiased estimates in disjoint blocks of the rows, relative to the mean distance between the
/// samples.
double computeEnergyDistance(const SampleRows& rows, const RowScores& scores)
{
    constexpr Index maxBlockSize = 1000;
    constexpr Index maxBlockCount = 10;
    const Index blockCount =
        std::min(divideUp(std::min(std::ssize(rows[0]), std::ssize(rows[1])), maxBlockSize), maxBlockCount);
    Vector betweens(blockCount);
    Vector withins = Vector::Zero(blockCount);
    parallelFor(blockCount, [&](Index block) {
        const auto selectBlock = [&](const Indices& all) {
            return all | std::views::drop(block) | std::views::stride(blockCount) | std::views::take(maxBlockSize) |
                   std::ranges::to<Indices>();
        };
        const SampleRows used{selectBlock(rows[0]), selectBlock(rows[1])};
        betweens[block] = scores.computeDistances(used[0], used[1]).mean();
        for (const Indices& each : used) {
            const Matrix within = scores.computeDistances(each, each);
            withins[block] += (within.sum() - within.trace()) / static_cast<double>(within.size() - within.rows());
        }
    });
    return betweens.sum() > 0 ? std::max(0.0, 2 - withins.sum() / betweens.sum()) : 0;
}

/// The sum of the statistics of all row scores within one class, under permutations of that class alone.
Statistics compareContent(const SampleRows& sampleRows, const PooledSample& sample, const RowScores& scores,
                          Index permutationCount, std::uint64_t seed, const Progress& progress)
{
    const Indices rows = sampleRows | std::views::join | std::ranges::to<Indices>();
    const Indices groups = numberedByFirstAppearance(pick(sample.groups, rows));
    const Permutations permutations(groups, groups[sampleRows[0].size()], permutationCount, seed, progress);
    const Indices pilotRows = takeFirst(Random(seed).permutation(std::ssize(rows)), sample.pilotRows.size());
    Statistics sum = Statistics::Zero(permutationCount + 1);
    for (const Matrix* matrix : {&scores.projections, &scores.outlierScores}) {
        for (Index score = 0; score < matrix->rows(); ++score) {
            progress.throwIfCancelled();
            sum +=
                compareBins(permutations.countRows(binNumbers(matrix->row(score)(rows), pilotRows, Cuts::Coarse)), true)
                    .statistics;
        }
    }
    return sum;
}

} // namespace

bool hasComparableLabels(const Result& result, TaskPair pair)
{
    const auto isLabelled = [&](Index task) {
        return result.inputs.datasets.empty() || result.inputs.datasets[task].dataset->isLabelled();
    };
    const std::vector<std::string>& names = result.tasks[pair.first].classNames;
    return isLabelled(pair.first) && isLabelled(pair.second) &&
           (names.size() > 1 || names != result.tasks[pair.second].classNames);
}

void testClasses(ShiftResult& shift, const Result& result, const PooledSample& sample, const RowScores& scores,
                 const Progress& progress)
{
    const std::uint64_t seed = computeHash("classes", result.options.seed()).low;
    const std::array<std::vector<Index>, 2> counts = matchClasses(shift, result);
    const std::vector<SampleRows> classRows = groupByClass(shift, result, sample);
    testProportions(shift, sample, counts, classRows, seed, progress);

    std::vector<Statistics> statistics(classRows.size());
    parallelFor(std::ssize(classRows), [&](Index label) {
        const SampleRows& rows = classRows[label];
        if (std::min(rows[0].size(), rows[1].size()) >= 2) {
            statistics[label] = compareContent(rows, sample, scores, shift.options.permutationCount,
                                               computeHash(seed, label).low, progress);
            shift.classes[label].change = computeEnergyDistance(rows, scores);
        }
        progress.advance(1 / static_cast<double>(classRows.size()));
    });
    // A group that has rows of several classes makes their statistics dependent, which only their maximum tolerates.
    shift.contentP = testByClass(shift, statistics, &ClassShift::contentP, shift.options.groupAttribute.empty());
}

void findWorstRows(ShiftResult& shift, const Result& result, const PooledSample& sample, const RowScores& scores,
                   const Progress& progress)
{
    constexpr std::size_t maxOutlierCount = 14;
    const std::vector<SampleRows> classRows = groupByClass(shift, result, sample);
    std::array<std::vector<ShiftResult::Outlier>, 2> byPriority;
    for (std::size_t label = 0; label < classRows.size(); ++label) {
        const auto& [reference, current] = classRows[label];
        const double median = estimateMedianSpacing(scores, reference, progress);
        auto& outliers =
            byPriority.at(!shift.classes.empty() && shift.isSignificant(shift.classes[label].contentP) ? 0 : 1);
        for (const NearestRow& each : findFarthestRows(scores, current, reference, maxOutlierCount, progress))
            outliers.push_back(
                {sample.taskRows[each.row], sample.taskRows[each.nearest], each.distance / (median > 0 ? median : 1)});
    }
    for (auto& outliers : byPriority) {
        std::ranges::stable_sort(outliers, std::greater(), &ShiftResult::Outlier::ratio);
        shift.outliers.append_range(outliers | std::views::take(maxOutlierCount - shift.outliers.size()));
    }
}

} // namespace taskscape
