#include "core/measures/wte_embedder.h"

#include "core/analysis/label_blocks.h"
#include "core/analysis/work.h"
#include "core/base/parallel.h"
#include "core/distance/plan_rounding.h"
#include "core/distance/reference.h"
#include "core/distance/residual_sketch.h"
#include "core/numerics/quantile.h"
#include "core/transport/exact.h"

#include <ranges>

namespace taskscape {
namespace {

constexpr Index planAxisCount = maxGaussianAxisCount;
/// Fewer, since the further axes of the first tasks do not generalise to later ones.
constexpr Index libraryAxisCount = 24;
/// Up to this many features, projecting the plans saves little.
constexpr Index maxNarrowWidth = 96;
/// Up to this many tasks, a projected reference gets more steps and points.
constexpr std::size_t maxFewTaskCount = 32;

/// The fraction of a projected reference's variance that is Gaussian noise. A reference of the tasks' own rows suits
/// them best while each gives it a large fraction. For many tasks, or later ones, it matches the same few classes
/// through every point, whereas noise averages over many matchings.
double chooseNoiseFraction(Index taskCount, bool isLibrary)
{
    return isLibrary ? 0.4 : std::clamp(static_cast<double>(taskCount - 20) / 25, 0.0, 0.7);
}

/// The points of a projected reference for each row of the largest task. With several, a plan depends less on which
/// points were drawn, and rounding it changes its marginals less. The first matters in a library, which takes no
/// reference step, and the second for small tasks of unequal sizes or weights.
Index choosePointsPerRow(const std::vector<EmbeddedTask>& tasks, Index maxRowCount, bool isLibrary)
{
    constexpr Index maxPointsPerRow = 3;
    const Index maxPointCount = isLibrary ? 5000 : 1500;
    Index rowCount = 0;
    bool splitsPoints = false;
    for (const EmbeddedTask& embedded : tasks) {
        rowCount += embedded.task->rows();
        splitsPoints |= maxRowCount % embedded.task->rows() != 0 || !embedded.task->weights().empty();
    }
    if (!isLibrary && (!splitsPoints || tasks.size() > maxFewTaskCount))
        return 1;
    return std::clamp<Index>(std::min(rowCount, maxPointCount) / maxRowCount, 1, maxPointsPerRow);
}

/// Whether the full space would take more than a fraction of a second, and a projection would save most of that.
bool isFullSpaceSlow(const Tasks& tasks, Index rowCount, Index classCount)
{
    // In multiply-adds.
    constexpr double maxLabelWork = 3e9;
    constexpr double maxPlanWork = 1e10;
    constexpr double solvesPerTask = 3;
    double labelWork = 0;
    for (const TaskPtr& task : tasks)
        labelWork += estimateLabelWork(classCount, rowCount, *task, {}) / 2;
    const Index width = tasks.front()->features()->width();
    const Index referenceSize = std::ranges::max(tasks, {}, &Task::rows)->rows();
    const double planWork = solvesPerTask * static_cast<double>(referenceSize * rowCount) * static_cast<double>(width);
    return labelWork > maxLabelWork || (width > maxNarrowWidth && planWork > maxPlanWork);
}

/// Whether one feature's variance is so far above the typical one that the errors of a placement against landmarks,
/// which are relative to the largest label distance, would hide the other features.
bool hasDominantFeature(const TaskPtr& task)
{
    constexpr double maxVarianceRatio = 1e9;
    const RowVector variances = computeMoments({task->features(), 0, task->rows()}, Divisor::N).variances;
    std::vector<double> positive(variances.begin(), variances.end());
    std::erase(positive, 0.0);
    return !positive.empty() && variances.maxCoeff() > maxVarianceRatio * quantile(positive, 0.25);
}

} // namespace

WteEmbedder::WteEmbedder(WteEmbedding& embedding, const Options& options, const StageRunner& runner, bool isLibrary)
    : m_embedding(embedding), m_options(options), m_runner(runner), m_isLibrary(isLibrary)
{
}

Tasks WteEmbedder::getDistinctInputs() const
{
    Tasks tasks;
    for (const auto index : getDistinctIndices(m_embedding.tasks))
        tasks.push_back(m_embedding.tasks[index].task);
    return tasks;
}

const PrincipalComponents& WteEmbedder::getFeatureAxes(const Progress& progress)
{
    if (m_embedding.reference.space)
        return m_embedding.reference.space->featureAxes;
    if (!m_featureAxes)
        m_featureAxes = fitFeatureAxes(getDistinctInputs(), progress.silent());
    return *m_featureAxes;
}

WteStrategy WteEmbedder::chooseStrategy(const Progress& progress)
{
    // With more classes the full space is too slow, however little of the variance the axes hold.
    constexpr Index maxFullClassCount = 256;
    // With less of the variance, as for word counts, the leading axes cannot stand for the rows.
    constexpr double minExplainedFraction = 0.4;
    Tasks tasks;
    Index rowCount = 0;
    Index classCount = 0;
    for (const EmbeddedTask& embedded : m_embedding.tasks) {
        tasks.push_back(embedded.task);
        rowCount += embedded.task->rows();
        classCount += embedded.task->classCount();
    }
    const bool prefersProjection = m_isLibrary ? tasks.front()->features()->width() > maxNarrowWidth ||
                                                     std::ranges::any_of(tasks, hasDominantFeature)
                                               : isFullSpaceSlow(tasks, rowCount, classCount);
    const bool projects =
        m_options.reference == ReferenceKind::Drawn &&
        (m_options.wteSpace == WteSpace::Projected ||
         (m_options.wteSpace == WteSpace::Auto && prefersProjection &&
          (classCount > maxFullClassCount || getFeatureAxes(progress).explainedShare >= minExplainedFraction)));
    const bool needsLabelDistances = m_options.labels.distance == LabelDistance::Exact || m_options.landmarks > 0 ||
                                     m_options.mds != MdsKind::Classical || m_options.mdsDimensions > 0;
    return {projects, projects && !needsLabelDistances};
}

void WteEmbedder::fitLandmarks(Index count, const Progress& progress)
{
    const TaskPtr landmarks = chooseLandmarks(getDistinctInputs(), count, progress);
    LabelBlocks blocks({landmarks}, m_options);
    blocks.compute({{0, 0}}, m_runner, progress);
    m_embedding.landmarks = landmarkSpace(landmarks, blocks.getBlock({0, 0}), m_options.mdsDimensions);
}

void WteEmbedder::fitGaussianEmbedding(const Progress& progress)
{
    m_embedding.gaussians = taskscape::fitGaussianEmbedding(getDistinctInputs(), getFeatureAxes(progress),
                                                            m_options.labels, m_options.transport(), progress);
}

void WteEmbedder::embedLabels(const Progress& progress)
{
    if (m_embedding.gaussians)
        embedLabelsByProjection(progress);
    else
        embedLabelsByLandmarks(progress);
}

void WteEmbedder::embedLabelsByLandmarks(const Progress& progress)
{
    const LandmarkSpace& space = m_embedding.landmarks.value();
    const Task& landmarks = *space.landmarks;
    const LabelOptions& labels = m_options.labels;
    Classes landmarkClasses;
    // The jobs end at the distances, which are independent of the MDS options.
    std::vector<Matrix> squared(m_embedding.tasks.size());
    std::vector<Job<Matrix>> jobs;
    for (std::size_t k = 0; k < m_embedding.tasks.size(); ++k) {
        if (m_embedding.tasks[k].labelVectors.rows() > 0)
            continue;
        const Task& task = *m_embedding.tasks[k].task;
        jobs.push_back({computeHash("landmark distances", task.hash(), landmarks.hash(), labels.hash()),
                        estimateLabelWork(landmarks.classCount(), landmarks.rows(), task, labels),
                        [&](const Progress& part) {
                            return squaredLabelDistances(listClasses(task, labels, part.silent()), landmarkClasses,
                                                         labels, m_options.transport(), part);
                        },
                        [&, k](Matrix distances) { squared[k] = std::move(distances); }});
    }
    m_runner.run(jobs, progress, [&](const std::vector<Index>& jobIndices) {
        if (!jobIndices.empty())
            landmarkClasses = listClasses(landmarks, labels, progress.silent());
    });
    parallelFor(std::ssize(squared), [&](Index k) {
        progress.throwIfCancelled();
        if (squared[k].rows() == 0)
            return;
        LandmarkPlacement placement = placeClasses(space, *m_embedding.tasks[k].task, squared[k]);
        m_embedding.tasks[k].labelVectors = std::move(placement.labelVectors);
        m_embedding.fits[k].outsideShare = placement.outsideShare;
    });
}

void WteEmbedder::embedLabelsByProjection(const Progress& progress)
{
    std::vector<EmbeddedTask>& tasks = m_embedding.tasks;
    const PrincipalComponents& axes = getFeatureAxes(progress);
    Indices taskIndices = firstIndices(std::ssize(tasks));
    std::erase_if(taskIndices, [&](auto index) { return tasks[index].labelVectors.rows() > 0; });
    m_projectedRows.resize(tasks.size());
    std::vector<std::vector<Hash>> hashes(tasks.size());
    parallelFor(std::ssize(taskIndices), [&](Index k) {
        const Index index = taskIndices[k];
        const ProjectedRows rows = projectTask(*tasks[index].task, axes);
        EmbeddedClasses classes = embedClasses(*tasks[index].task, rows.coordinates, axes,
                                               m_embedding.gaussians.value(), m_options.labels, progress);
        tasks[index].labelVectors = std::move(classes.vectors);
        hashes[index] = std::move(classes.hashes);
        m_projectedRows[index] = narrowToFloat(rows);
        progress.advance(1 / static_cast<double>(taskIndices.size()));
    });

    // Classes with the same rows get identical vectors.
    std::ranges::stable_sort(taskIndices, precedesByContent, [&](auto index) { return tasks[index].task; });
    std::map<Hash, std::pair<Index, Index>> firstClasses;
    for (const auto index : taskIndices) {
        for (Index label = 0; label < std::ssize(hashes[index]); ++label) {
            const auto [task, row] = firstClasses.try_emplace(hashes[index][label], index, label).first->second;
            tasks[index].labelVectors.row(label) = tasks[task].labelVectors.row(row);
        }
    }
}

Index WteEmbedder::getReferenceSize() const
{
    if (m_embedding.reference.features)
        return m_embedding.reference.size();
    Index maximum = 0;
    for (const EmbeddedTask& embedded : m_embedding.tasks)
        maximum = std::max(maximum, embedded.task->rows());
    return m_options.referenceSize > 0 ? m_options.referenceSize : maximum;
}

bool WteEmbedder::roundsPlans() const
{
    // A reference of a given size may be too small to sample the tasks.
    return m_options.wteSpace != WteSpace::Full && m_options.reference == ReferenceKind::Drawn &&
           m_options.referenceSize == 0;
}

Index WteEmbedder::getReferenceSteps(bool projectsPlans) const
{
    constexpr Index maxAutoStepPoints = 5000;
    if (m_options.referenceSteps >= 0)
        return m_embedding.tasks.size() > 1 ? m_options.referenceSteps : 0;
    // Two tasks would become each other's reference, which is OTDD by another name.
    const bool isWorthwhile = m_options.reference == ReferenceKind::Drawn && m_embedding.tasks.size() > 2 &&
                              getReferenceSize() <= maxAutoStepPoints;
    if (!isWorthwhile)
        return 0;
    return projectsPlans && m_embedding.tasks.size() <= maxFewTaskCount ? 2 : 1;
}

Index WteEmbedder::getSolvesPerTask(bool projectsPlans) const
{
    const Index stepCount = getReferenceSteps(projectsPlans);
    return 1 + stepCount + (stepCount > 0 && !projectsPlans ? 1 : 0);
}

CostWeights WteEmbedder::getPlanWeights() const
{
    return m_embedding.reference.space ? CostWeights() : m_options.costWeights();
}

void WteEmbedder::preparePlanTasks(const std::shared_ptr<const PlanSpace>& space, const Progress& progress)
{
    if (!space)
        return;
    const std::vector<EmbeddedTask>& tasks = m_embedding.tasks;
    m_planTasks.resize(tasks.size());
    m_projectedRows.resize(tasks.size());
    parallelFor(std::ssize(tasks), [&](Index index) {
        progress.throwIfCancelled();
        if (!tasks[index].plan.empty() || m_planTasks[index].embedded.task)
            return;
        ProjectedRows rows = std::exchange(m_projectedRows[index], {});
        if (!rows.coordinates)
            rows = narrowToFloat(projectTask(*tasks[index].task, space->featureAxes));
        m_planTasks[index] = projectToPlanSpace(tasks[index], rows, *space, m_options.costWeights());
    });
}

const EmbeddedTask& WteEmbedder::getPlanTask(Index taskIndex) const
{
    return m_planTasks.empty() ? m_embedding.tasks[taskIndex] : m_planTasks[taskIndex].embedded;
}

void WteEmbedder::fitReference(const std::optional<ImageShape>& image, bool projectsPlans, const Progress& progress)
{
    const Indices distinct = getDistinctIndices(m_embedding.tasks);
    std::shared_ptr<const PlanSpace> space;
    if (projectsPlans)
        space = std::make_shared<const PlanSpace>(fitPlanSpace(getFeatureAxes(progress), m_embedding.tasks, distinct,
                                                               m_isLibrary ? libraryAxisCount : planAxisCount,
                                                               m_options.costWeights(), progress.silent()));
    preparePlanTasks(space, progress);
    std::vector<EmbeddedTask> tasks;
    for (const auto index : distinct)
        tasks.push_back(getPlanTask(index));
    const Index baseSize = getReferenceSize();
    const Index size =
        baseSize * (projectsPlans && roundsPlans() ? choosePointsPerRow(tasks, baseSize, m_isLibrary) : 1);
    Reference reference =
        m_options.reference == ReferenceKind::Drawn
            ? drawReference(tasks, size, m_options.seed(), m_options.nearCopies == NearCopyPolicy::Aligned)
            : makeNoiseReference(tasks.front().task->features()->width(), image, tasks.front().labelVectors.cols(),
                                 size, m_options.seed());
    const double noiseFraction = projectsPlans ? chooseNoiseFraction(std::ssize(tasks), m_isLibrary) : 0;
    if (noiseFraction > 0)
        reference.features = mixWithNoise(*reference.features, noiseFraction, m_options.seed());
    if (m_isLibrary && projectsPlans)
        reference.features = shrinkMinorAxes(*reference.features, baseSize);
    reference.space = std::move(space);
    m_embedding.reference = std::move(reference);
    if (const Index stepCount = getReferenceSteps(projectsPlans))
        moveReference(stepCount, noiseFraction / 2, progress);
    // A library's tasks are all solved against the final reference, as later ones will be.
    if (m_isLibrary || !projectsPlans)
        m_stepPlans.clear();
}

void WteEmbedder::solvePlans(const Reference& reference, const Indices& taskIndices, const Progress& progress,
                             const std::function<void(Index, Plan)>& onSolved) const
{
    const Hash referenceKey = reference.hash();
    const Hash spaceKey = m_isLibrary && reference.space ? reference.space->hash() : Hash();
    std::vector<Job<Plan>> jobs;
    for (const auto index : taskIndices) {
        const EmbeddedTask& embedded = getPlanTask(index);
        const Task& original = *m_embedding.tasks[index].task;
        const bool addsSketch = m_isLibrary && reference.space;
        const auto solvePlan = [&, index, addsSketch](const Progress& part) {
            const auto solveFor = [&](const EmbeddedTask& target) {
                return solveExact(placementProblem(reference, target, getPlanWeights()), m_options.transport(), part)
                    .plan;
            };
            return addsSketch ? solveFor(addResidualSketch(original, m_planTasks[index], *reference.space,
                                                           m_options.costWeights()))
                              : solveFor(embedded);
        };
        const Hash sketchKey =
            addsSketch ? computeHash(original.hash(), spaceKey, m_options.costWeights().hash()) : Hash();
        jobs.push_back({computeHash("wte plan", referenceKey, getPlanWeights().hash(), m_options.transport().hash(),
                                    embedded.task->hash(), embedded.labelVectors, sketchKey),
                        estimateTransportWork(reference.size(), *embedded.task), solvePlan,
                        [&, index](Plan plan) { onSolved(index, std::move(plan)); },
                        estimateTransportBytes(reference.size(), *embedded.task, m_options.transport())});
    }
    m_runner.run(jobs, progress);
}

/// Each task is matched again to the mean of the others' images. A mean that held its own would keep it where it is.
void WteEmbedder::moveReference(Index stepCount, double inertia, const Progress& progress)
{
    // In turn: tasks that moved at once would agree less with each other than with the rest. Among many tasks, a batch
    // of this fraction is small enough, and gives the threads independent work.
    constexpr Index minBatchCount = 16;
    const Reference start = m_embedding.reference;
    const Indices distinct = getDistinctIndices(m_embedding.tasks);
    const auto passCount = static_cast<double>(stepCount + 1);
    std::vector<EmbeddedTask> tasks(m_embedding.tasks.size());
    const auto storePlan = [&](Index index, Plan plan) {
        tasks[index] = getPlanTask(index);
        tasks[index].plan = std::move(plan);
    };
    solvePlans(start, distinct, progress.part(1 / passCount), storePlan);
    MeanImages mean(start, pick(tasks, distinct));

    const Index batchSize = start.space ? std::max<Index>(1, std::ssize(distinct) / minBatchCount) : 1;
    for (Index step = 0; distinct.size() > 1 && step < stepCount; ++step) {
        for (auto first = distinct.begin(); first != distinct.end();) {
            const Indices batch(first, std::ranges::next(first, batchSize, distinct.end()));
            first += std::ssize(batch);
            mean.add(pick(tasks, batch), -1);
            const double fraction = static_cast<double>(batch.size()) / static_cast<double>(distinct.size());
            solvePlans(mean.toReference(inertia), batch, progress.part(fraction / passCount), storePlan);
            mean.add(pick(tasks, batch));
        }
    }
    m_embedding.reference = mean.toReference(inertia);
    std::map<Hash, const Plan*> plans;
    for (const auto index : distinct)
        plans[m_embedding.tasks[index].task->hash()] = &tasks[index].plan;
    for (const EmbeddedTask& embedded : m_embedding.tasks)
        m_stepPlans.push_back(*plans.at(embedded.task->hash()));
}

void WteEmbedder::embedTasks(const Progress& progress, const std::function<void()>& onSolved,
                             const NearCopyLoader& loadNearCopies)
{
    std::vector<EmbeddedTask>& tasks = m_embedding.tasks;
    const Reference& reference = m_embedding.reference;
    Indices taskIndices = firstIndices(std::ssize(tasks));
    std::erase_if(taskIndices, [&](auto index) { return !tasks[index].plan.empty(); });
    if (taskIndices.empty())
        return;
    preparePlanTasks(reference.space, progress);
    if (m_stepPlans.empty()) {
        solvePlans(reference, taskIndices, progress, [&](Index index, Plan plan) {
            tasks[index].plan = std::move(plan);
            if (onSolved)
                onSolved();
        });
    }
    for (auto [embedded, plan] : std::views::zip(tasks, m_stepPlans))
        embedded.plan = std::move(plan);
    m_stepPlans.clear();

    parallelFor(std::ssize(taskIndices), [&](Index k) {
        progress.throwIfCancelled();
        const Index index = taskIndices[k];
        PlacementFit& fit = m_embedding.fits[index];
        fit.cost = computePlanCost(reference, getPlanTask(index), tasks[index].plan, getPlanWeights());
        if (reference.space)
            fit.cost += m_planTasks[index].residual;
        if (m_embedding.gaussians)
            fit.outsideShare = m_planTasks[index].residualFraction;
        if (roundsPlans())
            tasks[index].plan = roundToNearestMap(tasks[index].plan, reference.size());
    });
    m_planTasks.clear();
    if (m_options.nearCopies == NearCopyPolicy::Aligned)
        alignNearCopies(m_embedding, taskIndices, m_options, roundsPlans(), m_runner, loadNearCopies,
                        progress.silent());
    parallelFor(std::ssize(taskIndices), [&](Index k) {
        progress.throwIfCancelled();
        m_embedding.fits[taskIndices[k]].averagedVariance =
            computeAveragedVariance(reference, tasks[taskIndices[k]], m_options.costWeights());
    });
}

} // namespace taskscape
