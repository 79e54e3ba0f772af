#pragma once

#include "ui/panels/workspace.h"

namespace taskscape {

/// A button for each workspace. Adds their actions, and those of their pages, to `menu`.
[[nodiscard]] QWidget* createNavigationRail(Workspace& workspace, QMenu& menu, const QList<QAction*>& footerActions);

/// A tab for each page of the current workspace.
[[nodiscard]] QWidget* createPageTabs(Workspace& workspace);

} // namespace taskscape
