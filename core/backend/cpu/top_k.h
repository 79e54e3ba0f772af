#pragma once

#include "core/backend/lowest_arcs.h"

namespace taskscape {

/// `ApproximateCostMatrix::selectTopK` for one row. `costs` and `prices` are padded to a multiple of `scanPadding`, the
/// prices with infinity. The table's capacity is such a multiple, or `columnCount`.
void selectRowTopK(Index row, const float* costs, const float* prices, Index columnCount, TopKTable& table);

/// The same for a row that arrives in stripes. It extrapolates the final threshold from the columns so far, so its list
/// is shorter than it could be unless the order of the columns is unrelated to their costs.
class StreamingTopK {
public:
    void reset(Index capacity, Index columnCount, Index stripeWidth);
    /// `prices` is padded, and starts at column 0.
    void addStripe(Index firstColumn, std::span<const float> costs, const float* prices);
    /// If so, all rows would list the same first few of the tied columns; `selectRowTopK` spreads them.
    [[nodiscard]] bool hasManyTies() const { return m_hasManyTies; }
    void writeRow(Index row, TopKTable& table) const { m_lowest.writeRow(row, table); }

private:
    LowestArcs<float> m_lowest;
    Index m_capacity = 0;
    Index m_columnCount = 0;
    /// The size above which the threshold is reconsidered.
    Index m_maxSize = 0;
    bool m_hasManyTies = false;
};

} // namespace taskscape
