#include "core/numerics/mds.h"

#include "core/numerics/lapack.h"
#include "core/numerics/products.h"

#include <cmath>

namespace taskscape {
namespace {

/// The largest coordinate on each axis is positive, so that a table always gives the same picture.
void fixSigns(Matrix& points)
{
    for (auto axis : points.colwise()) {
        // The first of the near-largest, or rounding would decide between symmetric points.
        const double nearLargest = axis.cwiseAbs().maxCoeff() * (1 - 1e-6);
        if (*std::ranges::find_if(axis, [&](double value) { return std::abs(value) >= nearLargest; }) < 0)
            axis = -axis;
    }
}

double stressBetween(const Matrix& distances, const Matrix& embedded)
{
    const double total = distances.norm();
    return total > 0 ? (distances - embedded).norm() / total : 0;
}

/// How many leading columns of `points` leave out a negligible part of the variance, and of every distance.
Index countSignificantAxes(const Matrix& points, const Matrix& squared)
{
    constexpr double maxVarianceFraction = 1e-6;
    constexpr double maxDistanceFraction = 1e-4;
    const Eigen::ArrayXd nearest = (squared.array() > 0).select(squared, HUGE_VAL).rowwise().minCoeff();
    const double maxOmittedSum = maxVarianceFraction * points.squaredNorm();
    Eigen::ArrayXd omitted = Eigen::ArrayXd::Zero(points.rows());
    for (Index count = points.cols(); count > 0; --count) {
        omitted += points.col(count - 1).array().square();
        if (omitted.sum() > maxOmittedSum || (4 * omitted > maxDistanceFraction * nearest).any())
            return count;
    }
    return 0;
}

} // namespace

double computeStress(const Matrix& squared, const Matrix& points)
{
    return stressBetween(squared.cwiseSqrt(), squaredDistances(points, points).cwiseSqrt());
}

Embedding classicalMds(const Matrix& squared, Index dimensions)
{
    const Vector means = squared.rowwise().mean();
    const Eigensystem system = symmetricEigensystem(
        -0.5 * (((squared.colwise() - means).rowwise() - means.transpose()).array() + means.mean()));

    constexpr double roundingLevel = 1e-10;
    Index kept = (system.values.array() > roundingLevel * std::abs(system.values[0])).count();
    if (dimensions > 0)
        kept = std::min(kept, dimensions);

    Embedding embedding{system.vectors.topRows(kept).transpose() * system.values.head(kept).cwiseSqrt().asDiagonal(),
                        system.values};
    if (dimensions == 0)
        embedding.points.conservativeResize(Eigen::NoChange, countSignificantAxes(embedding.points, squared));
    fixSigns(embedding.points);
    embedding.stress = computeStress(squared, embedding.points);
    return embedding;
}

Embedding smacof(const Matrix& squared, Index dimensions, const Progress& progress)
{
    constexpr double minGain = 1e-6;
    constexpr double negligibleStress = 1e-9;
    Embedding embedding = classicalMds(squared, dimensions);
    if (embedding.points.size() == 0)
        return embedding;
    Matrix& points = embedding.points;
    const Matrix distances = squared.cwiseSqrt();
    for (double previous = std::numeric_limits<double>::max();;) {
        progress.throwIfCancelled();
        const Matrix embedded = squaredDistances(points, points).cwiseSqrt();
        const double stress = stressBetween(distances, embedded);
        if (stress < negligibleStress || previous - stress < minGain * stress)
            break;
        previous = stress;
        Matrix guttman = (embedded.array() > 0).select(-distances.cwiseQuotient(embedded), 0);
        guttman.diagonal() = -guttman.rowwise().sum();
        points = dotProducts(makeView(guttman), makeView(points).transposed()) / static_cast<double>(points.rows());
    }
    const auto byAxis = makeView(points).transposed();
    points = dotProducts(makeView(points), makeView(symmetricEigensystem(dotProducts(byAxis, byAxis)).vectors));
    fixSigns(points);
    embedding.stress = computeStress(squared, points);
    return embedding;
}

} // namespace taskscape
