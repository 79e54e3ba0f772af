#pragma once

#include "core/data/sparse_matrix.h"
#include "core/kernels/product.h"

namespace taskscape {

/// The right operand of products of sparse rows, in double. It is indexed by column, so a product takes one step for
/// each pair of entries in a common column. The columns in which many rows have entries go to the dense kernel.
class PackedSparseRows {
public:
    PackedSparseRows() = default;
    explicit PackedSparseRows(const SparseMatrix& rows);

    [[nodiscard]] Index rowCount() const { return m_byColumn.columns; }
    /// out = left(leftRows, all) * rows', on the calling thread. `out` needs a column stride of 1.
    void multiply(const SparseMatrix& left, std::span<const std::int32_t> leftRows, View<double> out) const;

private:
    /// The transpose, without the entries of the dense columns.
    SparseMatrix m_byColumn;
    /// Each column's index among the dense ones, or -1.
    Indices m_denseIndices;
    Index m_denseColumnCount = 0;
    PackedRows<double> m_dense;
};

/// out = left(firstRow + i, all) * right for each row i of `out`, on the calling thread. Both views need a column
/// stride of 1.
void multiplySparseByDense(const SparseMatrix& left, Index firstRow, View<const double> right, View<double> out);

} // namespace taskscape
