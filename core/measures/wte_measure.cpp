#include "core/analysis/work.h"
#include "core/base/text.h"
#include "core/distance/wte_distances.h"
#include "core/measures/label_vectors.h"
#include "core/measures/measure.h"
#include "core/measures/wte_embedder.h"

namespace taskscape {
namespace {

/// With a target, nearly all of the label distance matrix would serve WTE alone, so landmarks replace it sooner.
constexpr Index maxLabelMatrixClassesWithTarget = 256;

/// WTE^2: embeds the labels, fits the reference and solves each task's plan, unless a library supplies them.
class WteMeasure : public Measure {
public:
    WteMeasure(MeasureContext& context, Method method)
        : Measure(context, method), m_isFromLibrary(context.libraryEmbedding.has_value()),
          m_embedding(std::make_shared<WteEmbedding>(std::move(context.libraryEmbedding).value_or(WteEmbedding()))),
          m_embedder(*m_embedding, getOptions(), context.solver.getRunner())
    {
        Options& options = context.result.options;
        // With a target, the extra solves of a reference step would cost more than exact OTDD does.
        if (context.result.getTarget() && options.referenceSteps < 0)
            options.referenceSteps = 0;
        if (m_isFromLibrary)
            return;
        for (const TaskPtr& task : getTasks())
            m_embedding->addTask(task);
        m_strategy = m_embedder.chooseStrategy(context.execution.progress.silent());
    }

    [[nodiscard]] MeasureRequirements getRequirements() const override
    {
        MeasureRequirements requirements{.embedsLabels = true};
        const bool embedsLabelMatrix = !m_isFromLibrary && !m_strategy.projectsLabels && getLandmarkCount() == 0;
        // OTDD needs most of the matrix anyway, and the rest lets the views compare the label vectors with it.
        const bool completesLabelMatrix =
            m_strategy.projectsLabels && getOptions().wants(Method::Otdd) && fitsLabelMatrix();
        if (embedsLabelMatrix || completesLabelMatrix)
            requirements.labelBlocks = listAllBlocks(std::ssize(getTasks()));
        requirements.readsLabelBlocks = embedsLabelMatrix;
        return requirements;
    }

    [[nodiscard]] double estimateCost() const override
    {
        const Index referenceSize = m_embedder.getReferenceSize();
        const auto solveCount = static_cast<double>(m_embedder.getSolvesPerTask(m_strategy.projectsPlans));
        double work = estimateLabelEmbeddingWork();
        for (const TaskPtr& task : getTasks()) {
            const double solveWork = estimateTransportWork(referenceSize, *task) * (m_strategy.projectsPlans ? 0.3 : 1);
            work += m_isFromLibrary ? 1 : solveWork * solveCount;
        }
        return work;
    }

    void compute(const Progress& progress) override
    {
        MeasureContext& context = getContext();
        const double labelFraction = estimateLabelEmbeddingWork() / estimateCost();
        const double solveFraction = m_isFromLibrary ? 0 : 0.97 * (1 - labelFraction);
        const double lastSolveFraction =
            solveFraction / static_cast<double>(m_embedder.getSolvesPerTask(m_strategy.projectsPlans));
        embedLabels(progress.part(labelFraction));
        if (!m_isFromLibrary)
            m_embedder.fitReference(context.result.inputs.space.value().finalImage(), m_strategy.projectsPlans,
                                    progress.part(solveFraction - lastSolveFraction));
        // A preview is quadratic in the task count.
        const bool showsPreviews = context.result.taskCount() <= 16;
        m_embedder.embedTasks(progress.part(lastSolveFraction), [&] {
            if (showsPreviews && context.isPublishDue()) {
                fillCells(progress.silent());
                context.publish();
            }
        });
        fillCells(progress.part(1 - labelFraction - solveFraction));
        context.result.embedding = m_embedding;
    }

private:
    [[nodiscard]] bool fitsLabelMatrix() const
    {
        const Result& result = getContext().result;
        return result.getClassOffsets().back() <=
               (result.getTarget() ? maxLabelMatrixClassesWithTarget : maxLabelMatrixClasses);
    }

