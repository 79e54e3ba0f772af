#pragma once

#include "ui/panels/notice_bar.h"
#include "ui/state/project_model.h"

class QMenu;

namespace taskscape {

/// What the user does with the project as a whole: open, save, recover, and settle a source that has moved.
class ProjectActions : public QObject {
    Q_OBJECT

public:
    ProjectActions(QWidget& window, ProjectModel& project, const AnalysisModel& analysis, TaskList& tasks,
                   NoticeBar& errors, NoticeBar& offers);

    void addTo(QMenu& menu);
    void askToOpen();
    [[nodiscard]] bool hasUnsavedWork() const { return m_project.isModified() && m_tasks.rowCount() > 0; }
    /// Calls `proceed` at once if nothing is unsaved, and otherwise once the user has saved or discarded it.
    void confirmDiscard(const std::function<void()>& proceed);
    /// Offers the newest unsaved work of an earlier window, if there is any.
    void offerRecovery();

    /// Newest first.
    [[nodiscard]] static QStringList recentProjects();

private:
    void save(bool asksForPath, const std::function<void()>& onSaved = {});
    void fillRecent(QMenu& menu);
    void settleSource(const SourceError& error, const Project& project, const std::filesystem::path& path);

    QWidget& m_window;
    ProjectModel& m_project;
    TaskList& m_tasks;
    NoticeBar& m_errors;
    NoticeBar& m_offers;
    /// Of the save that is under way.
    std::function<void()> m_onSaved;
};

} // namespace taskscape
