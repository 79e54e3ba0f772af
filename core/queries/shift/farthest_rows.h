#pragma once

#include "core/queries/shift/row_scores.h"

namespace taskscape {

/// A pooled row, and the nearest other row of some set.
struct NearestRow {
    std::int32_t row = 0;
    std::int32_t nearest = 0;
    double distance = HUGE_VAL;
};

/// The `count` of `rows` whose nearest row in `reference` is farthest, in descending order, without those at distance
/// 0. It takes nearly linear time if `reference` is in random order.
[[nodiscard]] std::vector<NearestRow> findFarthestRows(const RowScores& scores, const Indices& rows,
                                                       const Indices& reference, Index count, const Progress& progress);

/// The median distance from one of the first few `rows` to the nearest other one of all. It is 0 for a single row.
[[nodiscard]] double estimateMedianSpacing(const RowScores& scores, const Indices& rows, const Progress& progress);

} // namespace taskscape