    /// The landmarks to fit, which is 0 unless the label vectors come from new landmarks.
    [[nodiscard]] Index getLandmarkCount() const
    {
        if (m_isFromLibrary || m_strategy.projectsLabels)
            return 0;
        if (const Index count = getOptions().landmarks)
            return getContext().result.getClassOffsets().back() > count ? count : 0;
        return fitsLabelMatrix() ? 0 : defaultLandmarkCount;
    }

    [[nodiscard]] double estimateLabelEmbeddingWork() const
    {
        constexpr double projectionWorkPerValue = 200;
        const Index count = getLandmarkCount();
        double work = 0;
        for (const TaskPtr& task : getTasks()) {
            if (m_strategy.projectsLabels)
                work += projectionWorkPerValue * static_cast<double>(task->rows() * task->features()->width());
            else if (count > 0)
                work += estimateLabelWork(count, count * task->rows() / task->classCount(), *task, getOptions().labels);
        }
        return work;
    }

    void embedLabels(const Progress& progress)
    {
        Result& result = getContext().result;
        const std::vector<Index> offsets = result.getClassOffsets();
        std::vector<EmbeddedTask>& tasks = m_embedding->tasks;
        if (m_strategy.projectsLabels) {
            m_embedder.fitGaussianEmbedding(progress.part(0.3));
            m_embedder.embedLabels(progress.part(0.7));
        } else if (const Index count = getLandmarkCount()) {
            m_embedder.fitLandmarks(count, progress.part(0.1));
            m_embedder.embedLabels(progress.part(0.9));
            result.diagnostics.push_back(makeWarning(
                "landmarks",
                fmt::format("The {} classes were embedded against {} landmark classes, so there is no full label "
                            "distance matrix.",
                            withCommas(offsets.back()), m_embedding->getLandmarkCount())));
        }

        Embedding embedding;
        if (const auto& space = m_embedding->landmarks) {
            embedding = {stackLabelVectors(tasks), classicalMds(space->squared).spectrum,
                         computeStress(space->squared, space->points)};
        } else if (m_embedding->gaussians) {
            embedding = rotateToPrincipalAxes(tasks, progress.silent());
            embedding.stress = missing;
        } else {
            embedding = embedLabelTable(result.labels->squared, getOptions(), progress);
        }
        // A library's vectors are fixed. Otherwise the narrower of the two forms serves.
        const Index width = tasks.front().labelVectors.cols();
        if (!m_isFromLibrary && (tasks.front().labelVectors.rows() == 0 || embedding.points.cols() < width)) {
            for (std::size_t k = 0; k < tasks.size(); ++k)
                tasks[k].labelVectors = embedding.points.middleRows(offsets[k], tasks[k].task->classCount());
        }
        result.labels = std::make_shared<const LabelResult>(
            LabelResult{result.labels->squared, std::move(embedding.points), std::move(embedding.spectrum),
                        embedding.stress, m_embedding->getLandmarkCount(), m_embedding->gaussians.has_value()});
        getContext().publish();
    }

    /// Sets the cells between the tasks that have a plan.
    void fillCells(const Progress& progress)
    {
        const std::vector<EmbeddedTask>& tasks = m_embedding->tasks;
        Indices solved;
        std::vector<Index> indices(tasks.size(), -1);
        for (std::int32_t k = 0; k < std::ssize(tasks); ++k) {
            if (!tasks[k].plan.empty()) {
                indices[k] = std::ssize(solved);
                solved.push_back(k);
            }
        }
        const std::vector<EmbeddedTask> subset =
            solved.size() < tasks.size() ? pick(tasks, solved) : std::vector<EmbeddedTask>();
        const auto target = getContext().result.getTarget().transform([&](Index task) { return indices[task]; });
        const Matrix squared = squaredWteDistances(m_embedding->reference, subset.empty() ? tasks : subset,
                                                   getOptions().costWeights(), target, progress);
        TaskMatrix& matrix = getMatrix();
        for (const auto& [a, b] : getContext().pairs) {
            if (indices[a] >= 0 && indices[b] >= 0)
                matrix.set({a, b}, squared(indices[a], indices[b]));
        }
    }

    bool m_isFromLibrary;
    std::shared_ptr<WteEmbedding> m_embedding;
    WteEmbedder m_embedder;
    WteStrategy m_strategy;
};

} // namespace

std::unique_ptr<Measure> makeWteMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<WteMeasure>(context, method);
}

} // namespace taskscape
