#include "core/transport/gromov.h"

#include "core/kernels/rows.h"
#include "core/numerics/products.h"
#include "core/transport/exact.h"

namespace taskscape {
namespace {

struct Cloud {
    Matrix points;
    Vector weights;
    Vector squaredNorms;

    Cloud(Matrix uncentred, Vector pointWeights) : points(std::move(uncentred)), weights(std::move(pointWeights))
    {
        const RowVector mean = weights.transpose() * points;
        points.rowwise() -= mean;
        squaredNorms = points.rowwise().squaredNorm();
    }

    [[nodiscard]] double meanSquaredNorm() const { return weights.dot(squaredNorms); }

    /// The mean of |x - x'|^4.
    [[nodiscard]] double fourthMoment() const
    {
        const Matrix weighted = weights.cwiseSqrt().asDiagonal() * points;
        const auto side = points.rows() < points.cols() ? makeView(weighted) : makeView(weighted).transposed();
        return 2 * weights.dot(squaredNorms.cwiseAbs2()) + 2 * std::pow(meanSquaredNorm(), 2) +
               4 * dotProducts(side, side).squaredNorm();
    }

    /// Points whose last feature is the squared norm.
    [[nodiscard]] Points lifted(const Matrix& features) const
    {
        MatrixOf<float> joined(features.rows(), features.cols() + 1);
        joined << features.cast<float>(), (squaredNorms.array() - meanSquaredNorm()).cast<float>();
        Points lifted = Points::all(share({std::move(joined)}));
        lifted.weights.assign(weights.begin(), weights.end());
        return lifted;
    }
};

} // namespace

GromovSolution solveGromov(Matrix source, const Vector& sourceWeights, Matrix target, const Vector& targetWeights,
                           const TransportOptions& options, const Progress& progress)
{
    constexpr double minGain = 1e-9;
    const Cloud x(std::move(source), sourceWeights);
    const Cloud y(std::move(target), targetWeights);
    // For centred points, cost = constant - 4 <plan, |x|^2 |y|^2> - 8 |X' plan Y|^2.
    const double constant = x.fourthMoment() + y.fourthMoment() - 4 * x.meanSquaredNorm() * y.meanSquaredNorm();
    GromovSolution solution{constant - 4 * x.meanSquaredNorm() * y.meanSquaredNorm()};

    const Points targets = y.lifted(y.points);
    TransportProblem step{x.lifted(Matrix(x.points.rows(), 0)), y.lifted(Matrix(y.points.rows(), 0))};
    for (double gain = 1; gain > minGain * constant; ++solution.iterations) {
        Matrix sent = Matrix::Zero(x.points.rows(), y.points.cols());
        double normProducts = 0;
        for (const PlanEntry& entry : solveExact(step, options, progress.part(0.02)).plan) {
            addScaled(&y.points(entry.target, 0), entry.mass, &sent(entry.source, 0), sent.cols());
            normProducts += entry.mass * x.squaredNorms[entry.source] * y.squaredNorms[entry.target];
        }
        const Matrix cross = dotProducts(makeView(sent).transposed(), makeView(x.points).transposed());
        const double cost = constant - 4 * normProducts - 8 * cross.squaredNorm();
        gain = solution.cost - cost;
        solution.cost = std::clamp(cost, 0.0, std::max(solution.cost, 0.0));
        progress.throwIfCancelled();
        step = {x.lifted(4 * dotProducts(makeView(x.points), makeView(cross))), targets};
    }
    return solution;
}

} // namespace taskscape
