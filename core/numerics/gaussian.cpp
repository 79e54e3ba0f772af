#include "core/numerics/gaussian.h"

#include "core/data/sparse_rows.h"
#include "core/kernels/rows.h"
#include "core/numerics/factor_product.h"
#include "core/numerics/lapack.h"
#include "core/numerics/scatter.h"

#include <algorithm>
#include <cmath>

namespace taskscape {
namespace {

constexpr Index rowsPerPass = 1024;

bool hasExactProducts(const ClassRows& rows)
{
    return rows.features->bytes() && rows.weights.size() == 0;
}

/// Centred rows times sqrt(factor * weight), from the class's row `first` on.
template <typename T>
void writeWeightedRows(const ClassRows& rows, const Moments& moments, double factor, Index first, View<T> out)
{
    if (rows.weights.size() == 0 && moments.meanResidual.size() == 0) {
        rows.features->centreRows(rows.first + first, moments.mean, std::sqrt(factor * rows.weight(0)), out);
        return;
    }
    for (Index row = 0; row < out.rows; ++row) {
        const double scale = std::sqrt(factor * rows.weight(first + row));
        rows.features->centreRows(rows.first + first + row, moments.mean, scale, out.block(row, 0, 1, out.columns));
        for (Index column = 0; column < moments.meanResidual.size(); ++column)
            *out.at(row, column) -= static_cast<T>(scale * moments.meanResidual[column]);
    }
}

RowVector computeSparseVariances(const ClassRows& rows, const Moments& moments)
{
    const auto& matrix = std::get<SparseMatrix>(rows.features->stored);
    RowVector variances = RowVector::Zero(matrix.columns);
    RowVector entryWeights = RowVector::Zero(matrix.columns);
    Indices entryCounts(matrix.columns);
    for (Index row = 0; row < rows.count; ++row) {
        const double weight = rows.weight(row);
        const auto [indices, values] = matrix.getRow(rows.first + row);
        for (std::size_t entry = 0; entry < indices.size(); ++entry) {
            const Index column = indices[entry];
            const double difference = rows.features->scale * values[entry] - moments.mean[column];
            variances[column] += weight * difference * difference;
            entryWeights[column] += weight;
            ++entryCounts[column];
        }
    }
    // In a column without zeros, the weights' rounding error would be multiplied by the squared mean.
    for (Index column = 0; column < matrix.columns; ++column) {
        if (entryCounts[column] < rows.count)
            variances[column] += std::max(0.0, 1 - entryWeights[column]) * moments.mean[column] * moments.mean[column];
    }
    return moments.correction * variances;
}

RowVector computeVariances(const ClassRows& rows, const Moments& moments)
{
    if (rows.features->sparse() && moments.meanResidual.size() == 0)
        return computeSparseVariances(rows, moments);
    RowVector variances = RowVector::Zero(moments.mean.size());
    Matrix centred(std::min<Index>(rows.count, 8), variances.size());
    for (Index first = 0; first < rows.count; first += centred.rows()) {
        const Index count = std::min(centred.rows(), rows.count - first);
        writeWeightedRows(rows, moments, moments.correction, first, makeView(centred.topRows(count)));
        variances += centred.topRows(count).colwise().squaredNorm();
    }
    return variances;
}

/// The mean of the class's rows minus `centre`, from their differences.
RowVector computeMeanResidual(const ClassRows& rows, const RowVector& centre)
{
    RowVector sum = RowVector::Zero(centre.size());
    RowVector centred(centre.size());
    for (Index row = 0; row < rows.count; ++row) {
        rows.features->centreRows(rows.first + row, centre, rows.weight(row), makeView(centred));
        sum += centred;
    }
    return sum;
}

/// Removes the summation error from `moments.mean`, and sets `meanResidual` to its remaining rounding error.
void refineMoments(const ClassRows& rows, Moments& moments)
{
    moments.mean += computeMeanResidual(rows, moments.mean);
    moments.meanResidual = computeMeanResidual(rows, moments.mean);
    moments.variances = computeVariances(rows, moments);
}

/// The error of a pivoted Cholesky factor of a covariance, whose diagonal in pivot order is `variances`.
double estimateCholeskyError(View<const double> factor, const RowVector& variances)
{
    // The error of a Schur complement's diagonal entry, relative to that feature's variance.
    constexpr double relativeError = 16 * std::numeric_limits<double>::epsilon();
    double squaredError = 0;
    for (Index pivot = 0; pivot < factor.rows; ++pivot)
        squaredError += std::pow(relativeError * variances[pivot] / *factor.at(pivot, pivot), 2);
    // The features beyond the numerical rank lose the variance that the pivots do not explain.
    const auto truncated = variances.tail(factor.columns - factor.rows);
    RowVector unexplained = truncated;
    for (Index row = 0; row < factor.rows; ++row)
        unexplained -= RowVector::Map(factor.at(row, factor.rows), truncated.size()).cwiseAbs2();
    return std::sqrt(squaredError + unexplained.lpNorm<1>() + relativeError * truncated.sum());
}

} // namespace

Moments computeMoments(const ClassRows& rows, Divisor divisor)
{
    const Features& features = *rows.features;
    const Index width = features.width();
    Moments moments{RowVector::Zero(width), RowVector::Zero(width), 1, computeHash(features.scale, features.offset)};
    if (divisor == Divisor::NMinusOne && rows.count > 1)
        moments.correction = static_cast<double>(rows.count) / static_cast<double>(rows.count - 1);

    for (Index row = 0; row < rows.count; ++row) {
        features.addRow(rows.first + row, rows.weights.size() > 0 ? rows.weights[row] : 1, moments.mean.data());
        const Hash hash = features.rowHash(rows.first + row);
        moments.hash.high += hash.high;
        moments.hash.low += rows.weights.size() > 0 ? computeHash(hash, rows.weights[row]).low : hash.low;
    }
    if (rows.weights.size() == 0)
        moments.mean /= static_cast<double>(rows.count);

    moments.variances = computeVariances(rows, moments);
    // Relative to the standard deviation. It is about the precision of a factor in float.
    constexpr double maxMeanError = 1e-7;
    const double meanError =
        std::numeric_limits<double>::epsilon() * std::sqrt(static_cast<double>(rows.count)) * moments.mean.norm();
    if (rows.count > 1 && !features.bytes() && meanError > maxMeanError * std::sqrt(moments.variances.sum()))
        refineMoments(rows, moments);
    return moments;
}

double computeSquaredMeanDistance(const Moments& a, const Moments& b)
{
    if (a.meanResidual.size() == 0 && b.meanResidual.size() == 0)
        return squaredDistance(a.mean.data(), b.mean.data(), a.mean.size());
    const auto getResidual = [](const Moments& moments) -> RowVector {
        return moments.meanResidual.size() > 0 ? moments.meanResidual : RowVector::Zero(moments.mean.size());
    };
    return ((a.mean - b.mean) + (getResidual(a) - getResidual(b))).squaredNorm();
}

Gaussian::Gaussian(ClassRows rows, Divisor divisor, bool factorise)
    : m_rows(std::move(rows)), m_moments(computeMoments(m_rows, divisor)), m_trace(m_moments.variances.sum())
{
    const Index maxOwnRows = std::max(width() / 2, std::min<Index>(width(), 256));
    if (factorise && m_trace > 0 && m_rows.count > maxOwnRows)
        computeFactor();
}

Gaussian::Gaussian(const Gaussian& original, double shrinkage)
    : m_rows(original.m_rows), m_moments(original.m_moments), m_trace(original.m_trace), m_shrinkage(shrinkage)
{
    if (m_trace > 0)
        computeFactor();
}

void Gaussian::computeFactor()
{
    if (const SparseMatrix* matrix = m_rows.features->sparse())
        requireDenseMemory(*matrix, static_cast<double>(width() * width()) * (sizeof(double) + sizeof(float)));
    const View<double> factor = cholesky(m_order);
    const RowVector variances =
        (1 - m_shrinkage) / m_trace * m_moments.variances(m_order).array() + m_shrinkage / static_cast<double>(width());
    m_factorError = std::sqrt(m_trace) * estimateCholeskyError(factor, variances);
    // Stored a feature at a time, which is how products read both of their operands.
    m_triangle = m_storage.matrix(width(), factor.rows).transposed();
    for (Index column = 0; column < width(); ++column) {
        for (Index row = 0; row < factor.rows; ++row)
            *m_triangle.at(row, column) = row <= column ? static_cast<float>(*factor.at(row, column)) : 0;
    }
}

View<double> Gaussian::cholesky(Indices& order) const
{
    thread_local Buffer<double> buffer;
    const View<double> upper = buffer.matrix(width(), width());
    const double factor = (1 - m_shrinkage) * m_moments.correction / m_trace;
    if (hasExactProducts(m_rows)) {
        writeByteCovariance(*m_rows.features, m_rows.first, m_rows.count, factor, upper);
    } else {
        const auto writeRows = [&](Index first, View<double> out) {
            writeWeightedRows(m_rows, m_moments, factor, first, out);
        };
        writeScatter(m_rows.count, writeRows, upper);
    }
    for (Index feature = 0; feature < width(); ++feature)
        *upper.at(feature, feature) += m_shrinkage / static_cast<double>(width());
    return upper.block(0, 0, pivotedCholesky(upper, order), width());
}

const Gaussian::QrFactor& Gaussian::getQrFactor() const
{
    std::call_once(m_qrFactorOnce, [&] {
        auto& [moments, factor] = m_qrFactor;
        if (const SparseMatrix* matrix = m_rows.features->sparse())
            requireDenseMemory(*matrix, 3 * static_cast<double>(m_rows.count * width()) * sizeof(double));
        moments = m_moments;
        refineMoments(m_rows, moments);
        factor.resize(0, width());
        // Each pass appends rows to the factor of the earlier ones, which bounds the memory.
        for (Index first = 0; first < m_rows.count; first += 4 * rowsPerPass) {
            const Index count = std::min(4 * rowsPerPass, m_rows.count - first);
            factor.conservativeResize(factor.rows() + count, Eigen::NoChange);
            writeWeightedRows(m_rows, moments, moments.correction, first, makeView(factor.bottomRows(count)));
            factor = computeQrFactor(factor);
        }
    });
    return m_qrFactor;
}

const Matrix& Gaussian::getGram() const
{
    std::call_once(m_gramOnce, [&] { m_gram = multiplyUnitFactors(*this, *this); });
    return m_gram;
}

const Gaussian::GramSpectrum& Gaussian::getGramSpectrum() const
{
    std::call_once(m_gramSpectrumOnce, [&] {
        // The eigenvalues sum to 1. The vectors of smaller ones would be far from orthogonal once whitened.
        constexpr double minEigenvalue = 1e-13;
        const auto [values, vectors] = symmetricEigensystem(getGram());
        const Index keptCount = (values.array() > minEigenvalue).count();
        m_gramSpectrum = {values.head(keptCount),
                          values.head(keptCount).cwiseSqrt().cwiseInverse().asDiagonal() * vectors.topRows(keptCount),
                          values.tail(values.size() - keptCount).lpNorm<1>()};
    });
    return m_gramSpectrum;
}

GaussianPtr Gaussian::getShrunk(double shrinkage) const
{
    const std::scoped_lock lock(m_shrunkMutex);
    if (!m_shrunk || m_shrunk->m_shrinkage != shrinkage)
        m_shrunk = std::make_shared<const Gaussian>(*this, shrinkage);
    return m_shrunk;
}

Index Gaussian::rank() const
{
    return m_trace == 0 ? 0 : isFactorised() ? m_triangle.rows : m_rows.count;
}

template <typename T>
void Gaussian::writeUnitFactor(View<T> out) const
{
    const auto unpivot = [&](auto factor) {
        for (Index row = 0; row < factor.rows; ++row) {
            for (Index column = 0; column < factor.columns; ++column)
                *out.at(row, m_order[column]) = row <= column ? static_cast<T>(*factor.at(row, column)) : 0;
        }
    };
    if (!isFactorised()) {
        writeWeightedRows(m_rows, m_moments, m_moments.correction / m_trace, 0, out);
    } else if constexpr (std::is_same_v<T, float>) {
        unpivot(m_triangle);
    } else {
        std::call_once(m_preciseOnce, [&] {
            Indices sameOrder;
            const View<double> factor = cholesky(sameOrder);
            m_precise = Matrix::Map(factor.data, factor.rows, factor.rowStride).leftCols(factor.columns);
        });
        unpivot(makeView(m_precise));
    }
}

template void Gaussian::writeUnitFactor(View<float>) const;
template void Gaussian::writeUnitFactor(View<double>) const;

Matrix Gaussian::unitFactor() const
{
    Matrix factor(rank(), width());
    writeUnitFactor(makeView(factor));
    return factor;
}

} // namespace taskscape
