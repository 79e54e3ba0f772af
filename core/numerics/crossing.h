#pragma once

#include "core/base/matrix.h"

namespace taskscape {

/// The row of `table` at which `column` first reaches `threshold`, interpolated linearly between two rows. It is the
/// first row if that reaches it, and the last if none does.
[[nodiscard]] inline RowVector interpolateCrossing(const Matrix& table, Index column, double threshold)
{
    for (Index row = 0; row < table.rows(); ++row) {
        if (table(row, column) < threshold)
            continue;
        if (row == 0)
            return table.row(0);
        const double fraction = (threshold - table(row - 1, column)) / (table(row, column) - table(row - 1, column));
        return (1 - fraction) * table.row(row - 1) + fraction * table.row(row);
    }
    return table.bottomRows(1);
}

} // namespace taskscape
