#pragma once

#include "ui/state/task_list.h"

#include <QListView>

namespace taskscape {

/// The list of tasks, with their sizes and thumbnails, and what can be done to each.
class TasksPanel : public QListView {
    Q_OBJECT

public:
    explicit TasksPanel(TaskList& tasks, QWidget* parent = nullptr);

    [[nodiscard]] QAction* removeAction() const { return m_remove; }
    /// It applies to the selected tasks, or to the only task.
    [[nodiscard]] QAction* getSaveAction() const { return m_save; }
    /// Marks these tasks, without signalling `picked`.
    void showSelected(const std::vector<std::string>& names);

signals:
    void picked(const std::vector<std::string>& names);
    void saveRequested(const std::vector<taskscape::LoadedTask>& tasks);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void updateActions();
    void removeSelected();
    [[nodiscard]] std::vector<LoadedTask> selectedTasks() const;
    /// An action on the one selected task.
    QAction* addTaskAction(const QString& text, const std::function<void(const LoadedTask&, bool on)>& act);
    void addOrientationAction(const QString& text, bool Orientation::* member);

    TaskList& m_tasks;
    /// Each with what shows its state, given the one selected task or null.
    std::vector<std::function<void(const TaskList::Entry*)>> m_followers;
    QAction* m_remove = nullptr;
    QAction* m_save = nullptr;
    /// Whether the list is taking its selection from the views, or giving it to them.
    bool m_isFollowing = false;
    bool m_isLeading = false;
};

} // namespace taskscape
