#pragma once

#include <QList>

class QAction;
class QLayout;
class QMenu;

namespace taskscape {

/// The buttons of an editable list: on the left one that opens `addMenu`, and on the right one for each action.
[[nodiscard]] QLayout* createButtonRow(const QString& addText, QMenu* addMenu, const QList<QAction*>& actions);

} // namespace taskscape
