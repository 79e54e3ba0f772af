#include "ui/publisher.h"

#include "core/base/text.h"
#include "core/import/file_names.h"
#include "core/queries/registry.h"
#include "ui/dialogs/ask_for_path.h"
#include "ui/figures/figure_editor.h"
#include "ui/state/history.h"
#include "ui/state/option_text.h"
#include "ui/state/user_settings.h"

#include <QFileInfo>
#include <QMenu>

namespace taskscape {
namespace {

/// The venue that was last chosen in an editor, or else `defaultVenue`. Empty for none.
std::string getPreferredVenue(const std::string& defaultVenue = {})
{
    const std::string venue = UserSettings().value("venue").toString().toStdString();
    return std::ranges::contains(venues(), venue, &Venue::key) ? venue : defaultVenue;
}

ViewParameters getPreferredPage()
{
    const std::string venue = getPreferredVenue();
    return venue.empty() ? ViewParameters() : ViewParameters{{"venue", venue}};
}

/// Throws InputError if one of its panels has no plot.
FigurePtr buildCompleteFigure(const Result& result, const FigureSpec& spec, std::vector<ShownView>& views,
                              const Progress& progress)
{
    buildMissingViews(result, spec, views, progress);
    for (const ViewSpec& view : spec.views) {
        if (const std::string reason = describeMissingPanel(view, *findBuiltView(views, view)); !reason.empty())
            throw InputError("The figure \"{}\" was not exported, because a panel has no plot: {}", spec.getName(),
                             reason);
    }
    return std::make_shared<const Figure>(
        composeFigure(spec, [&](const ViewSpec& view) { return findBuiltView(views, view); }));
}

} // namespace

Publisher::Publisher(QWidget& window, AnalysisModel& analysis, ProjectModel& project, const Workspace& workspace)
    : QObject(&window), m_window(window), m_analysis(analysis), m_project(project), m_workspace(workspace),
      m_exportAllAction(new QAction(tr("Export All Figures…"), this))
{
    connect(&m_jobs, &JobRunner::failed, this, &Publisher::failed);
    connect(&project, &ProjectModel::opened, this, &Publisher::closeEditors);
    for (const ViewPanel* view : workspace.views()) {
        connect(view, &ViewPanel::exportAsked, this, [this, view] { askToExport(*view); });
        connect(view, &ViewPanel::tableAsked, this, [this](const ResultTable& table) {
            askForNewFile(&m_window, tr("Export the Table"), QString::fromStdString(table.key), {tr("CSV (*.csv)")},
                          [this, table](const std::filesystem::path& path) {
                              m_analysis.saveFile(path, [table] { return formatCsv(table); });
                          });
        });
    }
    for (const auto& [figure, title] :
         {std::pair(PaperFigure::LabelEmbedding, tr("WTE Paper Fig. 2: Label Embedding…")),
          std::pair(PaperFigure::TaskDistances, tr("WTE Paper Fig. 4: OTDD against WTE…")),
          std::pair(PaperFigure::ComputationTime, tr("WTE Paper Fig. 5: Computation Time…"))}) {
        m_paperActions << new QAction(title, this);
        connect(m_paperActions.back(), &QAction::triggered, this,
                std::bind_front(&Publisher::openPaperFigure, this, figure));
    }
    connect(m_exportAllAction, &QAction::triggered, this, [this] {
        askForDirectory(&m_window, tr("Export All Figures"),
                        [this](const std::filesystem::path& directory) { exportAll(directory, getPreferredPage()); });
    });
    const auto updateActions = [this] {
        for (QAction* action : m_paperActions + QList{m_exportAllAction})
            action->setEnabled(m_analysis.result() != nullptr);
    };
    connect(&analysis, &AnalysisModel::resultChanged, this, updateActions);
    updateActions();
}

Publisher::~Publisher()
{
    // They refer to the models, which a window destroys before its child widgets.
    qDeleteAll(m_editors);
}

std::vector<ShownView> Publisher::listShownViews() const
{
    std::vector<ShownView> views;
    for (const ViewPanel* view : m_workspace.views()) {
        if (const auto shown = view->shown())
            views.push_back(*shown);
    }
    return views;
}

void Publisher::askToExport(const ViewPanel& view)
{
    const std::vector<ShownView> views = listShownViews();
    if (views.empty())
        return emit failed(tr("There is no figure yet. Run the tasks, or press Compute in a view."));
    askToExport(view.shown().value_or(views.front()).spec);
}

void Publisher::askToExport(const ViewSpec& spec)
{
    openNewFigure({spec.view + ".pdf", {spec}, getPreferredPage()});
}

void Publisher::fillNewFigureMenu(QMenu& menu)
{
    menu.clear();
    for (const ViewPanel* view : m_workspace.views()) {
        if (view->shown())
            menu.addAction(tr("From %1…").arg(QString::fromStdString(view->info().title)), this,
                           [this, view] { askToExport(*view); });
    }
    menu.addSeparator();
    menu.addActions(m_paperActions);
}

void Publisher::openPaperFigure(PaperFigure figure)
try {
    const std::string venue = getPreferredVenue(figure == PaperFigure::ComputationTime ? "icml" : "icml-wide");
    openNewFigure(makePaperFigureSpec(figure, *m_analysis.result(), venue));
} catch (const InputError& error) {
    emit failed(toAppText(error.getMessage()));
}

void Publisher::openNewFigure(const FigureSpec& spec)
{
    const auto existing = std::ranges::find_if(m_project.figures(), [&](const FigureSpec& other) {
        return other.views == spec.views && other.page == spec.page;
    });
    editFigure(existing == m_project.figures().end() ? m_project.addFigure(spec) : existing->file);
}

void Publisher::editFigure(const std::string& file)
{
    m_editors.removeAll(nullptr);
    const auto open = std::ranges::find_if(
        m_editors, [&](const FigureEditor* editor) { return editor->isVisible() && editor->getSpec().file == file; });
    if (open != m_editors.end()) {
        (*open)->raise();
        return (*open)->activateWindow();
    }
    auto* editor = new FigureEditor(&m_window, m_project, m_analysis, file, [this] { return listShownViews(); });
    m_editors << editor;
    if (const auto* history = m_window.findChild<History*>())
        editor->addUndoActions(history->actions());
    connect(editor, &FigureEditor::exportRequested, this, &Publisher::askToExportFigure);
    editor->show();
}

void Publisher::closeEditors()
{
    m_editors.removeAll(nullptr);
    for (FigureEditor* editor : std::as_const(m_editors))
        editor->close();
}

void Publisher::askToExportFigure(const FigureSpec& spec, const std::vector<ShownView>& views)
{
    const ResultPtr result = m_analysis.result();
    if (!result)
        return emit failed(tr("There is no result to draw. Run the tasks."));
    QStringList filters{tr("PDF (*.pdf)"), tr("SVG (*.svg)"), tr("PNG (*.png)"), tr("Values as CSV (*.csv)"),
                        tr("Values as LaTeX (*.tex)")};
    std::ranges::stable_partition(filters, [&](const QString& filter) {
        return filter.contains(QString::fromStdString("*." + spec.getFormat()));
    });
    std::vector<ShownView> builtViews = views;
    builtViews.append_range(listShownViews());
    auto* editor = qobject_cast<FigureEditor*>(sender());
    askForNewFile(editor ? editor : &m_window, tr("Export the Figure"), QString::fromStdString(spec.getName()), filters,
                  [=, this](const std::filesystem::path& path) {
                      m_jobs.start([=, this, available = builtViews](const JobRunner::Link& link) mutable {
                          const FigurePtr figure = buildCompleteFigure(*result, spec, available, link.progress);
                          link.post([=, this] { exportFigure(figure, spec, path); });
                      });
                  });
}

void Publisher::askForReport()
{
    askForNewFile(&m_window, tr("Export a Report"), "report", {tr("Web pages (*.html)")},
                  [this](const std::filesystem::path& path) { exportReport(path); });
}

void Publisher::exportFigure(const FigurePtr& figure, FigureSpec spec, const std::filesystem::path& path)
try {
    const bool isNew = std::exchange(spec.file, path.filename().string()).empty();
    m_analysis.saveFile(path, prepareExport(figure, spec.getFormat(), parsePage(spec.page)));
    if (isNew)
        m_project.addFigure(std::move(spec));
} catch (const InputError& error) {
    emit failed(toAppText(error.getMessage()));
}

void Publisher::gatherDrawings(const ViewParameters& page,
                               const std::function<void(const ResultPtr&, const std::vector<Drawing>&)>& then)
{
    if (!m_analysis.result())
        return emit failed(tr("There is no result to draw. Run the tasks."));
    m_jobs.start([=, this, shownViews = listShownViews(), specs = m_project.figures(),
                  result = m_analysis.result()](const JobRunner::Link& link) {
        std::vector<Drawing> drawings;
        std::vector<ShownView> views = shownViews;
        for (const FigureSpec& spec : specs) {
            try {
                drawings.push_back(
                    {buildCompleteFigure(*result, spec, views, link.progress), spec.getFormat(), spec.page});
            } catch (const InputError& error) {
                link.post([this, message = toAppText(error.getMessage())] { emit failed(message); });
            }
        }
        const auto addUnlessNameIsTaken = [&](const FigurePtr& figure) {
            if (std::ranges::none_of(drawings,
                                     [&](const Drawing& other) { return other.figure->name == figure->name; }))
                drawings.push_back({figure, "pdf", page});
        };
        for (const ShownView& view : shownViews)
            addUnlessNameIsTaken(view.figure);
        for (Figure& figure : allFigures(*result))
            addUnlessNameIsTaken(std::make_shared<const Figure>(std::move(figure)));
        link.post([=] { then(result, drawings); });
    });
}

void Publisher::exportAll(const std::filesystem::path& directory, const ViewParameters& page)
{
    // A new directory each time, since the user is not asked about each file that would be replaced.
    const auto isTaken = [&](const std::string& name) {
        return QFileInfo::exists(QString::fromStdString((directory / name).string()));
    };
    const std::filesystem::path outputDirectory = directory / unusedName("figures", isTaken);
    if (std::error_code error; !create_directory(outputDirectory, error))
        return emit failed(
            tr("Cannot create %1: %2.")
                .arg(QString::fromStdString(outputDirectory.string()), QString::fromStdString(error.message())));
    gatherDrawings(page, [this, outputDirectory](const ResultPtr&, const std::vector<Drawing>& drawings) {
        FileContents files;
        for (const Drawing& drawing : drawings) {
            try {
                for (const auto& [name, contents] :
                     prepareFiles(drawing.figure, drawing.format, parsePage(drawing.page)))
                    files[outputDirectory / name] = contents;
            } catch (const InputError& error) {
                emit failed(toAppText(error.getMessage()));
            }
        }
        saveFiles(std::move(files));
    });
}

void Publisher::saveFiles(FileContents files)
{
    if (files.empty())
        return;
    const auto first = files.extract(files.begin());
    m_analysis.saveFile(first.key(), first.mapped(), [this, files] { saveFiles(files); });
}

void Publisher::exportReport(const std::filesystem::path& path)
{
    gatherDrawings({}, [this, path](const ResultPtr& result, const std::vector<Drawing>& drawings) {
        std::vector<FigurePtr> figures(drawings.size());
        std::ranges::transform(drawings, figures.begin(), &Drawing::figure);
        m_analysis.saveFile(path, prepareReport(result, figures));
    });
}

} // namespace taskscape
