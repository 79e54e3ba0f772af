#pragma once

#include "ui/panels/widgets.h"

class QStackedWidget;
class QTabBar;

namespace taskscape {

/// The project's parts beside the workspace, one tab for each.
class Sidebar : public Card {
    Q_OBJECT

public:
    Sidebar();

    /// `actions` become buttons under `content`; the first shows its text.
    void addTab(const QString& title, QWidget* content, const QList<QAction*>& actions = {});
    void showTab(const QWidget& content);

private:
    QTabBar* m_tabs;
    QStackedWidget* m_pages;
};

} // namespace taskscape
