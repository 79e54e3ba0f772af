#pragma once

#include "ui/panels/tool_panel.h"

#include <QObject>
#include <QPointer>
#include <QWidget>

#include <vector>

namespace taskscape {

class AnalysisModel;
class ExploreModel;
class ReviewModel;
class SelectionModel;
class TaskList;

/// The contents of the Data workspace. The caller owns the widgets, and deletes them before this and the models.
class SampleExplorer : public QObject {
    Q_OBJECT

public:
    SampleExplorer(TaskList& tasks, AnalysisModel& analysis, SelectionModel& selection, QObject* parent);
    ~SampleExplorer() override;

    /// The panels "columns", "rows", "embedding" and "review". They work only while they are visible.
    [[nodiscard]] std::vector<ToolPanel> createPanels();
    /// It shows and hides itself, once it has a parent.
    [[nodiscard]] QWidget* createSampleInspector();

signals:
    void mapExportRequested(bool isUmap);

private:
    void showEnlargement();

    ExploreModel* m_model;
    ReviewModel* m_review;
    QPointer<QWidget> m_rowsPanel;
    QPointer<QWidget> m_enlargement;
};

} // namespace taskscape
