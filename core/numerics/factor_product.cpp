#include "core/numerics/factor_product.h"

#include "core/data/sparse_rows.h"
#include "core/numerics/products.h"
#include "core/numerics/sparse_product.h"

#include <cmath>

namespace taskscape {
namespace {

auto mapProducts(View<double> products)
{
    return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(products.data, products.rows, products.columns,
                                                       Eigen::OuterStride<>(products.rowStride));
}

/// What a centred, stored row of this weight is multiplied by in the unit factor.
double computeUnitScale(const Gaussian& gaussian, double weight)
{
    return gaussian.rows().features->scale * std::sqrt(gaussian.moments().correction * weight / gaussian.trace());
}

/// Also multiplies the products by `factor`.
void centreLeftOperand(View<double> products, const Gaussian& left, double factor)
{
    auto block = mapProducts(products);
    const Vector& weights = left.rows().weights;
    RowVector means = RowVector::Zero(block.cols());
    for (Index row = 0; row < block.rows(); ++row)
        means += (weights.size() > 0 ? weights[row] : 1) * block.row(row);
    if (weights.size() == 0)
        means /= static_cast<double>(block.rows());
    for (Index row = 0; row < block.rows(); ++row)
        block.row(row) = (block.row(row) - means) * (computeUnitScale(left, left.rows().weight(row)) * factor);
}

/// Returns the factor by which the products must still be multiplied.
double centreRightOperand(View<double> products, const Gaussian& right)
{
    auto block = mapProducts(products);
    const Vector& weights = right.rows().weights;
    const RowVector roots = weights.cwiseSqrt();
    for (auto row : block.rowwise()) {
        if (weights.size() > 0)
            row = (row.array() - row.dot(weights)) * roots.array();
        else
            row.array() -= row.mean();
    }
    return computeUnitScale(right, weights.size() > 0 ? 1 : right.rows().weight(0));
}

const SparseMatrix& getSparseMatrix(const Gaussian& gaussian)
{
    return std::get<SparseMatrix>(gaussian.rows().features->stored);
}

} // namespace

void centreProducts(View<double> products, const Gaussian& a, const Gaussian& b)
{
    if (products.rows == 0 || products.columns == 0)
        return;
    centreLeftOperand(products, a, centreRightOperand(products, b));
}

Indices getFactorRows(const Gaussian& gaussian)
{
    return indicesFrom(gaussian.rows().first, gaussian.rank());
}

Matrix multiplyUnitFactors(const Gaussian& a, const Gaussian& b)
{
    if (a.rank() == 0 || b.rank() == 0)
        return Matrix::Zero(a.rank(), b.rank());
    if (!a.hasSparseFactor() && !b.hasSparseFactor())
        return multiplySerially(makeView(a.unitFactor()), makeView(b.unitFactor()));
    if (!a.hasSparseFactor())
        return multiplyUnitFactors(b, a).transpose();
    Matrix products(a.rank(), b.rank());
    if (b.hasSparseFactor()) {
        PackedSparseRows(selectSparseRows(getSparseMatrix(b), getFactorRows(b)))
            .multiply(getSparseMatrix(a), getFactorRows(a), makeView(products));
        centreProducts(makeView(products), a, b);
    } else {
        multiplySparseByDense(getSparseMatrix(a), a.rows().first, makeView(Matrix(b.unitFactor().transpose())),
                              makeView(products));
        centreLeftOperand(makeView(products), a, 1);
    }
    return products;
}

double estimateCentringError(const Gaussian& a, const Gaussian& b)
{
    if ((!a.hasSparseFactor() && !b.hasSparseFactor()) || a.rank() == 0 || b.rank() == 0)
        return 0;
    // The Frobenius norm of the uncentred unit factor.
    const auto computeNorm = [](const Gaussian& gaussian) {
        return gaussian.hasSparseFactor() ? std::sqrt(1 + gaussian.getSquaredMeanNorm() / gaussian.trace()) : 1;
    };
    constexpr double entryError = 16 * std::numeric_limits<double>::epsilon();
    return entryError * computeNorm(a) * computeNorm(b) * std::sqrt(static_cast<double>(std::min(a.rank(), b.rank())));
}

} // namespace taskscape
