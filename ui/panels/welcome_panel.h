#pragma once

#include "ui/state/project_model.h"

class QAction;

namespace taskscape {

/// What an empty window shows: the ways to start, the examples, and the recent projects.
[[nodiscard]] QWidget* createWelcomePanel(QAction& addFiles, QAction& addDirectories, TaskList& tasks,
                                          AnalysisModel& analysis, ProjectModel& project);

} // namespace taskscape
