#pragma once

#include "core/base/matrix.h"

#include <span>

namespace taskscape {

struct SparseRow {
    std::span<const std::int32_t> indices;
    std::span<const double> values;
};

/// Compressed rows: row r has the entries from starts[r] to starts[r + 1]. In `Features`, and for the functions of
/// sparse_rows.h, each row's column indices are strictly ascending and no value is 0.
struct SparseMatrix {
    Index rows = 0;
    Index columns = 0;
    std::vector<Index> starts{0};
    Indices indices = {};
    std::vector<double> values = {};
    /// The element size of the dense form, whose type holds every value exactly: 1, 4 or 8.
    std::size_t valueBytes = sizeof(double);

    [[nodiscard]] SparseRow getRow(Index row) const
    {
        const auto count = static_cast<std::size_t>(starts[row + 1] - starts[row]);
        return {{indices.data() + starts[row], count}, {values.data() + starts[row], count}};
    }
};

} // namespace taskscape
