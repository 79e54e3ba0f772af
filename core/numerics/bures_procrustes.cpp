#include "core/numerics/bures_procrustes.h"

#include "core/data/sparse_rows.h"
#include "core/numerics/lapack.h"
#include "core/numerics/products.h"

#include <cmath>

namespace taskscape {
namespace {

double computeProcrustesResidual(const Matrix& a, const Matrix& b)
{
    if (a.rows() < b.rows())
        return computeProcrustesResidual(b, a);
    if (b.rows() == 0)
        return a.squaredNorm();
    const Matrix rotation = computePolarFactor(multiplySerially(makeView(b), makeView(a)));
    return (a - multiplySerially(makeView(rotation).transposed(), makeView(b).transposed())).squaredNorm();
}

double computeShrunkResidual(const Matrix& a, const Matrix& b, double shrinkage, Index featureCount)
{
    const auto computeIsotropicDeviation = [&](const Matrix& factor) {
        return factor.norm() * std::sqrt(shrinkage / static_cast<double>(featureCount));
    };
    const double deviationA = computeIsotropicDeviation(a);
    const double deviationB = computeIsotropicDeviation(b);

    // Outside the span of the two factors each covariance is a multiple of I, so use coordinates of that span.
    Matrix stacked(a.rows() + b.rows(), a.cols());
    stacked.topRows(a.rows()) = a;
    stacked.bottomRows(b.rows()) = b;
    if (stacked.rows() < stacked.cols())
        stacked = computeQrFactor(stacked.transpose()).transpose();
    const Index dimension = stacked.cols();

    const auto shrinkFactor = [&](Index firstRow, Index rowCount, double deviation) {
        Matrix factor(rowCount + dimension, dimension);
        factor.topRows(rowCount) = std::sqrt(1 - shrinkage) * stacked.middleRows(firstRow, rowCount);
        factor.bottomRows(dimension) = deviation * Matrix::Identity(dimension, dimension);
        return computeQrFactor(factor);
    };
    return computeProcrustesResidual(shrinkFactor(0, a.rows(), deviationA),
                                     shrinkFactor(a.rows(), b.rows(), deviationB)) +
           static_cast<double>(featureCount - dimension) * std::pow(deviationA - deviationB, 2);
}

/// The Gaussians may lack those of the `featureCount` columns in which all rows are 0.
double computeSquaredResidual(const Gaussian& a, const Gaussian& b, double shrinkage, Index featureCount)
{
    const Gaussian::QrFactor& first = a.getQrFactor();
    const Gaussian::QrFactor& second = b.getQrFactor();
    return computeSquaredMeanDistance(first.moments, second.moments) +
           (shrinkage > 0 ? computeShrunkResidual(first.factor, second.factor, shrinkage, featureCount)
                          : computeProcrustesResidual(first.factor, second.factor));
}

} // namespace

double computeProcrustesSquaredDistance(const Gaussian& a, const Gaussian& b, double shrinkage)
{
    // A fixed order makes the distance symmetric to the last bit.
    if (b.moments().hash < a.moments().hash)
        return computeProcrustesSquaredDistance(b, a, shrinkage);
    if (!a.hasSparseFactor() || !b.hasSparseFactor())
        return computeSquaredResidual(a, b, shrinkage, a.width());

    const auto selectClass = [](const ClassRows& rows) {
        return rows.features->selectRows(indicesFrom(rows.first, rows.count));
    };
    const Features first = selectClass(a.rows());
    const Features second = selectClass(b.rows());
    const Indices columns = findUsedColumns({first.sparse(), second.sparse()});
    const auto makeReduced = [&](const Gaussian& gaussian, const Features& rows) {
        return Gaussian({share(rows.selectColumns(columns)), 0, rows.rows(), gaussian.rows().weights},
                        gaussian.moments().correction == 1 ? Divisor::N : Divisor::NMinusOne, false);
    };
    return computeSquaredResidual(makeReduced(a, first), makeReduced(b, second), shrinkage, a.width());
}

} // namespace taskscape
