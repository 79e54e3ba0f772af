#pragma once

#include "ui/explore/sample_explorer.h"
#include "ui/panels/notice_bar.h"
#include "ui/panels/options_panel.h"
#include "ui/panels/tasks_panel.h"
#include "ui/panels/workspace.h"
#include "ui/project_actions.h"
#include "ui/publisher.h"
#include "ui/selection_actions.h"
#include "ui/shell/sidebar.h"
#include "ui/state/history.h"

#include <QMainWindow>

class QLabel;
class QProgressBar;
class QStackedWidget;

namespace taskscape {

/// Wires the models to the panels.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;

    [[nodiscard]] TaskList& tasks() { return m_tasks; }
    [[nodiscard]] AnalysisModel& analysis() { return m_analysis; }
    [[nodiscard]] ProjectModel& project() { return m_project; }
    [[nodiscard]] ProjectActions& projectActions() { return *m_projectActions; }
    [[nodiscard]] SelectionModel& selection() { return m_selection; }
    [[nodiscard]] History& history() { return m_history; }
    [[nodiscard]] Workspace& workspace() const { return *m_workspace; }
    [[nodiscard]] Publisher& publisher() const { return *m_publisher; }
    [[nodiscard]] const NoticeBar& errors() const { return *m_errors; }

    /// Whether every worker had ended by the deadline. Closing the window has asked them all to.
    [[nodiscard]] bool waitForWorkers(QDeadlineTimer deadline) const;

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void addFileMenu();
    void addEditMenu();
    void addRunMenu();
    void addLibraryMenu();
    /// With the View menu, whose actions it shares.
    void createLayout();
    [[nodiscard]] QWidget* createTopBar();
    void showCommandPalette();
    /// The action is enabled only while the condition holds.
    QAction* enableIf(QAction* action, std::function<bool()> condition);
    void updateState();

    TaskList m_tasks{this};
    AnalysisModel m_analysis{m_tasks, this};
    ProjectModel m_project{m_tasks, m_analysis, this};
    SelectionModel m_selection{this};
    History m_history{m_tasks, m_analysis, m_project, this};

    OptionFields m_optionFields{m_analysis, this};
    SampleExplorer m_explorer{m_tasks, m_analysis, m_selection, this};

    Sidebar* m_sidebar;
    TasksPanel* m_taskPanel;
    OptionsPanel* m_options;
    Workspace* m_workspace;
    NoticeBar* m_errors;
    NoticeBar* m_notes;
    ProjectActions* m_projectActions;
    SelectionActions* m_selectionActions;
    Publisher* m_publisher;
    QStackedWidget* m_pages;
    QList<QAction*> m_selectionMenuActions;
    QAction* m_showSidebar = nullptr;
    QLabel* m_state;
    QProgressBar* m_progress;
    QAction* m_add = nullptr;
    QAction* m_addDirectories = nullptr;
    QAction* m_run = nullptr;
    QAction* m_cancel = nullptr;
    std::vector<std::pair<QAction*, std::function<bool()>>> m_conditions;
    bool m_closesWhenSaved = false;
    /// Whether the user has saved or discarded the project in order to close the window.
    bool m_isCloseConfirmed = false;
};

} // namespace taskscape
