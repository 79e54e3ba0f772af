#include "ui/state/history.h"

#include <QAction>

namespace taskscape {

class History::Step final : public QUndoCommand {
public:
    Step(History& history, State before, State after, bool changesInputs)
        : m_history(history), m_before(std::move(before)), m_after(std::move(after)), m_changesInputs(changesInputs)
    {
    }

    void undo() override { m_history.restore(m_before, m_changesInputs); }
    void redo() override
    {
        // The stack redoes a step as it takes it.
        if (!std::exchange(m_isNew, false))
            m_history.restore(m_after, m_changesInputs);
    }

private:
    History& m_history;
    State m_before;
    State m_after;
    bool m_changesInputs;
    bool m_isNew = true;
};

History::History(TaskList& tasks, AnalysisModel& analysis, ProjectModel& project, QObject* parent)
    : QObject(parent), m_tasks(tasks), m_analysis(analysis), m_project(project),
      m_now{tasks.entries(), analysis.options(), project.figures()},
      m_actions{m_stack.createUndoAction(this), m_stack.createRedoAction(this)}
{
    m_stack.setUndoLimit(200);
    m_actions[0]->setShortcuts(QKeySequence::Undo);
    m_actions[1]->setShortcuts(QKeySequence::Redo);
    m_pending.setSingleShot(true);
    connect(&m_pending, &QTimer::timeout, this, &History::record);
    const auto scheduleInputStep = [this] {
        m_haveInputsChanged = true;
        m_pending.start();
    };
    connect(&tasks, &TaskList::edited, this, scheduleInputStep);
    connect(&analysis, &AnalysisModel::optionsChanged, this, scheduleInputStep);
    connect(&project, &ProjectModel::figuresChanged, &m_pending, qOverload<>(&QTimer::start));
    connect(&project, &ProjectModel::opened, this, [this] {
        m_pending.stop();
        record();
        m_stack.clear();
    });
}

void History::record()
{
    const State before = std::exchange(m_now, {m_tasks.entries(), m_analysis.options(), m_project.figures()});
    m_stack.push(new Step(*this, before, m_now, std::exchange(m_haveInputsChanged, false)));
}

void History::restore(const State& state, bool restoresInputs)
{
    m_now = state;
    if (restoresInputs) {
        m_analysis.setOptions(state.options);
        m_tasks.setEntries(state.entries);
    }
    m_project.setFigures(state.figures);
    m_haveInputsChanged = false;
    m_pending.stop();
}

} // namespace taskscape
