#include "core/distance/wte.h"

#include "core/kernels/rows.h"
#include "core/numerics/products.h"

#include <ranges>

namespace taskscape {
namespace {

/// The reference's points as rows [x, psi(y)], with each part multiplied by the root of its cost weight.
Matrix computeWeightedPoints(const Reference& reference, const CostWeights& weights)
{
    if (!reference.space) {
        Matrix points(reference.size(), reference.features->width() + reference.labelVectors.cols());
        points << std::sqrt(weights.features) * reference.features->values(),
            std::sqrt(weights.labels) * reference.labelVectors(reference.labels, Eigen::all);
        return points;
    }
    const auto expand = [](const Matrix& coordinates, const Matrix& axes, const RowVector& centre) -> Matrix {
        return dotProducts(makeView(coordinates), makeView(axes).transposed()).rowwise() + centre;
    };
    const auto& [featureAxes, jointAxes] = *reference.space;
    const Matrix joint = expand(reference.features->values(), jointAxes.components, jointAxes.centre);
    const Index labelWidth = reference.getLabelWidth();
    Matrix points(reference.size(), featureAxes.centre.size() + labelWidth);
    points << expand(joint.leftCols(featureAxes.components.rows()), featureAxes.components,
                     std::sqrt(weights.features) * featureAxes.centre),
        joint.rightCols(labelWidth);
    return points;
}

} // namespace

// With many classes a matrix product is quicker than differences. The few entries that cancel are computed again.
Matrix labelCosts(const Matrix& left, const Matrix& right)
{
    if (right.rows() < 32 || right.cols() == 0)
        return squaredDistances(left, right);
    Matrix costs = dotProducts(makeView(left), makeView(right));
    const RowVector rightNorms = right.rowwise().squaredNorm();
    constexpr double minResolvedFraction = 1e-8;
    for (Index row = 0; row < costs.rows(); ++row) {
        const double leftNorm = left.row(row).squaredNorm();
        for (Index column = 0; column < costs.cols(); ++column) {
            const double cost = rightNorms[column] - 2 * costs(row, column) + leftNorm;
            costs(row, column) = cost > minResolvedFraction * leftNorm
                                     ? cost
                                     : squaredDistance(left.row(row).data(), right.row(column).data(), left.cols());
        }
    }
    return costs;
}

TransportProblem makeLabelledProblem(Points source, const Matrix& sourceVectors, const EmbeddedTask& target,
                                     const CostWeights& weights)
{
    TransportProblem problem{std::move(source), labelledPoints(*target.task), Matrix::Zero(1, 1), weights.features};
    if (sourceVectors.cols() > 0) {
        problem.groupCosts = weights.labels * labelCosts(sourceVectors, target.labelVectors);
    } else {
        std::ranges::fill(problem.source.groups, 0);
        std::ranges::fill(problem.target.groups, 0);
    }
    return problem;
}

TransportProblem placementProblem(const Reference& reference, const EmbeddedTask& embedded, const CostWeights& weights)
{
    return makeLabelledProblem(Points::all(reference.features, reference.labels), reference.labelVectors, embedded,
                               weights);
}

double computePlanCost(const Reference& reference, const EmbeddedTask& embedded, const Plan& plan,
                       const CostWeights& weights)
{
    const TransportProblem problem =
        TransportProblem{Points::all(reference.features), Points::all(embedded.task->features())}.checked();
    const Index labelWidth = reference.labelVectors.cols();
    double cost = 0;
    for (const PlanEntry& entry : plan) {
        const double labelCost = squaredDistance(
            reference.labelVectors.data() + reference.labels[entry.source] * labelWidth,
            embedded.labelVectors.data() + embedded.task->labels()[entry.target] * labelWidth, labelWidth);
        cost += entry.mass * (weights.features * problem.cost(entry.source, entry.target) + weights.labels * labelCost);
    }
    return cost;
}

void addImage(const Reference& reference, const EmbeddedTask& embedded, Index point, double weight,
              std::span<double> featureSum, std::span<double> labelSum)
{
    const Task& task = *embedded.task;
    for (auto entry = std::ranges::lower_bound(embedded.plan, point, {}, &PlanEntry::source);
         entry != embedded.plan.end() && entry->source == point; ++entry) {
        const double factor = weight * entry->mass * static_cast<double>(reference.size());
        if (!featureSum.empty())
            task.features()->addRow(entry->target, factor, featureSum.data());
        if (!labelSum.empty())
            addScaled(embedded.labelVectors.row(task.labels()[entry->target]).data(), factor, labelSum.data(),
                      std::ssize(labelSum));
    }
}

Matrix wteVector(const Reference& reference, const EmbeddedTask& embedded, const CostWeights& weights)
{
    const Index featureCount = embedded.task->features()->width();
    Matrix rows = -computeWeightedPoints(reference, weights);
    for (Index point = 0; point < reference.size(); ++point) {
        const std::span row(&rows(point, 0), rows.cols());
        addImage(reference, embedded, point, std::sqrt(weights.features), row.first(featureCount), {});
        addImage(reference, embedded, point, std::sqrt(weights.labels), {}, row.subspan(featureCount));
    }
    rows /= std::sqrt(static_cast<double>(reference.size()));
    return rows;
}

double computeAveragedVariance(const Reference& reference, const EmbeddedTask& embedded, const CostWeights& weights)
{
    // Up to this many rows, their distances from each other are cheaper than their distances from the image.
    constexpr Index maxPairwiseCount = 16;
    const Task& task = *embedded.task;
    const TransportProblem self{Points::all(task.features()), Points::all(task.features())};
    const Index labelWidth = embedded.labelVectors.cols();
    const auto getLabelVector = [&](const PlanEntry& entry) {
        return embedded.labelVectors.data() + task.labels()[entry.target] * labelWidth;
    };
    const auto pointCount = static_cast<double>(reference.size());
    double variance = 0;
    for (const auto entries : embedded.plan | std::views::chunk_by([](const PlanEntry& a, const PlanEntry& b) {
                                  return a.source == b.source;
                              })) {
        if (std::ssize(entries) > maxPairwiseCount) {
            RowVector features = RowVector::Zero(task.features()->width());
            RowVector label = RowVector::Zero(labelWidth);
            addImage(reference, embedded, entries.front().source, 1, std::span(features.data(), features.size()),
                     std::span(label.data(), labelWidth));
            for (const PlanEntry& entry : entries)
                variance += entry.mass *
                            (weights.features * (task.features()->values(entry.target, 1) - features).squaredNorm() +
                             weights.labels * squaredDistance(getLabelVector(entry), label.data(), labelWidth));
            continue;
        }
        for (auto a = entries.begin(); a != entries.end(); ++a) {
            for (auto b = entries.begin(); b != a; ++b) {
                const double labelCost = getLabelVector(*a) == getLabelVector(*b)
                                             ? 0
                                             : squaredDistance(getLabelVector(*a), getLabelVector(*b), labelWidth);
                variance += a->mass * b->mass * pointCount *
                            (weights.features * self.cost(a->target, b->target) + weights.labels * labelCost);
            }
        }
    }
    return variance;
}

} // namespace taskscape
