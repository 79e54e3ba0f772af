#include "ui/shell/sidebar.h"

#include <QBoxLayout>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

namespace taskscape {

Sidebar::Sidebar() : m_tabs(new QTabBar), m_pages(new QStackedWidget)
{
    setAccessibleName(tr("Project"));
    m_tabs->setAccessibleName(accessibleName());
    m_tabs->setUsesScrollButtons(false);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 2, 4, 4);
    layout->setSpacing(4);
    layout->addWidget(m_tabs);
    layout->addWidget(m_pages, 1);
    connect(m_tabs, &QTabBar::currentChanged, m_pages, &QStackedWidget::setCurrentIndex);
}

void Sidebar::addTab(const QString& title, QWidget* content, const QList<QAction*>& actions)
{
    auto* page = new QWidget;
    auto* buttons = new QHBoxLayout;
    for (QAction* action : actions) {
        buttons->addWidget(createToolButton(action, action == actions.front() ? Qt::ToolButtonTextBesideIcon
                                                                              : Qt::ToolButtonIconOnly));
        if (action == actions.front())
            buttons->addStretch();
    }
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addWidget(content, 1);
    layout->addLayout(buttons);
    m_pages->addWidget(page);
    m_tabs->addTab(title);
}

void Sidebar::showTab(const QWidget& content)
{
    m_tabs->setCurrentIndex(m_pages->indexOf(content.parentWidget()));
}

} // namespace taskscape
