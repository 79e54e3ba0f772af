#pragma once

#include "core/queries/shift/row_scores.h"

namespace taskscape {

/// The fraction of the significance level that each of label shift and class-conditional shift takes.
inline constexpr double classLevelFraction = 0.25;

/// Whether both tasks have labels of their own, and more than one class between them.
[[nodiscard]] bool hasComparableLabels(const Result& result, TaskPair pair);

/// Sets `classes`, which are matched by name, `proportionsP` and `contentP`.
void testClasses(ShiftResult& shift, const Result& result, const PooledSample& sample, const RowScores& scores,
                 const Progress& progress);

/// Sets `outliers`, within each class if `shift` has classes.
void findWorstRows(ShiftResult& shift, const Result& result, const PooledSample& sample, const RowScores& scores,
                   const Progress& progress);

} // namespace taskscape
