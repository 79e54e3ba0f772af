#include "ui/figures/button_row.h"

#include "ui/icons.h"

#include <QBoxLayout>
#include <QMenu>
#include <QToolButton>

namespace taskscape {

QLayout* createButtonRow(const QString& addText, QMenu* addMenu, const QList<QAction*>& actions)
{
    auto* addButton = new QToolButton;
    addButton->setIcon(getIcon("plus-lg"));
    addButton->setText(addText);
    addButton->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    addButton->setAutoRaise(true);
    addButton->setPopupMode(QToolButton::InstantPopup);
    addButton->setMenu(addMenu);
    auto* row = new QHBoxLayout;
    row->setSpacing(0);
    row->addWidget(addButton);
    row->addStretch();
    for (QAction* action : actions) {
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        button->setAutoRaise(true);
        row->addWidget(button);
    }
    return row;
}

} // namespace taskscape
