#include "core/analysis/preview.h"

#include "core/base/parallel.h"
#include "core/distance/wte_distances.h"
#include "core/measures/label_vectors.h"
#include "core/measures/wte_embedder.h"
#include "core/numerics/products.h"
#include "core/transport/exact.h"

namespace taskscape {
namespace {

/// Evenly spaced rows, which keeps the class proportions. A rare class may get none.
TaskPtr subsampleTask(const Task& task, Index rowCount)
{
    const Indices rows = spreadIndices(task.rows(), rowCount);
    TaskInfo info = task.info();
    info.sourceRows = pick(info.sourceRows, rows);
    std::ranges::fill(info.classCounts, 0);
    for (const auto row : rows)
        ++info.classCounts[task.labels()[row]];
    return std::make_shared<const Task>(std::move(info), share(task.features()->selectRows(rows)),
                                        task.weights().empty() ? task.weights() : pick(task.weights(), rows));
}

} // namespace

bool isPreviewWorthwhile(const Result& pending, double work)
{
    // About two seconds on two cores.
    constexpr double minWork = 1e11;
    constexpr std::size_t maxPairCount = 200;
    constexpr Index maxClassCount = 256;
    return work > minWork && pending.find(Method::Otdd) && pending.getPairs().size() <= maxPairCount &&
           pending.getClassOffsets().back() <= maxClassCount;
}

std::shared_ptr<const ResultPreview> computePreview(const Result& pending, const Progress& progress)
{
    constexpr Index totalRowCount = 3000;
    Options options = pending.options;
    options.referenceSize = 0;
    options.referenceSteps = 0;
    options.reference = ReferenceKind::Drawn;
    if (options.labels.distance == LabelDistance::Exact)
        options.labels.distance = LabelDistance::Gaussian;
    const StageRunner runner(nullptr, nullptr, options.memoryBytes());
    WteEmbedding embedding;
    for (const TaskPtr& task : pending.inputs.tasks)
        embedding.addTask(task);
    WteEmbedder labelEmbedder(embedding, options, runner);
    labelEmbedder.fitGaussianEmbedding(progress);
    labelEmbedder.embedLabels(progress);
    const Embedding labels = rotateToPrincipalAxes(embedding.tasks, progress);
    ResultPreview preview{
        {squaredDistances(labels.points, labels.points), labels.points, labels.spectrum, missing, 0, true}, {}};

    const std::vector<Index> offsets = pending.getClassOffsets();
    WteEmbedding sample;
    for (Index k = 0; k < pending.taskCount(); ++k) {
        sample.addTask(subsampleTask(*pending.inputs.tasks[k], divideUp(totalRowCount, pending.taskCount())));
        sample.tasks[k].labelVectors = labels.points.middleRows(offsets[k], offsets[k + 1] - offsets[k]);
    }
    const CostWeights weights = options.costWeights();
    const std::vector<TaskPair> pairs = pending.getPairs();
    Matrix& otdd = preview.values[Method::Otdd] = Matrix::Zero(pending.taskCount(), pending.taskCount());
    parallelFor(std::ssize(pairs), [&](Index k) {
        const auto [a, b] = pairs[k];
        const EmbeddedTask& source = sample.tasks[a];
        otdd(a, b) = otdd(b, a) =
            solveExact(makeLabelledProblem(labelledPoints(*source.task), source.labelVectors, sample.tasks[b], weights),
                       options.transport(), progress)
                .cost;
    });
    if (pending.find(Method::Wte)) {
        WteEmbedder embedder(sample, options, runner);
        embedder.fitReference({}, false, progress);
        embedder.embedTasks(progress);
        preview.values[Method::Wte] =
            squaredWteDistances(sample.reference, sample.tasks, weights, pending.getTarget(), progress);
    }
    return std::make_shared<const ResultPreview>(std::move(preview));
}

Result applyPreview(const Result& result)
{
    Result shown = result;
    const ResultPreview& preview = *result.preview;
    for (const auto& [method, values] : preview.values) {
        TaskMatrix& matrix = shown.at(method);
        for (const auto& [a, b] : result.getPairs()) {
            if (matrix.cell(a, b) == Cell::Pending)
                matrix.set({a, b}, values(a, b), Cell::Estimated);
        }
    }
    LabelResult labels =
        result.labels->vectors.rows() > 0 || !result.find(Method::Wte) ? *result.labels : preview.labels;
    const Matrix& exact = result.labels->squared;
    labels.squared =
        exact.size() > 0 ? Matrix(exact.array().isNaN().select(preview.labels.squared, exact)) : preview.labels.squared;
    shown.labels = std::make_shared<const LabelResult>(std::move(labels));
    return shown;
}

} // namespace taskscape
