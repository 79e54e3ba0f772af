#include "core/numerics/shrunk_overlap.h"

#include "core/kernels/product.h"
#include "core/kernels/spectrum.h"
#include "core/numerics/factor_product.h"
#include "core/numerics/lapack.h"

#include <cmath>

namespace taskscape {
namespace {

auto mapRow(View<double> matrix, Index row)
{
    return RowVector::Map(matrix.at(row, 0), matrix.columns);
}

/// The upper triangle of rows * rows', valid until this thread's next call.
View<double> computeUpperGram(View<const double> rows)
{
    thread_local Buffer<double> buffer;
    thread_local PackedRows<double> packed;
    const View<double> upper = buffer.matrix(rows.rows, rows.rows);
    packed.assign(rows);
    multiply(rows, packed, upper, {.upperResult = true});
    return upper;
}

/// F_b' in an orthonormal basis of both factors' span that starts with the eigenvectors of a's covariance.
/// Valid until this thread's next call.
View<double> computeSpanCoordinates(View<const double> products, const Gaussian& a, const Gaussian& b)
{
    // The rounding error of a Schur complement in a Gram matrix whose trace is 1.
    constexpr double minPivot = 1e-14;
    thread_local Buffer<double> buffer;
    thread_local PackedRows<double> packed;
    const Matrix& whitening = a.getGramSpectrum().whitening;
    const Matrix& gram = b.getGram();
    const Index sharedCount = whitening.rows();
    const View<double> coordinates = buffer.matrix(sharedCount + b.rank(), b.rank());
    const View<double> shared = coordinates.block(0, 0, sharedCount, b.rank());
    packed.assign(products.transposed());
    multiply(makeView(whitening), packed, shared);

    const View<double> complement = computeUpperGram(shared.transposed());
    double maxPivot = 0;
    for (Index row = 0; row < b.rank(); ++row) {
        auto entries = mapRow(complement, row).tail(b.rank() - row);
        entries = gram.row(row).tail(b.rank() - row) - entries;
        maxPivot = std::max(maxPivot, entries[0]);
    }
    Indices order;
    const Index extraCount = maxPivot > minPivot ? pivotedCholesky(complement, order, minPivot) : 0;
    for (Index row = 0; row < extraCount; ++row) {
        for (Index column = 0; column < b.rank(); ++column)
            *coordinates.at(sharedCount + row, order[column]) = row <= column ? *complement.at(row, column) : 0;
    }
    return coordinates.block(0, 0, sharedCount + extraCount, b.rank());
}

} // namespace

// With unit traces the shrunk covariances are A = c I + (1 - s) F_a'F_a and similarly B, for c = s / d. The overlap is
// tr (A^1/2 B A^1/2)^1/2. Within the span A is diagonal, and that product is c A + G G' for G = ((1 - s) A)^1/2 F_b'.
// Each dimension outside the span adds c.
Approximation computeShrunkOverlap(View<const double> products, const Gaussian& a, const Gaussian& b, double shrinkage)
{
    if (a.rank() == 0 || b.rank() == 0)
        return {};
    if (b.rank() < a.rank())
        return computeShrunkOverlap(products.transposed(), b, a, shrinkage);
    const Gaussian::GramSpectrum& spectrum = a.getGramSpectrum();
    // A mean so large that the centred products are noise leaves no spectrum.
    if (spectrum.values.size() == 0)
        return {0, HUGE_VAL};
    const View<double> factor = computeSpanCoordinates(products, a, b);
    const double isotropic = shrinkage / static_cast<double>(a.width());
    Vector variances = Vector::Constant(factor.rows, isotropic);
    variances.head(spectrum.values.size()) += (1 - shrinkage) * spectrum.values;
    double squaredNorm = 0;
    for (Index row = 0; row < factor.rows; ++row) {
        squaredNorm += mapRow(factor, row).squaredNorm();
        mapRow(factor, row) *= std::sqrt((1 - shrinkage) * variances[row]);
    }
    const View<double> upper = computeUpperGram(factor);
    double trace = 0;
    for (Index row = 0; row < factor.rows; ++row)
        trace += *upper.at(row, row) += isotropic * variances[row];
    thread_local Tridiagonal reduced;
    tridiagonalise(upper, reduced);
    const double spanOverlap = traceOfRoot(reduced);

    constexpr double epsilon = std::numeric_limits<double>::epsilon();
    const auto size = static_cast<double>(factor.rows);
    // No eigenvalue is below c^2, so the root's slope is at most 1 / (2 c).
    const double eigenvalueError = epsilon * trace;
    const double rootError = size * std::min(eigenvalueError / (2 * isotropic), std::sqrt(eigenvalueError));
    // The overlap changes by at most |B|^1/2 / (2 c^1/2) times the nuclear norm of an error in A, and vice versa.
    const double covarianceError =
        size * epsilon + spectrum.omittedSum + estimateCentringError(a, a) + estimateCentringError(b, b);
    // What the coordinates lack of F_b lies outside a's span, where the overlap's slope is at most 1 / 2.
    return {spanOverlap + isotropic * (static_cast<double>(a.width()) - size),
            traceOfRootError * spanOverlap + rootError + covarianceError / std::sqrt(isotropic) +
                std::abs(squaredNorm - 1)};
}

} // namespace taskscape
