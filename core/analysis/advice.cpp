#include "core/analysis/advice.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/numerics/quantile.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// Sizes that differ by less than this bias distances too little to mention.
constexpr Index notableRatio = 2;

std::optional<std::string> describeUnequalSizes(const Tasks& tasks)
{
    const auto [small, large] = std::ranges::minmax(tasks, {}, &Task::rows);
    if (large->rows() <= notableRatio * small->rows())
        return std::nullopt;
    return fmt::format("The tasks differ much in size: {} has {} and {} has {}. Smaller samples lie farther from "
                       "everything; for a fair ranking, use {} a task.",
                       small->info().name, counted(small->rows(), "row", "rows"), large->info().name,
                       withCommas(large->rows()), counted(small->rows(), "row", "rows"));
}

/// The mean squared label distance between two random halves of a class, over a few classes. It would be 0 with
/// infinitely many rows. Nothing if no class has two rows.
std::optional<double> computeSplitClassDistance(const Task& task, const Options& options, const Progress& progress)
{
    const Indices labels = spreadIndices(task.classCount(), 4);
    std::vector<double> distances(labels.size(), missing);
    parallelFor(std::ssize(labels), [&](Index k) {
        const ClassRows classRows = rowsOfClass(task, labels[k]);
        if (classRows.count < 2)
            return;
        Indices rows = Random(options.seed()).permutation(classRows.count);
        for (auto& row : rows)
            row += static_cast<std::int32_t>(classRows.first);
        const FeaturesPtr shuffled = share(task.features()->selectRows(rows));
        const Index half = classRows.count / 2;
        distances[k] = squaredLabelDistances({summariseClass({shuffled, 0, half}, options.labels)},
                                             {summariseClass({shuffled, half, classRows.count - half}, options.labels)},
                                             options.labels, options.transport(), progress.silent())(0, 0);
    });
    std::erase_if(distances, [](double distance) { return std::isnan(distance); });
    if (distances.empty())
        return std::nullopt;
    return std::reduce(distances.begin(), distances.end()) / static_cast<double>(distances.size());
}

std::optional<std::string> describeSmallClasses(const Result& result, const Tasks& tasks, const Progress& progress)
{
    const auto getMedianClassSize = [](const TaskPtr& task) { return quantile(task->info().classCounts, 0.5); };
    const auto [few, many] = std::ranges::minmax(tasks, {}, getMedianClassSize);
    const TaskMatrix& matrix = result.leading();
    if (!getMethodInfo(matrix.method).traits.usesLabelCost ||
        getMedianClassSize(many) <= notableRatio * getMedianClassSize(few))
        return std::nullopt;
    const auto noisy = computeSplitClassDistance(*few, result.options, progress);
    const auto steady = computeSplitClassDistance(*many, result.options, progress);
    const std::string opening = fmt::format("{} has about {} a class and {} has {}.", few->info().name,
                                            counted(getMedianClassSize(few), "row", "rows"), many->info().name,
                                            withCommas(getMedianClassSize(many)));
    const char* remedy = "Matched sampling gives every class the same number of rows.";
    if (!noisy || !steady)
        return fmt::format("{} One row says nothing of a class's spread, which biases a ranking. {}", opening, remedy);

    // The distance between two halves holds the sampling error of both.
    const double bias = result.options.costWeights().labels * (*noisy - *steady) / 2;
    const double typical = quantile(compareMatrices(matrix, matrix).x, 0.5);
    if (bias <= 0.03 * typical)
        return std::nullopt;
    return fmt::format(
        "{} Few rows inflate label distances: two halves of one class are {} apart (squared) in the first "
        "and {} in the second. That adds up to about {} to the first's {}, where the median is {}. {}",
        opening, shortNumber(*noisy, 3), shortNumber(*steady, 3), shortNumber(bias, 2),
        getMethodInfo(matrix.method).title, shortNumber(typical, 3), remedy);
}

/// How much of a task's variance its farthest 0.1% of rows hold.
struct TailShare {
    double fraction = 0;
    Index rowCount = 0;
    Index farthestRow = 0;
};

/// Bytes have no tails, and among many features a few heavy ones matter little.
TailShare measureTailShare(const Features& features)
{
    constexpr Index maxFeatureCount = 256;
    constexpr Index blockSize = 1024;
    TailShare tail{.rowCount = features.rows() / 1000};
    if (tail.rowCount == 0 || features.bytes() || features.sparse() || features.width() > maxFeatureCount)
        return {};
    RowVector mean = RowVector::Zero(features.width());
    for (Index row = 0; row < features.rows(); ++row)
        features.addRow(row, 1 / static_cast<double>(features.rows()), mean.data());
    Vector deviations(features.rows());
    for (Index first = 0; first < features.rows(); first += blockSize) {
        const Index count = std::min(blockSize, features.rows() - first);
        deviations.segment(first, count) = (features.values(first, count).rowwise() - mean).rowwise().squaredNorm();
    }
    if (deviations.maxCoeff(&tail.farthestRow) == 0)
        return {};
    std::nth_element(deviations.begin(), deviations.begin() + tail.rowCount, deviations.end(), std::greater());
    tail.fraction = deviations.head(tail.rowCount).sum() / deviations.sum();
    return tail;
}

std::optional<std::string> describeHeavyTails(const Tasks& tasks)
{
    // For one Gaussian feature, the fraction is 1.3%.
    constexpr double minFraction = 0.1;
    std::vector<TailShare> tails(tasks.size());
    parallelFor(std::ssize(tasks), [&](Index task) { tails[task] = measureTailShare(*tasks[task]->features()); });
    const auto tail = std::ranges::max_element(tails, {}, &TailShare::fraction);
    if (!(tail->fraction >= minFraction))
        return std::nullopt;
    const TaskInfo& task = tasks[tail - tails.begin()]->info();
    return fmt::format(
        "{:.0f}% of the variance of {} comes from {}, of which row {} is farthest. A squared distance can "
        "then change several-fold with the sample. Correct those rows, or take the logarithm of a "
        "heavy-tailed column.",
        100 * tail->fraction, task.name, counted(tail->rowCount, "row", "rows"), task.sourceRows[tail->farthestRow]);
}

} // namespace

Diagnostics diagnoseSampleSizes(const Result& result, const Progress& progress)
{
    Diagnostics diagnostics;
    const Tasks tasks = pick(result.inputs.tasks, result.getSourceTasks());
    if (tasks.size() < 2 || getMethodInfo(result.leading().method).isExperiment())
        return diagnostics;
    if (auto message = describeUnequalSizes(tasks))
        diagnostics.push_back(makeWarning("unequal-sizes", std::move(*message)));
    if (auto message = describeHeavyTails(result.inputs.tasks))
        diagnostics.push_back(makeWarning("heavy-tails", std::move(*message)));
    // With two tasks there is no ranking to bias.
    if (result.taskCount() > 2 && !compareMatrices(result.leading(), result.leading()).pairs.empty()) {
        if (auto message = describeSmallClasses(result, tasks, progress))
            diagnostics.push_back(makeWarning("small-classes", std::move(*message)));
    }
    return diagnostics;
}

} // namespace taskscape
