#pragma once

#include "core/explore/field_summary.h"

#include <QPalette>
#include <QRect>

class QPainter;

namespace taskscape {

/// Overlays the distribution of each task. With `onlyTask`, the others are muted.
void drawHistogram(QPainter& painter, const QRect& bounds, const FieldSummary& summary, std::optional<Index> onlyTask,
                   const QPalette& palette);

[[nodiscard]] std::optional<Index> findHistogramBin(const QRect& bounds, const FieldSummary& summary, int x);

/// The bin's values and the tasks that have the largest fractions in it, as rich text.
[[nodiscard]] QString describeBin(const SampleTable& table, const FieldSummary& summary, Index bin);

} // namespace taskscape
