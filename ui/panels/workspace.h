#pragma once

#include "ui/panels/view_panel.h"
#include "ui/shell/panel_dock.h"

#include <QMainWindow>

namespace taskscape {

/// Every panel in a dock of its own, arranged as one page at a time: a built-in page, or a layout that the user saved.
class Workspace : public QMainWindow {
    Q_OBJECT

public:
    Workspace(AnalysisModel& analysis, SelectionModel& selection, const std::vector<ToolPanel>& toolPanels);

    [[nodiscard]] const std::vector<ViewPanel*>& views() const { return m_views; }
    [[nodiscard]] ViewPanel& view(std::string_view key) const;
    /// The one with the focus, or else the first that is visible.
    [[nodiscard]] ViewPanel& current() const;
    [[nodiscard]] PanelDock& getDock(std::string_view key) const;

    [[nodiscard]] const QString& getPageName() const { return m_pageName; }
    /// Those of the workspace with this index. Saved layouts are pages of Compare.
    [[nodiscard]] static QStringList getPageNames(int workspace);
    [[nodiscard]] int getWorkspaceIndex() const;
    void showPage(const QString& name);
    /// At the page that it last showed.
    void showWorkspace(int workspace);
    /// Hides all other panels, or shows them again.
    void toggleMaximised(PanelDock& dock);

    void addActionsTo(QMenu& menu);
    /// Replaces a saved one of that name.
    void saveLayout(const QString& name);

signals:
    void pageChanged();

protected:
    void showEvent(QShowEvent* event) override;

private:
    PanelDock* addPanel(const ToolPanel& panel);
    void arrangePage();
    void askToSaveLayout();

    std::vector<ViewPanel*> m_views;
    std::vector<PanelDock*> m_docks;
    QString m_pageName;
    std::map<int, QString> m_lastPageNames;
    /// The arrangement before a panel was maximised; empty if none is.
    QByteArray m_unmaximisedState;
    bool m_wasShown = false;
};

} // namespace taskscape
