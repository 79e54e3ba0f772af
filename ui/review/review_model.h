#pragma once

#include "core/explore/task_audit.h"
#include "ui/state/analysis_model.h"

#include <QTimer>

namespace taskscape {

/// An audit, and the user's decisions on its flagged rows. Removals and new labels are steps of the task, so they are
/// read from the task list, and undo needs nothing here.
class ReviewModel : public QObject {
    Q_OBJECT

public:
    enum class Decision { Pending, Kept, Removed, Relabelled };

    ReviewModel(TaskList& tasks, AnalysisModel& analysis, QObject* parent);

    [[nodiscard]] TaskList& getTaskList() const { return m_tasks; }
    [[nodiscard]] AnalysisModel& getAnalysis() const { return m_analysis; }
    [[nodiscard]] JobRunner& getJobs() { return m_jobs; }

    /// By rows of the task list.
    void startAudit(int task, std::optional<int> reference);
    /// Null until an audit ends.
    [[nodiscard]] const TaskAuditPtr& getAudit() const { return m_audit; }
    /// The audited task as it is now. Null if it has since been removed, renamed or read in another way.
    [[nodiscard]] const LoadedTask* findTask() const;

    // These take rows of the audited file, and require `findTask`.
    [[nodiscard]] Decision getDecision(std::int32_t fileRow) const;
    void keepRow(std::int32_t fileRow);
    /// Each is one undoable edit. Throws InputError if no row would be left.
    void removeRows(const Indices& fileRows);
    void relabelRows(const std::map<std::string, Indices>& fileRowsByClass);

    /// The squared OTDD between the task and its reference, before the edits and now; `missing` where none is known.
    [[nodiscard]] double getInitialDistance() const { return m_initialDistance; }
    [[nodiscard]] double getCurrentDistance() const;

signals:
    void auditChanged();
    /// Also when the distance changes.
    void decisionsChanged();

private:
    void applySteps(const std::vector<TaskStep>& steps);
    void followTaskEdit();
    void recordInitialDistance();

    TaskList& m_tasks;
    AnalysisModel& m_analysis;
    TaskAuditPtr m_audit;
    std::set<std::int32_t> m_keptRows;
    double m_initialDistance = missing;
    /// The audited task's dataset at the last edit.
    DatasetPtr m_editedDataset;
    /// Runs the comparison again once the edits pause.
    QTimer m_runTimer;
    JobRunner m_jobs{this};
};

} // namespace taskscape
