#include "core/queries/explain/wte_error.h"

#include "core/distance/wte_distances.h"
#include "core/measures/pair_solver.h"

namespace taskscape {
namespace {

/// The rows of one class to which a plan sends one reference point.
struct ClassImage {
    Index label = 0;
    /// Of the point's mass.
    double fraction = 0;
    RowVector mean;
    /// The mean squared distance of the rows' features from `mean`.
    double variance = 0;
    double meanDual = 0;
    /// The mean weighted squared distance of the rows [x, psi(y)] from the point's barycentric image.
    double deviation = 0;
};

/// `duals` has OTDD's dual variable for each row of the task.
std::vector<ClassImage> computeClassImages(const EmbeddedTask& embedded, const Vector& duals, Index point,
                                           const CostWeights& weights)
{
    const Task& task = *embedded.task;
    const auto entries = std::ranges::equal_range(embedded.plan, point, {}, &PlanEntry::source);
    std::vector<ClassImage> images;
    double pointMass = 0;
    for (const PlanEntry& entry : entries) {
        const Index label = task.labels()[entry.target];
        const RowVector row = task.features()->values(entry.target, 1);
        auto image = std::ranges::find(images, label, &ClassImage::label);
        if (image == images.end())
            image = images.insert(image, {label, 0, row});
        // Welford's update, which does not cancel for rows that are far from the origin.
        image->fraction += entry.mass;
        const double step = image->fraction > 0 ? entry.mass / image->fraction : 0;
        image->variance = (1 - step) * (image->variance + step * (row - image->mean).squaredNorm());
        image->mean += step * (row - image->mean);
        image->meanDual += step * (duals[entry.target] - image->meanDual);
        pointMass += entry.mass;
    }
    RowVector meanFeatures = RowVector::Zero(task.features()->width());
    RowVector meanLabel = RowVector::Zero(embedded.labelVectors.cols());
    for (ClassImage& image : images) {
        image.fraction /= pointMass;
        meanFeatures += image.fraction * image.mean;
        meanLabel += image.fraction * embedded.labelVectors.row(image.label);
    }
    for (ClassImage& image : images)
        image.deviation = weights.features * (image.variance + (image.mean - meanFeatures).squaredNorm()) +
                          weights.labels * (embedded.labelVectors.row(image.label) - meanLabel).squaredNorm();
    return images;
}

} // namespace

WteError decomposeWteError(const Result& result, TaskPair pair, const PairSolution& solution, const Progress& progress)
{
    const Reference& reference = result.embedding->reference;
    const EmbeddedTask& a = result.embedding->tasks.at(pair.first);
    const EmbeddedTask& b = result.embedding->tasks.at(pair.second);
    const CostWeights weights = result.options.costWeights();
    const Matrix zeros = Matrix::Zero(a.task->classCount(), b.task->classCount());
    WteError error{squaredWteDistances(reference, {a, b}, weights, {}, progress.silent())(0, 1),
                   solution.cost,
                   zeros,
                   zeros,
                   zeros,
                   zeros,
                   zeros};
    for (const PlanEntry& entry : solution.plan)
        error.optimalFlow(a.task->labels()[entry.source], b.task->labels()[entry.target]) += entry.mass;

    double gluedCost = 0;
    for (Index point = 0; point < reference.size(); ++point) {
        progress.throwIfCancelled();
        const std::vector<ClassImage> targets = computeClassImages(b, solution.targetDuals, point, weights);
        for (const ClassImage& source : computeClassImages(a, solution.sourceDuals, point, weights)) {
            for (const ClassImage& target : targets) {
                const double mass = source.fraction * target.fraction / static_cast<double>(reference.size());
                const double cost =
                    weights.features * ((source.mean - target.mean).squaredNorm() + source.variance + target.variance) +
                    solution.labelCosts(source.label, target.label);
                gluedCost += mass * cost;
                error.gluedFlow(source.label, target.label) += mass;
                // A reduced cost is negative only by rounding.
                error.referenceMatching(source.label, target.label) +=
                    mass * std::max(0.0, cost - source.meanDual - target.meanDual);
                error.averaging(source.label, target.label) -= mass * (source.deviation + target.deviation);
            }
        }
    }
    for (Index from = 0; from < zeros.rows(); ++from) {
        for (Index to = 0; to < zeros.cols(); ++to) {
            const double mass = error.gluedFlow(from, to);
            if (mass <= 0)
                continue;
            const double exact = solution.labelCosts(from, to);
            const double embedded = weights.labels * (a.labelVectors.row(from) - b.labelVectors.row(to)).squaredNorm();
            // An exact embedding differs only by rounding.
            if (std::abs(embedded - exact) > 1e-12 * exact)
                error.labelEmbedding(from, to) = mass * (embedded - exact);
        }
    }

    // The reduced costs sum to the excess only if the glued plan has the tasks' marginals. A near-copy's plan omits its
    // smallest entries (see `composePlans`), so they are rescaled. If that omission makes the excess negative, the
    // excess counts as averaging, since it too is mass that the WTE vector does not resolve.
    const double excess = gluedCost - solution.cost;
    const double reducedSum = error.referenceMatching.sum();
    error.referenceMatching =
        std::max(excess, 0.0) * (reducedSum > 0 ? Matrix(error.referenceMatching / reducedSum) : error.gluedFlow);
    error.averaging += std::min(excess, 0.0) * error.gluedFlow;
    return error;
}

} // namespace taskscape
