#pragma once

#include "ui/state/project_model.h"

#include <QUndoStack>

namespace taskscape {

/// Undo and redo for the tasks, the options and the figures. A step shares the datasets, so it costs little.
class History : public QObject {
    Q_OBJECT

public:
    History(TaskList& tasks, AnalysisModel& analysis, ProjectModel& project, QObject* parent = nullptr);

    /// Undo, then redo.
    [[nodiscard]] const QList<QAction*>& actions() const { return m_actions; }

private:
    struct State {
        TaskList::Entries entries;
        Options options;
        std::vector<FigureSpec> figures;
    };
    class Step;
    void record();
    /// Without `restoresInputs`, the tasks and the options are left alone, so that their views keep their state.
    void restore(const State& state, bool restoresInputs);

    TaskList& m_tasks;
    AnalysisModel& m_analysis;
    ProjectModel& m_project;
    State m_now;
    /// Whether the tasks or the options have been edited since the last step.
    bool m_haveInputsChanged = false;
    /// What one gesture changes, it changes before this fires, and so it is one step.
    QTimer m_pending;
    QUndoStack m_stack;
    QList<QAction*> m_actions;
};

} // namespace taskscape
