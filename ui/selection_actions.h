#pragma once

#include "ui/panels/tasks_panel.h"
#include "ui/state/analysis_model.h"
#include "ui/state/selection_model.h"

class QLabel;
class QLineEdit;

namespace taskscape {

class ExploreModel;

/// What the user does with the selection: find, read, copy, export, and make a task of it. It also keeps the selection
/// in step with the task list, and carries it from one result to the next.
class SelectionActions : public QObject {
    Q_OBJECT

public:
    SelectionActions(QWidget& window, SelectionModel& selection, AnalysisModel& analysis, TaskList& tasks,
                     TasksPanel& taskPanel, const ExploreModel& explorer);

    [[nodiscard]] const QList<QAction*>& actions() const { return m_actions; }
    [[nodiscard]] QLineEdit& searchField() const { return *m_search; }
    [[nodiscard]] QLabel& description() const { return *m_description; }

private:
    void addAction(const char* iconName, const QString& text, const QKeySequence& keys,
                   const std::function<void()>& act);
    void show();
    void selectTasks(const std::vector<std::string>& names);
    void makeTask();
    void updateSaveAction();
    /// The selected rows of the Data workspace if it has any, and otherwise those of the shared selection.
    [[nodiscard]] AnalysisModel::TaskMaker getSelectedTasks() const;

    SelectionModel& m_selection;
    TaskList& m_tasks;
    TasksPanel& m_taskPanel;
    const ExploreModel& m_explorer;
    QAction* m_save = nullptr;
    /// The result that the selection's indices refer to.
    ResultPtr m_result;
    QLineEdit* m_search;
    QLabel* m_description;
    QList<QAction*> m_actions;
};

} // namespace taskscape
