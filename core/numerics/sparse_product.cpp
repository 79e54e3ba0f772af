#include "core/numerics/sparse_product.h"

#include "core/data/sparse_rows.h"
#include "core/kernels/rows.h"

#include <algorithm>

namespace taskscape {
namespace {

void addSparseRow(SparseRow row, double weight, double* __restrict sums)
{
#pragma GCC unroll 4
    for (std::size_t entry = 0; entry < row.indices.size(); ++entry)
        sums[row.indices[entry]] += weight * row.values[entry];
}

} // namespace

PackedSparseRows::PackedSparseRows(const SparseMatrix& rows)
    : m_byColumn{.columns = rows.rows}, m_denseIndices(rows.columns, -1)
{
    // A scattered multiply-add takes about 16 times as long as one of the dense kernel, and both operands are sparse.
    const Index minDenseEntryCount = std::max<Index>(16, rows.rows / 4);
    const SparseMatrix transposed = computeTranspose(rows);
    Indices denseColumns;
    for (std::int32_t column = 0; column < rows.columns; ++column) {
        const SparseRow entries = transposed.getRow(column);
        const bool isDense = std::ssize(entries.indices) >= minDenseEntryCount;
        appendRow(m_byColumn, isDense ? SparseRow() : entries);
        if (isDense) {
            m_denseIndices[column] = static_cast<std::int32_t>(m_denseColumnCount++);
            denseColumns.push_back(column);
        }
    }
    if (!denseColumns.empty())
        m_dense.assign(makeView(Features{selectSparseRows(transposed, denseColumns)}.values()).transposed());
}

void PackedSparseRows::multiply(const SparseMatrix& left, std::span<const std::int32_t> leftRows,
                                View<double> out) const
{
    // Few enough rows that the dense products are still in the cache when the sparse ones are added.
    constexpr Index batchRowCount = 12;
    Matrix dense(batchRowCount, m_denseColumnCount);
    for (Index first = 0; first < out.rows; first += batchRowCount) {
        const View<double> batch = out.block(first, 0, std::min(batchRowCount, out.rows - first), out.columns);
        dense.setZero();
        for (Index row = 0; row < batch.rows; ++row) {
            const auto [indices, values] = left.getRow(leftRows[first + row]);
            for (std::size_t entry = 0; entry < indices.size(); ++entry) {
                if (const Index index = m_denseIndices[indices[entry]]; index >= 0)
                    dense(row, index) = values[entry];
            }
            if (m_denseColumnCount == 0)
                std::fill_n(batch.at(row, 0), batch.columns, 0.0);
        }
        if (m_denseColumnCount > 0)
            taskscape::multiply(makeView(dense.topRows(batch.rows)), m_dense, batch);
        for (Index row = 0; row < batch.rows; ++row) {
            const auto [indices, values] = left.getRow(leftRows[first + row]);
            for (std::size_t entry = 0; entry < indices.size(); ++entry)
                addSparseRow(m_byColumn.getRow(indices[entry]), values[entry], batch.at(row, 0));
        }
    }
}

void multiplySparseByDense(const SparseMatrix& left, Index firstRow, View<const double> right, View<double> out)
{
    for (Index row = 0; row < out.rows; ++row) {
        std::fill_n(out.at(row, 0), out.columns, 0.0);
        const auto [indices, values] = left.getRow(firstRow + row);
        for (std::size_t entry = 0; entry < indices.size(); ++entry)
            addScaled(right.at(indices[entry], 0), values[entry], out.at(row, 0), out.columns);
    }
}

} // namespace taskscape
