#pragma once

#include "ui/panels/option_fields.h"
#include "ui/panels/workspace.h"

namespace taskscape {

/// The controls above a page's panels, for the pages that have some. `run` starts a run.
[[nodiscard]] QWidget* createPageBars(Workspace& workspace, OptionFields& fields, AnalysisModel& analysis,
                                      TaskList& tasks, QAction& run);

} // namespace taskscape
