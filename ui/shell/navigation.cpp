#include "ui/shell/navigation.h"

#include "ui/icons.h"
#include "ui/panels/widgets.h"
#include "ui/shell/pages.h"

#include <QActionGroup>
#include <QMenu>
#include <QTabBar>
#include <QToolButton>
#include <QVBoxLayout>

namespace taskscape {

QWidget* createNavigationRail(Workspace& workspace, QMenu& menu, const QList<QAction*>& footerActions)
{
    auto* rail = new QWidget;
    rail->setAccessibleName(QWidget::tr("Workspaces"));
    auto* layout = new QVBoxLayout(rail);
    layout->setContentsMargins({});
    layout->setSpacing(4);
    const auto addButton = [&](QAction* action) {
        QToolButton* button = createToolButton(action, Qt::ToolButtonTextUnderIcon);
        button->setIconSize({20, 20});
        button->setFixedSize(70, 54);
        layout->addWidget(button);
    };
    auto* group = new QActionGroup(rail);
    auto* pages = new QMenu(QWidget::tr("&Go To"), &menu);
    for (int index = 0; const WorkspaceInfo& info : getWorkspaces()) {
        QAction* action =
            group->addAction(menu.addAction(getIcon(info.iconName), info.name, Qt::CTRL | Qt::Key(Qt::Key_1 + index),
                                            &workspace, [&workspace, index] { workspace.showWorkspace(index); }));
        action->setCheckable(true);
        action->setToolTip(QString("%1 (%2)").arg(info.help, action->shortcut().toString(QKeySequence::NativeText)));
        addButton(action);
        pages->addSeparator();
        for (const PageInfo& page : info.pages)
            pages->addAction(page.name, &workspace, [&workspace, &page] { workspace.showPage(page.name); });
        ++index;
    }
    menu.addMenu(pages);
    layout->addStretch();
    for (QAction* action : footerActions)
        addButton(action);
    const auto update = [&workspace, group] { group->actions().at(workspace.getWorkspaceIndex())->setChecked(true); };
    QObject::connect(&workspace, &Workspace::pageChanged, rail, update);
    update();
    return rail;
}

QWidget* createPageTabs(Workspace& workspace)
{
    auto* tabs = new QTabBar;
    tabs->setAccessibleName(QWidget::tr("Pages"));
    tabs->setExpanding(false);
    const auto update = [&workspace, tabs] {
        const QSignalBlocker blocker(tabs);
        const QStringList names = Workspace::getPageNames(workspace.getWorkspaceIndex());
        while (tabs->count() != names.size())
            tabs->count() < names.size() ? static_cast<void>(tabs->addTab({})) : tabs->removeTab(0);
        for (int index = 0; index < tabs->count(); ++index)
            tabs->setTabText(index, QString(names[index]).replace('&', "&&"));
        tabs->setCurrentIndex(static_cast<int>(names.indexOf(workspace.getPageName())));
    };
    QObject::connect(&workspace, &Workspace::pageChanged, tabs, update);
    QObject::connect(tabs, &QTabBar::currentChanged, &workspace, [&workspace](int index) {
        workspace.showPage(Workspace::getPageNames(workspace.getWorkspaceIndex()).at(index));
    });
    update();
    return tabs;
}

} // namespace taskscape
