#include "core/distance/residual_sketch.h"

#include "core/base/random.h"
#include "core/numerics/products.h"

namespace taskscape {
namespace {

/// The rows' coordinates on `directions`, after each of those is made orthogonal to `axes` and normalised.
Matrix projectOnResidualDirections(const Features& rows, const PrincipalComponents& axes, Matrix directions)
{
    const Matrix overlaps = multiplySerially(makeView(directions), makeView(axes.components));
    directions -= multiplySerially(makeView(overlaps), makeView(axes.components).transposed());
    for (auto direction : directions.rowwise())
        direction.stableNormalize();
    return projectRows(rows, {axes.centre, std::move(directions), 1, PcaAccuracy::Fast});
}

/// Centres the coordinates, and scales them as the ground cost does: a class's mean also counts in its label vector.
Matrix applyCostWeights(Matrix coordinates, const Task& task, const Vector& masses, const CostWeights& weights)
{
    coordinates.rowwise() -= RowVector(masses.transpose().lazyProduct(coordinates));
    const double featureScale = std::sqrt(weights.features);
    const double meanScale = std::sqrt(weights.features + weights.labels) - featureScale;
    for (Index first = 0; const Index rowCount : task.info().classCounts) {
        auto rows = coordinates.middleRows(first, rowCount);
        const auto rowMasses = masses.segment(first, rowCount);
        const RowVector mean = rowMasses.transpose().lazyProduct(rows) / rowMasses.sum();
        rows = (featureScale * rows).rowwise() + meanScale * mean;
        first += rowCount;
    }
    return coordinates;
}

RowVector computeColumnVariances(const Matrix& values, const Vector& masses)
{
    const RowVector mean = masses.transpose().lazyProduct(values);
    const Matrix squares = (values.rowwise() - mean).cwiseAbs2();
    return masses.transpose().lazyProduct(squares);
}

/// The weighted coordinates of the task's rows on `directionCount` unit vectors near its leading residual directions.
Matrix computeResidualSketch(const Task& task, const Vector& masses, const PrincipalComponents& axes,
                             Index directionCount, const CostWeights& weights)
{
    const Features& rows = *task.features();
    Random random(3);
    Matrix directions(directionCount, rows.width());
    std::generate_n(directions.data(), directions.size(), [&] { return random.uniform() < 0.5 ? -1.0 : 1.0; });
    Matrix scores = applyCostWeights(projectOnResidualDirections(rows, axes, directions), task, masses, weights);
    // The scores are centred, so the rows need not be.
    scores = masses.asDiagonal() * applyCostWeights(std::move(scores), task, masses, weights);
    directions.setZero();
    for (Index row = 0; row < rows.rows(); ++row) {
        for (Index index = 0; index < directionCount; ++index)
            rows.addRow(row, scores(row, index), directions.row(index).data());
    }
    return applyCostWeights(projectOnResidualDirections(rows, axes, std::move(directions)), task, masses, weights);
}

} // namespace

EmbeddedTask addResidualSketch(const Task& original, const ProjectedTask& projected, const PlanSpace& space,
                               const CostWeights& weights)
{
    // A plan cannot align more axes than about this many.
    constexpr Index maxDirectionCount = 16;
    const Vector masses = labelledPoints(original).normalisedWeights();
    const Features& projection = *projected.embedded.task->features();
    Matrix coordinates = projection.values();
    const double axisVariance = computeColumnVariances(coordinates, masses).maxCoeff();
    // The residual bounds the variance along any one direction outside the axes.
    if (projected.residual <= axisVariance || space.featureAxes.components.rows() == original.features()->width())
        return projected.embedded;
    const Index directionCount = std::min(maxDirectionCount, coordinates.cols());
    const Matrix sketch = computeResidualSketch(original, masses, space.featureAxes, directionCount, weights);
    const double residualVariance = computeColumnVariances(sketch, masses).mean();
    if (residualVariance <= axisVariance)
        return projected.embedded;
    const double weight = (residualVariance - axisVariance) / (residualVariance + axisVariance);
    coordinates.leftCols(directionCount) += weight / std::sqrt(static_cast<double>(directionCount)) * sketch;
    const FeaturesPtr features = narrowToFloat({share({std::move(coordinates)})}).coordinates;
    return {std::make_shared<const Task>(original.info(), features, original.weights()),
            projected.embedded.labelVectors};
}

} // namespace taskscape
