#pragma once

#include "core/figure/figure.h"
#include "core/queries/table_values.h"

namespace taskscape {

/// The two tasks' distributions of one column, in its original unit and under the tasks' sample weights: overlaid
/// outlines for a numeric column, and paired bars for a categorical one. `values` are those of `pair`.
[[nodiscard]] Panel makeHistogramPanel(const Result& result, TaskPair pair, const TableValues& values, Index column);

} // namespace taskscape
