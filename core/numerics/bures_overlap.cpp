#include "core/numerics/bures_overlap.h"

#include "core/kernels/product.h"
#include "core/numerics/factor_product.h"
#include "core/numerics/lapack.h"

#include <cmath>

namespace taskscape {
namespace {

/// What rounding the unit factors and their product to float does to the nuclear norm.
Approximation withFloatProductError(Approximation overlap, Index rank)
{
    overlap.error += (4 + std::sqrt(static_cast<double>(rank))) * std::numeric_limits<float>::epsilon() / 4;
    return overlap;
}

/// The product of the unit factors, with no more columns than rows.
Matrix tallProduct(const Gaussian& a, const Gaussian& b)
{
    const bool swapped = a.rank() < b.rank();
    return multiplyUnitFactors(swapped ? b : a, swapped ? a : b);
}

template <typename T>
View<T> toTall(View<T> products)
{
    return products.rows < products.columns ? products.transposed() : products;
}

/// The nuclear norm after a conversion to T.
template <typename T, typename Source>
Approximation computeConvertedNuclearNorm(View<const Source> products)
{
    thread_local Buffer<T> buffer;
    const View<T> converted = buffer.matrix(products.rows, products.columns);
    for (Index row = 0; row < products.rows; ++row) {
        for (Index column = 0; column < products.columns; ++column)
            *converted.at(row, column) = static_cast<T>(*products.at(row, column));
    }
    return nuclearNorm(converted);
}

double estimateSvdOverlapError(const Gaussian& a, const Gaussian& b)
{
    // A roundoff for each singular value, and those of the traces' sums over the rows.
    return std::numeric_limits<double>::epsilon() * (16 + static_cast<double>(std::min(a.rank(), b.rank())) +
                                                     std::sqrt(static_cast<double>(a.rows().count + b.rows().count)));
}

/// The columns of a Cholesky factor that are not zero, which are all but those of constant features.
Indices findNonzeroColumns(const Gaussian& gaussian)
{
    Indices columns = firstIndices(gaussian.width());
    if (gaussian.getShrinkage() == 0)
        std::erase_if(columns, [&](auto column) {
            return column >= gaussian.rank() && gaussian.moments().variances[gaussian.order()[column]] == 0;
        });
    return columns;
}

/// Those `columns` of a Cholesky factor with contiguous rows, which a product reads a quarter faster. Valid until this
/// thread's next call.
View<const float> gatherColumns(View<const float> triangle, const Indices& columns)
{
    constexpr Index blockSize = 4;
    thread_local Buffer<float> buffer;
    const Index columnCount = std::ssize(columns);
    const View<float> gathered = buffer.matrix(roundUp(triangle.rows, blockSize), columnCount);
    for (Index first = 0; first < columnCount; first += blockSize) {
        std::array<const float*, blockSize> sources{};
        for (Index k = 0; k < blockSize; ++k)
            sources[k] = triangle.at(0, columns[std::min(first + k, columnCount - 1)]);
        for (Index row = 0; row < triangle.rows; ++row) {
            const std::array values{sources[0][row], sources[1][row], sources[2][row], sources[3][row]};
            std::ranges::copy(values, gathered.at(row, first));
        }
    }
    return gathered.block(0, 0, triangle.rows, columnCount);
}

/// F_a F_b' for two Cholesky factors, skipping the zeros of F_a, whose other columns are `columns`. Valid until this
/// thread's next call.
View<float> multiplyTriangles(const Gaussian& a, Indices columns, const Gaussian& b)
{
    // From the last pivot to the first, so that the small terms are summed before the large can swallow them.
    std::ranges::reverse(columns);
    Indices indicesInB(b.width());
    for (std::int32_t index = 0; index < b.width(); ++index)
        indicesInB[b.order()[index]] = index;
    thread_local PackedRows<float> packed;
    thread_local Buffer<float> buffer;
    packed.assign(b.triangle(), pick(indicesInB, pick(a.order(), columns)));
    const View<float> products = buffer.matrix(a.rank(), b.rank());
    multiply(gatherColumns(a.triangle(), columns), packed, products, {.taperedLeft = true});
    return products;
}

} // namespace

Approximation triangularOverlap(const Gaussian& a, const Gaussian& b,
                                const std::function<bool(Approximation)>& isAccurate)
{
    const Indices columnsOfA = findNonzeroColumns(a);
    const Indices columnsOfB = findNonzeroColumns(b);
    // The left factor has the shorter rows. The hash makes the choice the same whichever class comes first.
    const bool isALeft = std::pair(2 * std::ssize(columnsOfA) - a.rank(), a.moments().hash) <
                         std::pair(2 * std::ssize(columnsOfB) - b.rank(), b.moments().hash);
    const View<float> products = isALeft ? multiplyTriangles(a, columnsOfA, b) : multiplyTriangles(b, columnsOfB, a);
    const View<float> tall = products.rows <= products.columns ? products.transposed() : products;
    const Approximation quick = withFloatProductError(nuclearNorm(tall), tall.columns);
    return isAccurate(quick) ? quick : overlapOfProducts(tall);
}

Approximation overlapOfProducts(View<const float> products)
{
    const View<const float> tall = toTall(products);
    return withFloatProductError(computeConvertedNuclearNorm<double>(tall), tall.columns);
}

Approximation computeDoubleOverlap(View<double> products, const Gaussian& a, const Gaussian& b)
{
    Approximation overlap = nuclearNorm(toTall(products));
    overlap.error += estimateCentringError(a, b);
    return overlap;
}

Approximation computeSparseOverlap(View<double> products, const Gaussian& a, const Gaussian& b,
                                   const std::function<bool(Approximation)>& isAccurate)
{
    if (std::min(products.rows, products.columns) > 128) {
        // The estimate assumes graded factors, whose errors are an eighth of the worst case. Rows are not graded.
        Approximation overlap = computeConvertedNuclearNorm<float, double>(toTall(products));
        overlap.error = 8 * overlap.error + estimateCentringError(a, b);
        overlap = withFloatProductError(overlap, std::min(products.rows, products.columns));
        if (isAccurate(overlap))
            return overlap;
    }
    return computeDoubleOverlap(products, a, b);
}

Approximation doubleOverlap(const Gaussian& a, const Gaussian& b)
{
    Matrix product = tallProduct(a, b);
    return computeDoubleOverlap(makeView(product), a, b);
}

Approximation svdOverlap(const Gaussian& a, const Gaussian& b)
{
    return {sumOfSingularValues(tallProduct(a, b)), estimateSvdOverlapError(a, b) + estimateCentringError(a, b)};
}

} // namespace taskscape
