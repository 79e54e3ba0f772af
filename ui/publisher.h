#pragma once

#include "core/figure/paper_figures.h"
#include "ui/panels/workspace.h"
#include "ui/state/project_model.h"

#include <QPointer>

class QMenu;

namespace taskscape {

class FigureEditor;

/// Creates the project's figures, opens their editors, and writes figures and reports to files.
class Publisher : public QObject {
    Q_OBJECT

public:
    Publisher(QWidget& window, AnalysisModel& analysis, ProjectModel& project, const Workspace& workspace);
    ~Publisher() override;

    /// Makes a figure of the view as it is shown, or else of the first view that has a plot, and opens its editor.
    void askToExport(const ViewPanel& view);
    /// The same for a view that need not be shown.
    void askToExport(const ViewSpec& spec);
    void askForReport();
    /// Opens or raises the editor of the project's figure with this file name.
    void editFigure(const std::string& file);
    /// Asks for a path, and writes the figure there. `views` need not be built again.
    void askToExportFigure(const FigureSpec& spec, const std::vector<ShownView>& views = {});

    /// One for each of the WTE paper's Figures 2, 4 and 5. They are disabled while there is no result.
    [[nodiscard]] QList<QAction*> getPaperActions() const { return m_paperActions; }
    [[nodiscard]] QAction* getExportAllAction() const { return m_exportAllAction; }
    /// Replaces the menu's entries by one for each view that has a plot, and the paper's figures.
    void fillNewFigureMenu(QMenu& menu);

    /// In the format that the path's extension names. If `spec` has no file name, it joins the project under this one.
    void exportFigure(const FigurePtr& figure, FigureSpec spec, const std::filesystem::path& path);
    /// Writes the project's figures, and at the size of `page` the views', in a new subdirectory.
    void exportAll(const std::filesystem::path& directory, const ViewParameters& page);
    void exportReport(const std::filesystem::path& path);

signals:
    void failed(const QString& message);

private:
    /// A figure, and the settings that it is written with.
    struct Drawing {
        FigurePtr figure;
        std::string format;
        ViewParameters page;
    };

    using FileContents = std::map<std::filesystem::path, std::function<std::string()>>;

    [[nodiscard]] std::vector<ShownView> listShownViews() const;
    /// Adds the figure to the project, unless that has an equal one, and opens its editor.
    void openNewFigure(const FigureSpec& spec);
    void openPaperFigure(PaperFigure figure);
    void closeEditors();
    /// Writes one at a time, since a thread for each would starve the window. It stops at the first failure.
    void saveFiles(FileContents files);
    /// Calls back with the project's figures, the views that are drawn and the other default figures.
    void gatherDrawings(const ViewParameters& page,
                        const std::function<void(const ResultPtr&, const std::vector<Drawing>&)>& then);

    QWidget& m_window;
    AnalysisModel& m_analysis;
    ProjectModel& m_project;
    const Workspace& m_workspace;
    QList<QPointer<FigureEditor>> m_editors;
    QList<QAction*> m_paperActions;
    QAction* m_exportAllAction;
    JobRunner m_jobs{this};
};

} // namespace taskscape
