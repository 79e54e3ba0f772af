#pragma once

#include "ui/state/task_list.h"

class QWidget;

namespace taskscape {

/// Lists the papers' datasets, and adds the chosen ones as tasks once they are downloaded.
void showCatalogue(QWidget* parent, TaskList& tasks);

} // namespace taskscape
