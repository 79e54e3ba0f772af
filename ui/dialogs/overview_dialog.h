#pragma once

#include "core/analysis/options.h"
#include "ui/state/task_list.h"

class QWidget;

namespace taskscape {

/// The tasks' shapes, ranges and thumbnails side by side, with the space that they meet in and the memory of a run.
void showOverview(QWidget* parent, const TaskList& tasks, const Options& options);

} // namespace taskscape
