#include "core/numerics/products.h"

#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"

namespace taskscape {

Matrix dotProducts(View<const double> left, View<const double> right)
{
    Matrix products = largeMatrix<double>(left.rows, right.rows);
    const PackedRows<double> packed(right);
    parallelChunks(left.rows, 96, [&](Index first, Index count) {
        multiply(left.block(first, 0, count, left.columns), packed, makeView(products.middleRows(first, count)));
    });
    return products;
}

Matrix multiplySerially(View<const double> left, View<const double> right)
{
    Matrix product(left.rows, right.rows);
    multiply(left, PackedRows<double>(right), makeView(product));
    return product;
}

Matrix squaredDistances(const Matrix& left, const Matrix& right)
{
    Matrix squared(left.rows(), right.rows());
    const Index width = left.cols();
    parallelChunks(left.rows(), 16, [&](Index first, Index count) {
        for (Index column = 0; column < right.rows(); ++column) {
            for (Index row = first; row < first + count; ++row)
                squared(row, column) = squaredDistance(left.data() + row * width, right.data() + column * width, width);
        }
    });
    return squared;
}

} // namespace taskscape
