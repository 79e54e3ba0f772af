#include "core/numerics/nuclear_norm.h"

#include "core/kernels/product.h"
#include "core/kernels/spectrum.h"
#include "core/numerics/lapack.h"

#include <cmath>

namespace taskscape {
namespace {

// The entries shrink from the top left, so sums run from the other end. Otherwise float would lose the small terms,
// and always to one side.

template <typename T>
void product(View<const T> left, View<const T> right, View<T> out, ProductOptions options = {})
{
    thread_local PackedRows<T> packed;
    packed.assign(right);
    multiply(left, packed, out, options);
}

/// Rotates the largest singular directions into the first `count` columns. The other columns are then small, and so
/// is the Gram matrix's rounding error among them, which would otherwise swamp the smallest eigenvalues.
template <typename T>
void deflate(View<T> matrix, Index count)
{
    MatrixOf<T> tall(matrix.columns, count);
    product<T>(matrix.transposed(), matrix.block(0, 0, matrix.rows, count).transposed(), makeView(tall));
    MatrixOf<T> reflections = tall.transpose();
    const MatrixOf<T> negatedTriangle = -householderBlock(reflections);

    MatrixOf<T> update(count, matrix.columns);
    product<T>(makeView(negatedTriangle), makeView(reflections).transposed(), makeView(update));
    // A product's result needs contiguous rows, so a column-major matrix is updated as its transpose.
    if (matrix.columnStride == 1) {
        MatrixOf<T> projected(matrix.rows, count);
        product<T>(matrix.mirrored(), makeView(reflections).mirrored(), makeView(projected));
        product<T>(makeView(projected), makeView(update).transposed(), matrix, {.accumulate = true});
    } else {
        MatrixOf<T> projected(count, matrix.rows);
        product<T>(makeView(reflections).mirrored(), matrix.mirrored(), makeView(projected));
        const MatrixOf<T> transposedUpdate = update.transpose();
        product<T>(makeView(transposedUpdate), makeView(projected).transposed(), matrix.transposed(),
                   {.accumulate = true});
    }
}

/// About the Frobenius norm of a symmetric matrix without its first rows and columns.
template <typename T>
double trailingNorm(View<T> upper, Index first)
{
    double squares = 0;
    for (Index row = first; row < upper.rows; ++row)
        squares += 2 * Eigen::VectorX<T>::Map(upper.at(row, row), upper.rows - row).squaredNorm();
    return std::sqrt(squares);
}

} // namespace

template <typename T>
Approximation nuclearNorm(View<T> matrix)
{
    const Index size = matrix.columns;
    if (size == 0)
        return {};
    const Index deflated = std::is_same_v<T, float> && size > 96 ? 48 : 0;
    if (deflated > 0)
        deflate(matrix, deflated);

    thread_local Buffer<T> buffer;
    thread_local Tridiagonal reduced;
    const View<T> gram = buffer.matrix(size, size);
    const View<T> fromBelow = matrix.transposed().mirrored();
    product<T>(fromBelow, fromBelow, gram, {.upperResult = true});
    constexpr double roundoff = std::numeric_limits<T>::epsilon() / 2;
    // Graded factors keep the small eigenvalues' errors far below the worst case: about an eighth of it at most.
    const double eigenvalueError = roundoff * trailingNorm(gram, deflated) / std::sqrt(static_cast<double>(size)) / 8;
    tridiagonalise(gram, reduced);

    const double value = traceOfRoot(reduced);
    const double relativeError = (4 * roundoff + traceOfRootError) * value;
    // At worst every eigenvalue is near 0. If even that is small, it is not worth finding how many are.
    const double worstCase = static_cast<double>(size) * std::sqrt(eigenvalueError);
    if (worstCase < 1e-7 * value)
        return {value, relativeError + worstCase};
    return {value, relativeError + std::abs(traceOfRoot(reduced, eigenvalueError) - value)};
}

template Approximation nuclearNorm(View<float>);
template Approximation nuclearNorm(View<double>);

} // namespace taskscape
