#pragma once

#include "ui/panels/workspace.h"

namespace taskscape {

/// The actions that lead from a selection to its explanation or its samples. A double-click takes the first that
/// applies.
[[nodiscard]] QList<QAction*> createDrillDownActions(Workspace& workspace, AnalysisModel& analysis,
                                                     SelectionModel& selection);

} // namespace taskscape
