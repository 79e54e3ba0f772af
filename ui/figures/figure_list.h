#pragma once

#include <QWidget>

class QLabel;
class QListWidget;

namespace taskscape {

class ProjectModel;
class Publisher;

/// The project's figures, for a sidebar, with buttons and a context menu that add, edit, duplicate, export and delete.
class FigureList : public QWidget {
    Q_OBJECT

public:
    FigureList(ProjectModel& project, Publisher& publisher, QWidget* parent = nullptr);

private:
    /// The action is enabled while a figure is selected, and is passed that figure's file name.
    QAction* addFigureAction(const QString& iconName, const QString& text, std::function<void(const std::string&)> act);
    void showFigures();
    void updateActions();

    ProjectModel& m_project;
    QListWidget* m_list;
    QLabel* m_placeholder;
    QList<QAction*> m_figureActions;
};

} // namespace taskscape
