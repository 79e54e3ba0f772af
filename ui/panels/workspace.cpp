#include "ui/panels/workspace.h"

#include "core/queries/registry.h"
#include "ui/shell/pages.h"
#include "ui/state/user_settings.h"

#include <QApplication>
#include <QInputDialog>
#include <QMenu>

namespace taskscape {
namespace {

QVariantMap readSavedLayouts()
{
    return UserSettings().value("layouts").toMap();
}

/// Null for a saved layout.
const PageInfo* findPage(const QString& name)
{
    for (const WorkspaceInfo& workspace : getWorkspaces()) {
        for (const PageInfo& page : workspace.pages) {
            if (name == page.name)
                return &page;
        }
    }
    return nullptr;
}

} // namespace

Workspace::Workspace(AnalysisModel& analysis, SelectionModel& selection, const std::vector<ToolPanel>& toolPanels)
    : m_pageName(overviewPage)
{
    setWindowFlags(Qt::Widget);
    setDockOptions(AllowNestedDocks | AllowTabbedDocks);
    setContextMenuPolicy(Qt::NoContextMenu);
    for (const ViewInfo& info : allViews()) {
        ViewPanel* panel = m_views.emplace_back(new ViewPanel(info, analysis, selection));
        PanelDock* dock = addPanel({info.key, QString::fromStdString(info.title), QString::fromStdString(info.help),
                                    panel, panel->getControls()});
        connect(&panel->figureWidget(), &FigureWidget::backgroundDoubleClicked, dock, &PanelDock::maximiseToggled);
    }
    for (const ToolPanel& panel : toolPanels)
        addPanel(panel);
}

PanelDock* Workspace::addPanel(const ToolPanel& panel)
{
    PanelDock* dock = m_docks.emplace_back(new PanelDock(panel));
    addDockWidget(Qt::LeftDockWidgetArea, dock);
    dock->hide();
    connect(dock, &PanelDock::maximiseToggled, this, [this, dock] { toggleMaximised(*dock); });
    return dock;
}

ViewPanel& Workspace::view(std::string_view key) const
{
    return *m_views[&findView(key) - allViews().data()];
}

PanelDock& Workspace::getDock(std::string_view key) const
{
    return *m_docks.at(std::ranges::find(m_docks, QString::fromUtf8(key), &QObject::objectName) - m_docks.begin());
}

ViewPanel& Workspace::current() const
{
    return **std::ranges::max_element(m_views, {}, [this](const ViewPanel* each) {
        return std::pair(each->isVisible(), getDock(each->info().key).isAncestorOf(QApplication::focusWidget()));
    });
}

QStringList Workspace::getPageNames(int workspace)
{
    QStringList names;
    for (const PageInfo& page : getWorkspaces().at(workspace).pages)
        names << page.name;
    for (const QString& name : names.contains(overviewPage) ? readSavedLayouts().keys() : QStringList()) {
        if (!findPage(name))
            names << name;
    }
    return names;
}

int Workspace::getWorkspaceIndex() const
{
    const QString name = findPage(m_pageName) ? m_pageName : overviewPage;
    const auto hasPage = [&](const WorkspaceInfo& workspace) {
        return std::ranges::any_of(workspace.pages, [&](const PageInfo& page) { return name == page.name; });
    };
    return static_cast<int>(std::ranges::find_if(getWorkspaces(), hasPage) - getWorkspaces().begin());
}

void Workspace::showPage(const QString& name)
{
    m_pageName = name;
    m_lastPageNames[getWorkspaceIndex()] = name;
    // The bar above the panels changes first, so that they share out their final size.
    emit pageChanged();
    arrangePage();
}

void Workspace::showWorkspace(int workspace)
{
    showPage(m_lastPageNames.contains(workspace) ? m_lastPageNames.at(workspace) : getPageNames(workspace).front());
}

void Workspace::toggleMaximised(PanelDock& dock)
{
    const bool maximises = m_unmaximisedState.isEmpty();
    if (maximises)
        m_unmaximisedState = saveState();
    else
        restoreState(std::exchange(m_unmaximisedState, {}));
    for (PanelDock* each : m_docks) {
        each->setMaximised(maximises);
        if (maximises && each != &dock)
            each->hide();
    }
}

void Workspace::arrangePage()
{
    m_unmaximisedState.clear();
    for (PanelDock* dock : m_docks) {
        dock->setMaximised(false);
        dock->hide();
    }
    const PageInfo* page = findPage(m_pageName);
    if (restoreState(readSavedLayouts().value(m_pageName).toByteArray()) || !page)
        return;
    for (PanelDock* dock : m_docks) {
        dock->setFloating(false);
        addDockWidget(Qt::RightDockWidgetArea, dock);
    }
    for (const PageInfo::Column& column : page->columns)
        addDockWidget(Qt::LeftDockWidgetArea, &getDock(column.panels.front().first), Qt::Horizontal);
    QList<QDockWidget*> docks;
    QList<int> widths;
    QList<int> heights;
    for (const PageInfo::Column& column : page->columns) {
        for (const auto& [key, percentage] : column.panels) {
            if (key != column.panels.front().first)
                splitDockWidget(docks.back(), &getDock(key), Qt::Vertical);
            docks.emplace_back(&getDock(key))->show();
            widths << column.width * width() / 100;
            heights << percentage * height() / 100;
        }
    }
    resizeDocks(docks, widths, Qt::Horizontal);
    resizeDocks(docks, heights, Qt::Vertical);
}

void Workspace::showEvent(QShowEvent* /*event*/)
{
    // Only now has it a size to share out.
    if (!std::exchange(m_wasShown, true))
        arrangePage();
}

void Workspace::addActionsTo(QMenu& menu)
{
    menu.addAction(tr("&Maximise or Restore the Panel"), Qt::CTRL | Qt::Key_M, this, [this] {
        toggleMaximised(**std::ranges::max_element(m_docks, {}, [](const PanelDock* dock) {
            return std::pair(dock->isVisible(), dock->isAncestorOf(QApplication::focusWidget()));
        }));
    });
    QMenu* panels = menu.addMenu(tr("&Panels"));
    panels->setToolTipsVisible(true);
    for (const PanelDock* dock : m_docks)
        panels->addAction(dock->toggleViewAction());
    menu.addAction(tr("&Save This Layout…"), this, &Workspace::askToSaveLayout);
    QAction* remove = menu.addAction(tr("Delete This Layout"), this, [this] {
        QVariantMap layouts = readSavedLayouts();
        layouts.remove(m_pageName);
        UserSettings().setValue("layouts", layouts);
        showPage(findPage(m_pageName) ? m_pageName : overviewPage);
    });
    const auto updateRemove = [this, remove] { remove->setEnabled(readSavedLayouts().contains(m_pageName)); };
    connect(this, &Workspace::pageChanged, this, updateRemove);
    updateRemove();
}

void Workspace::saveLayout(const QString& name)
{
    QVariantMap layouts = readSavedLayouts();
    layouts[name] = saveState();
    UserSettings().setValue("layouts", layouts);
    showPage(name);
}

void Workspace::askToSaveLayout()
{
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Save This Layout"));
    dialog->setLabelText(tr("Name"));
    connect(dialog, &QInputDialog::textValueSelected, this,
            [this](const QString& name) { saveLayout(name.trimmed().isEmpty() ? tr("Mine") : name.trimmed()); });
    dialog->open();
}

} // namespace taskscape
