#pragma once

class QMenu;
class QWidget;

namespace taskscape {

/// Adds the manual, the definitions of the methods, and the release's details.
void addHelpActions(QMenu& menu, QWidget& window);

} // namespace taskscape
