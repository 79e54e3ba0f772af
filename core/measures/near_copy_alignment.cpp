#include "core/measures/near_copy_alignment.h"

#include "core/analysis/work.h"
#include "core/base/parallel.h"
#include "core/distance/plan_rounding.h"
#include "core/distance/reference.h"
#include "core/distance/residual_sketch.h"
#include "core/distance/wte_distances.h"
#include "core/transport/exact.h"

namespace taskscape {
namespace {

using Candidates = std::vector<const EmbeddedTask*>;

Matrix computeMeanLabelVectors(const Candidates& tasks)
{
    Matrix means = Matrix::Zero(std::ssize(tasks), tasks.front()->labelVectors.cols());
    for (Index k = 0; k < means.rows(); ++k) {
        const Task& task = *tasks[k]->task;
        for (Index label = 0; label < task.classCount(); ++label)
            means.row(k) += static_cast<double>(task.info().classCounts[label]) / static_cast<double>(task.rows()) *
                            tasks[k]->labelVectors.row(label);
    }
    return means;
}

/// The order in which Prim's algorithm visits the rows of `distances`, whose columns are `fixedCount` visited tasks
/// followed by those of the rows.
Indices computeSpanningOrder(const Matrix& distances, Index fixedCount)
{
    Vector nearest = Vector::Constant(distances.rows(), HUGE_VAL);
    if (fixedCount > 0)
        nearest = distances.leftCols(fixedCount).rowwise().minCoeff();
    Indices order;
    for (Indices remaining = firstIndices(distances.rows()); !remaining.empty();) {
        const auto next = std::ranges::min_element(remaining, {}, [&](auto row) { return nearest[row]; });
        order.push_back(*next);
        remaining.erase(next);
        nearest = nearest.cwiseMin(distances.row(order.back()).tail(nearest.size()).transpose());
    }
    return order;
}

/// The one among the candidates before `index` of which that candidate is the nearest copy, or null.
/// `labelDistances` is from its mean label vector to each candidate's.
const EmbeddedTask* findOriginal(const Candidates& candidates, const RowVector& labelDistances, Index index,
                                 const NearCopyDetector& detector, const Progress& progress)
{
    // Testing only the tasks with the nearest mean label vectors keeps the time linear in the task count.
    constexpr Index maxTestedCount = 16;
    for (const EmbeddedTask* candidate : std::span(candidates).first(index)) {
        if (candidate->task->hash() == candidates[index]->task->hash())
            return candidate;
    }
    Indices tested = firstIndices(index);
    if (index > maxTestedCount) {
        std::ranges::nth_element(tested, tested.begin() + maxTestedCount, {},
                                 [&](auto other) { return std::pair(labelDistances[other], other); });
        tested.resize(maxTestedCount);
        std::ranges::sort(tested);
    }
    const EmbeddedTask* nearest = nullptr;
    double minCost = HUGE_VAL;
    for (const auto other : tested) {
        progress.throwIfCancelled();
        if (const double cost = detector.matchTask(*candidates[other]).value_or(HUGE_VAL); cost < minCost)
            std::tie(nearest, minCost) = std::pair(candidates[other], cost);
    }
    return nearest;
}

/// The optimal plan from `original` to `copy`, in the reference's space.
Plan solveCoupling(const Reference& reference, const EmbeddedTask& original, const EmbeddedTask& copy,
                   const Options& options, const Progress& progress)
{
    const auto solvePlan = [&](const EmbeddedTask& source, const EmbeddedTask& target, const CostWeights& weights) {
        return solveExact(makeLabelledProblem(labelledPoints(*source.task), source.labelVectors, target, weights),
                          options.transport(), progress)
            .plan;
    };
    if (!reference.space)
        return solvePlan(original, copy, options.costWeights());
    const auto project = [&](const EmbeddedTask& embedded) {
        const PlanSpace& space = *reference.space;
        const CostWeights weights = options.costWeights();
        const ProjectedRows rows = projectTask(*embedded.task, space.featureAxes);
        return addResidualSketch(*embedded.task, projectToPlanSpace(embedded, rows, space, weights), space, weights);
    };
    return solvePlan(project(original), project(copy), {});
}

/// Replaces the plan of `copy` if `plan` brings it much nearer to `original`. With `roundsPlans` it also does if `plan`
/// puts it farther away, since rounding its own plan has then discarded the difference, as for slightly other weights.
void adoptPlan(const Reference& reference, EmbeddedTask& copy, Plan plan, const EmbeddedTask& original,
               const CostWeights& weights, bool roundsPlans, const Progress& progress)
{
    // A composed plan is not optimal, so it must at least halve the squared distance to replace one that is.
    constexpr double maxRatio = 0.5;
    EmbeddedTask aligned{copy.task, copy.labelVectors, std::move(plan)};
    const Matrix squared = squaredWteDistances(reference, {original, copy, aligned}, weights, 0, progress);
    if (squared(0, 2) < maxRatio * squared(0, 1) || (roundsPlans && squared(0, 2) > squared(0, 1)))
        copy = std::move(aligned);
}

} // namespace

void alignNearCopies(WteEmbedding& embedding, Indices taskIndices, const Options& options, bool roundsPlans,
                     const StageRunner& runner, const NearCopyLoader& loadNearCopies, const Progress& progress)
{
    std::vector<EmbeddedTask>& tasks = embedding.tasks;
    const Reference& reference = embedding.reference;
    const CostWeights weights = options.costWeights();
    Candidates candidates;
    for (const auto index : indicesBesides(std::ssize(tasks), taskIndices))
        candidates.push_back(&tasks[index]);
    // Each task follows an earlier one. Sorting by content makes that independent of the order of the inputs.
    std::ranges::stable_sort(taskIndices, precedesByContent, [&](auto index) { return tasks[index].task; });
    std::vector<NearCopyDetector> detectors(taskIndices.size());
    parallelFor(std::ssize(detectors), [&](Index k) {
        progress.throwIfCancelled();
        detectors[k] = NearCopyDetector(tasks[taskIndices[k]], weights);
    });
    const std::vector<EmbeddedTask> loaded = loadNearCopies ? loadNearCopies(detectors) : std::vector<EmbeddedTask>();
    for (const EmbeddedTask& embedded : loaded)
        candidates.push_back(&embedded);
    const Index fixedCount = std::ssize(candidates);
    for (const auto index : taskIndices)
        candidates.push_back(&tasks[index]);
    const Matrix meanLabelVectors = computeMeanLabelVectors(candidates);
    Candidates originals(taskIndices.size());
    Matrix labelDistances = labelCosts(meanLabelVectors.bottomRows(std::ssize(originals)), meanLabelVectors);
    // WTE^2 adds up along the links between two near-copies, so each task should come after its nearest version.
    const Indices order = computeSpanningOrder(labelDistances, fixedCount);
    Indices candidateOrder = firstIndices(fixedCount);
    for (const auto index : order)
        candidateOrder.push_back(static_cast<std::int32_t>(fixedCount + index));
    taskIndices = pick(taskIndices, order);
    candidates = pick(candidates, candidateOrder);
    labelDistances = Matrix(labelDistances(order, candidateOrder));
    parallelFor(std::ssize(originals), [&](Index k) {
        originals[k] = findOriginal(candidates, labelDistances.row(k), fixedCount + k, detectors[order[k]], progress);
    });

    // A coupling stays empty between equal tasks, where it would be the identity.
    std::vector<Plan> couplings(taskIndices.size());
    std::vector<Job<Plan>> jobs;
    for (std::size_t k = 0; k < taskIndices.size(); ++k) {
        const EmbeddedTask& copy = tasks[taskIndices[k]];
        if (!originals[k] || originals[k]->task->hash() == copy.task->hash())
            continue;
        const EmbeddedTask& original = *originals[k];
        const Hash spaceKey = reference.space ? reference.space->hash() : Hash();
        jobs.push_back({computeHash("near-copy coupling", original.task->hash(), original.labelVectors,
                                    copy.task->hash(), copy.labelVectors, options.hashTransport(), spaceKey),
                        estimateTransportWork(original.task->rows(), *copy.task),
                        [&](const Progress& part) { return solveCoupling(reference, original, copy, options, part); },
                        [&, k](Plan plan) { couplings[k] = std::move(plan); },
                        estimateTransportBytes(original.task->rows(), *copy.task, options.transport())});
    }
    runner.run(jobs, progress);
    for (std::size_t k = 0; k < taskIndices.size(); ++k) {
        if (!originals[k])
            continue;
        Plan plan = couplings[k].empty() ? originals[k]->plan : composePlans(originals[k]->plan, couplings[k]);
        if (roundsPlans)
            plan = roundBySystematicSampling(plan, reference.size());
        adoptPlan(reference, tasks[taskIndices[k]], std::move(plan), *originals[k], weights, roundsPlans, progress);
    }
}

} // namespace taskscape
