#pragma once

#include "ui/figures/figure_builder.h"
#include "ui/state/project_model.h"

#include <QDialog>

class QComboBox;
class QHBoxLayout;
class QLabel;
class QLineEdit;
class QPushButton;
class QTabWidget;

namespace taskscape {

class FigureForm;
class FigurePreview;
class PanelList;

/// A window that edits one of the project's figures, with a live preview. Every valid edit goes into the project, so
/// there is nothing to confirm. It closes if the figure is deleted, and deletes itself when it closes.
class FigureEditor : public QDialog {
    Q_OBJECT

public:
    /// The project must have a figure named `file`. `listShownViews` gives the views that the window has drawn.
    FigureEditor(QWidget* parent, ProjectModel& project, const AnalysisModel& analysis, const std::string& file,
                 const std::function<std::vector<ShownView>()>& listShownViews);
    ~FigureEditor() override;

    [[nodiscard]] const FigureSpec& getSpec() const { return m_spec; }
    /// Gives the editor buttons and shortcuts for these: undo, then redo.
    void addUndoActions(const QList<QAction*>& actions);
    void done(int result) override;

signals:
    /// `views` are those that are already built.
    void exportRequested(const taskscape::FigureSpec& spec, const std::vector<taskscape::ShownView>& views);

private:
    [[nodiscard]] QWidget* createSidePanel();
    void connectFields();

    /// Takes `spec` and previews it, or shows why it is invalid. It is stored by `commit`, or after a pause in typing.
    void applyEdit(FigureSpec spec);
    void commit();
    void followProject();
    /// Replaces each entry for a whole view by one for each of its panels.
    void expandViews();

    /// Null unless the entry with this index is built and has a plot.
    [[nodiscard]] const Panel* findPanel(std::size_t index);
    void showSpec();
    void showPreview(const PagePreview& preview);
    void showMessage(const QString& text);
    void requestPreview();

    ProjectModel& m_project;
    std::function<std::vector<ShownView>()> m_listShownViews;
    /// With the edits that are not yet committed.
    FigureSpec m_spec;
    /// As the project has it, with its index there and the project's figure count.
    FigureSpec m_storedSpec;
    std::size_t m_index = 0;
    std::size_t m_figureCount = 0;
    bool m_hasUncommittedEdits = false;
    /// Why the last edit was rejected.
    QString m_rejection;
    /// For each panel of the preview, the index of its entry in `m_spec.views`.
    std::vector<int> m_entryIndices;

    FigureBuilder* m_builder;
    FigurePreview* m_preview;
    QLineEdit* m_name;
    QComboBox* m_format;
    QTabWidget* m_tabs;
    FigureForm* m_pageForm;
    PanelList* m_panelList;
    FigureForm* m_panelForm;
    QLabel* m_message;
    QPushButton* m_exportButton;
    QHBoxLayout* m_undoLayout;
    QTimer m_commitTimer;
};

} // namespace taskscape
