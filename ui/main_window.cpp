#include "ui/main_window.h"

#include "ui/dialogs/ask_for_path.h"
#include "ui/dialogs/catalogue_dialog.h"
#include "ui/dialogs/details_dialog.h"
#include "ui/dialogs/encoder_dialog.h"
#include "ui/dialogs/import_dialog.h"
#include "ui/dialogs/overview_dialog.h"
#include "ui/dialogs/save_rows_dialog.h"
#include "ui/explore/explore_model.h"
#include "ui/figures/figure_list.h"
#include "ui/flat_style.h"
#include "ui/icons.h"
#include "ui/panels/welcome_panel.h"
#include "ui/shell/command_palette.h"
#include "ui/shell/drill_down.h"
#include "ui/shell/inspector.h"
#include "ui/shell/manual.h"
#include "ui/shell/navigation.h"
#include "ui/shell/page_bars.h"
#include "ui/shell/pages.h"
#include "ui/state/banner_diagnostics.h"
#include "ui/state/option_text.h"
#include "ui/theme.h"

#include <QBoxLayout>
#include <QDropEvent>
#include <QLabel>
#include <QLineEdit>
#include <QMenuBar>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QScreen>
#include <QSplitter>
#include <QStackedWidget>
#include <QStatusBar>

namespace taskscape {
namespace {

using Path = std::filesystem::path;

constexpr int spacing = 6;
/// In a narrower window the inspector would take too much from the figures, so it starts hidden.
constexpr int minWidthForInspector = 1600;

QWidget* createColumn(std::initializer_list<QWidget*> widgets, const QWidget* stretched)
{
    auto* column = new QWidget;
    auto* layout = new QVBoxLayout(column);
    layout->setContentsMargins({});
    layout->setSpacing(spacing);
    for (QWidget* widget : widgets)
        layout->addWidget(widget, widget == stretched ? 1 : 0);
    return column;
}

QAction* addVisibilityAction(QMenu& menu, const char* iconName, const QString& text, const QKeySequence& keys,
                             QWidget* widget, bool isVisible)
{
    QAction* action = menu.addAction(getIcon(iconName), text, keys);
    action->setCheckable(true);
    action->setChecked(isVisible);
    widget->setHidden(!isVisible);
    QObject::connect(action, &QAction::toggled, widget, &QWidget::setVisible);
    return action;
}

} // namespace

MainWindow::MainWindow()
    : m_sidebar(new Sidebar), m_taskPanel(new TasksPanel(m_tasks)),
      m_options(new OptionsPanel(m_optionFields, m_analysis, m_tasks)),
      m_workspace(new Workspace(m_analysis, m_selection, m_explorer.createPanels())),
      m_errors(new NoticeBar(errorTint, "x-circle")), m_notes(new NoticeBar(warningTint, "info-circle")),
      m_projectActions(new ProjectActions(*this, m_project, m_analysis, m_tasks, *m_errors, *m_notes)),
      m_selectionActions(new SelectionActions(*this, m_selection, m_analysis, m_tasks, *m_taskPanel,
                                              *m_explorer.findChild<ExploreModel*>())),
      m_publisher(new Publisher(*this, m_analysis, m_project, *m_workspace)), m_pages(new QStackedWidget),
      m_state(new QLabel), m_progress(new QProgressBar)
{
    setWindowTitle("Taskscape[*]");
    setAcceptDrops(true);
    // The margin is for the window's frame.
    resize(QSize(1760, 1000).boundedTo(screen()->availableSize() - QSize(4, 40)));
    addFileMenu();
    addEditMenu();
    addRunMenu();
    addLibraryMenu();
    createLayout();
    addHelpActions(*menuBar()->addMenu(tr("&Help")), *this);

    connect(&m_analysis, &AnalysisModel::stateChanged, this, &MainWindow::updateState);
    connect(&m_analysis, &AnalysisModel::resultChanged, this, [this](const ResultPtr& result) {
        m_notes->setMessages(result ? toAppTexts(listBannerDiagnostics(*result)) : QStringList());
        m_tasks.setResult(result);
        updateState();
    });
    connect(&m_analysis, &AnalysisModel::cleared, this, [this] {
        m_errors->setMessages({});
        m_workspace->showPage(overviewPage);
    });
    connect(&m_analysis, &AnalysisModel::progressed, this, [this](double fraction, const QString& text) {
        m_progress->setValue(qRound(fraction * m_progress->maximum()));
        m_state->setText(text);
    });
    connect(&m_analysis, &AnalysisModel::saved, this,
            [this](const QString& path) { statusBar()->showMessage(tr("Saved %1").arg(path), 5000); });
    connect(&m_analysis, &AnalysisModel::failed, this, [this](const QString& message, const QString& path) {
        m_closesWhenSaved = m_isCloseConfirmed = false;
        if (path.isEmpty())
            m_errors->addMessage(message);
        else
            m_errors->offer(message, {{tr("Preview and Choose…"), [this, path] {
                                           (new ImportDialog(this, m_tasks, {path.toStdString()}))->open();
                                       }}});
    });
    connect(&m_analysis, &AnalysisModel::saveWarned, m_notes, &NoticeBar::addMessage);
    connect(m_taskPanel, &TasksPanel::saveRequested, this, [this](const std::vector<LoadedTask>& tasks) {
        askToSaveRows(this, m_analysis, tr("Save the Task"),
                      tasks.size() == 1 ? tasks.front().spec.name + "-saved" : "tasks", tasks,
                      [tasks](const Progress&) { return tasks; });
    });
    connect(&m_optionFields, &OptionFields::rejected, m_errors, &NoticeBar::addMessage);
    connect(&m_explorer, &SampleExplorer::mapExportRequested, this, [this](bool isUmap) {
        m_publisher->askToExport(ViewSpec{"sample-map", {{"projection", isUmap ? "umap" : "pca"}}});
    });
    connect(m_publisher, &Publisher::failed, m_errors, &NoticeBar::addMessage);
    updateState();
}

MainWindow::~MainWindow()
{
    // The panels refer to the models, which as members would be destroyed first.
    m_analysis.disconnect();
    delete m_selectionActions;
    delete takeCentralWidget();
    delete m_publisher;
}

QAction* MainWindow::enableIf(QAction* action, std::function<bool()> condition)
{
    m_conditions.emplace_back(action, std::move(condition));
    return action;
}

void MainWindow::addFileMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&File"));
    m_add = menu->addAction(getIcon("plus-lg"), tr("&Add Tasks…"), QKeySequence::Open, this, [this] {
        askForFiles(this, tr("Add Tasks"), {}, [this](const std::vector<Path>& paths) { m_tasks.addFiles(paths); });
    });
    m_addDirectories = menu->addAction(getIcon("folder2-open"), tr("Add Dire&ctories…"), this, [this] {
        askForDirectories(this, tr("Select One Directory for Each Task"),
                          [this](const std::vector<Path>& paths) { m_tasks.addFiles(paths); });
    });
    m_addDirectories->setObjectName("add-directories");
    menu->addAction(tr("&Import with a Preview…"), this, [this] {
        askForFiles(this, tr("Import"), {}, [this](const std::vector<Path>& paths) {
            (new ImportDialog(this, m_tasks, {paths.front()}))->open();
        });
    });
    menu->addAction(tr("Add the Papers' &Datasets…"), this, [this] { showCatalogue(this, m_tasks); });
    menu->addAction(tr("Add the Image &Example"), this, [this] { m_tasks.addExample(); });
    menu->addAction(tr("Add the Text Example"), this, [this] { m_tasks.addTextExample(); });
    menu->addAction(tr("Choose the Encoder…"), this, [this] { showEncoderDialog(this, m_tasks, m_analysis); });
    menu->addSeparator();
    m_projectActions->addTo(*menu);
    menu->addAction(m_taskPanel->getSaveAction());
    menu->addSeparator();
    menu->addAction(tr("&Open Result…"), this, [this] {
        askForFiles(this, tr("Open a Result"), {tr("Results (*.h5)"), tr("All files (*)")},
                    [this](const std::vector<Path>& paths) { m_analysis.open(paths.front()); });
    });
    const auto save = [this](bool withWteVectors) {
        askForNewFile(this, tr("Save the Result"), "result", {tr("Results (*.h5)")},
                      [=, this](const Path& path) { m_analysis.save(path, withWteVectors); });
    };
    const auto hasResult = [this] { return m_analysis.result() != nullptr; };
    enableIf(menu->addAction(tr("Save Result…"), this, [save] { save(false); }), hasResult);
    enableIf(menu->addAction(tr("Save Result with &WTE Vectors…"), this, [save] { save(true); }),
             [=, this] { return hasResult() && m_analysis.result()->hasWteVectors(); });
    enableIf(menu->addAction(tr("Result Details"), Qt::CTRL | Qt::Key_I, this,
                             [this] { showDetails(this, *m_analysis.result()); }),
             hasResult);
    menu->addSeparator();
    enableIf(menu->addAction(tr("E&xport a Figure…"), Qt::CTRL | Qt::SHIFT | Qt::Key_E, this,
                             [this] { m_publisher->askToExport(m_workspace->current()); }),
             hasResult);
    menu->addMenu(tr("The Paper's &Figures"))->addActions(m_publisher->getPaperActions());
    menu->addAction(m_publisher->getExportAllAction());
    enableIf(menu->addAction(tr("Export a Report…"), m_publisher, &Publisher::askForReport), hasResult);
    menu->addSeparator();
    menu->addAction(tr("&Quit"), Qt::CTRL | Qt::Key_Q, this, &MainWindow::close);
}

void MainWindow::addEditMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&Edit"));
    menu->addActions(m_history.actions());
    menu->addSeparator();
    m_selectionMenuActions =
        createDrillDownActions(*m_workspace, m_analysis, m_selection) + m_selectionActions->actions();
    menu->addActions(m_selectionMenuActions);
    for (ViewPanel* view : m_workspace->views())
        view->addActions(m_selectionMenuActions);
    for (const char* key : {"rows", "embedding"}) {
        QWidget* panel = m_workspace->getDock(key).widget();
        panel->addActions(m_selectionActions->actions());
        panel->setContextMenuPolicy(Qt::ActionsContextMenu);
    }
}

void MainWindow::addRunMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&Tasks"));
    m_run = menu->addAction(getIcon("play-fill"), tr("&Run"), Qt::CTRL | Qt::Key_R, this, [this] {
        m_errors->setMessages({});
        if (m_optionFields.commit())
            m_analysis.run();
    });
    m_cancel =
        menu->addAction(getIcon("stop-fill"), tr("&Cancel"), Qt::Key_Escape, &m_analysis, &AnalysisModel::cancel);
    connect(m_cancel, &QAction::triggered, &m_analysis, &AnalysisModel::cancelRowSaves);
    m_run->setToolTip(tr("Compare the tasks (Ctrl+R)"));
    m_run->setObjectName("run");
    m_cancel->setObjectName("cancel");
    enableIf(m_run, [this] { return m_tasks.rowCount() > 0 || m_tasks.jobs().isBusy(); });
    enableIf(m_cancel, [this] { return m_analysis.isBusy(); });
    menu->addSeparator();
    enableIf(menu->addAction(tr("&Side by Side…"), this, [this] { showOverview(this, m_tasks, m_analysis.options()); }),
             [this] { return m_tasks.rowCount() > 0; });
    menu->addActions(m_taskPanel->actions());
}

void MainWindow::addLibraryMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&Library"));
    const auto add = [&](const QString& text, const QString& title, void (AnalysisModel::*act)(const Path&)) {
        return menu->addAction(text, this, [=, this] {
            m_errors->setMessages({});
            if (m_optionFields.commit())
                askForDirectory(this, title, [=, this](const Path& directory) { (m_analysis.*act)(directory); });
        });
    };
    const auto hasTasks = [this] { return m_tasks.rowCount() > 0 && !m_tasks.jobs().isBusy(); };
    add(tr("&Open…"), tr("Open a Library"), &AnalysisModel::openLibrary);
    enableIf(add(tr("&Create from the Tasks…"), tr("Choose an Empty Directory for the Library"),
                 &AnalysisModel::createLibrary),
             hasTasks);
    enableIf(add(tr("&Add the Tasks To…"), tr("Add to a Library"), &AnalysisModel::addToLibrary), hasTasks);
    enableIf(add(tr("&Rank for the Target…"), tr("Rank a Library's Tasks"), &AnalysisModel::rankLibrary),
             [=, this] { return hasTasks() && (m_tasks.target() || m_tasks.rowCount() == 1); });
    add(tr("Re&fit…"), tr("Refit a Library"), &AnalysisModel::refitLibrary);
}

QWidget* MainWindow::createTopBar()
{
    auto* bar = new QWidget;
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins({});
    layout->setSpacing(spacing);
    layout->addWidget(createPageTabs(*m_workspace), 1);
    layout->addWidget(&m_selectionActions->searchField());
    QPushButton* cancel = createPushButton(m_cancel);
    connect(m_cancel, &QAction::enabledChanged, cancel, &QWidget::setVisible);
    layout->addWidget(cancel);
    QPushButton* run = createPushButton(m_run);
    makePrimary(*run);
    layout->addWidget(run);
    return bar;
}

void MainWindow::createLayout()
{
    m_sidebar->addTab(tr("Tasks"), m_taskPanel, {m_add, m_addDirectories, m_taskPanel->removeAction()});
    m_sidebar->addTab(tr("Options"), m_options);
    m_sidebar->addTab(tr("Figures"), new FigureList(m_project, *m_publisher));
    auto* inspector =
        new Inspector(m_analysis, m_selection, m_explorer.createSampleInspector(), m_selectionMenuActions);

    auto* splitter = new QSplitter;
    splitter->setChildrenCollapsible(false);
    splitter->setHandleWidth(spacing);
    splitter->addWidget(m_sidebar);
    splitter->addWidget(createColumn(
        {createTopBar(), createPageBars(*m_workspace, m_optionFields, m_analysis, m_tasks, *m_run), m_workspace},
        m_workspace));
    splitter->addWidget(inspector);
    splitter->setStretchFactor(1, 1);
    splitter->setSizes({250, 600, 250});

    QMenu* menu = menuBar()->addMenu(tr("&View"));
    QAction* palette = menu->addAction(getIcon("command"), tr("&Command Palette…"), Qt::CTRL | Qt::Key_K, this,
                                       &MainWindow::showCommandPalette);
    palette->setIconText(tr("Search"));
    palette->setObjectName("command-palette");
    m_showSidebar = addVisibilityAction(*menu, "layout-sidebar", tr("Side&bar"), Qt::CTRL | Qt::Key_B, m_sidebar, true);
    QAction* showInspector =
        addVisibilityAction(*menu, "layout-sidebar-reverse", tr("&Inspector"), Qt::CTRL | Qt::SHIFT | Qt::Key_I,
                            inspector, width() >= minWidthForInspector);
    menu->addSeparator();
    auto* project = new QWidget;
    auto* columns = new QHBoxLayout(project);
    columns->setContentsMargins({});
    columns->setSpacing(spacing);
    columns->addWidget(createNavigationRail(*m_workspace, *menu, {m_showSidebar, showInspector, palette}));
    columns->addWidget(splitter, 1);
    menu->addSeparator();
    m_workspace->addActionsTo(*menu);
    menu->addSeparator();
    addThemeMenu(*menu);

    m_pages->addWidget(createWelcomePanel(*m_add, *m_addDirectories, m_tasks, m_analysis, m_project));
    m_pages->addWidget(project);
    // Notes come with most results, so they go where they do not move the navigation.
    setCentralWidget(createColumn({m_errors, m_pages, m_notes}, m_pages));
    centralWidget()->setContentsMargins(spacing, 2, spacing, 0);

    m_state->setTextFormat(Qt::PlainText);
    m_state->setForegroundRole(QPalette::PlaceholderText);
    m_progress->setRange(0, 1000);
    m_progress->setTextVisible(false);
    m_progress->setFixedSize(160, 6);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->setContentsMargins(spacing, 0, spacing, 0);
    statusBar()->addWidget(&m_selectionActions->description(), 1);
    statusBar()->addPermanentWidget(m_state);
    statusBar()->addPermanentWidget(m_progress);
}

void MainWindow::showCommandPalette()
{
    std::vector<CommandPalette::Command> commands = listMenuCommands(*menuBar());
    for (const OptionSpec<Options>& spec : optionSpecs()) {
        commands.push_back({tr("Option › %1").arg(QString::fromStdString(spec.title)),
                            "--" + QString::fromStdString(spec.name), [this, &spec] {
                                m_showSidebar->setChecked(true);
                                m_sidebar->showTab(*m_options);
                                m_options->search(spec.name == "method" ? "method"
                                                                        : "--" + QString::fromStdString(spec.name));
                            }});
    }
    (new CommandPalette(*this, std::move(commands)))->show();
}

void MainWindow::updateState()
{
    for (const auto& [action, condition] : m_conditions)
        action->setEnabled(condition());
    const ResultPtr& result = m_analysis.result();
    m_pages->setCurrentIndex(m_tasks.rowCount() > 0 || (result && !m_analysis.isOutdated()) ? 1 : 0);
    m_progress->setVisible(m_analysis.isBusy());
    if (m_analysis.isSaving()) {
        m_state->setText(tr("Saving…"));
    } else if (m_closesWhenSaved) {
        close();
    } else if (!m_analysis.isBusy()) {
        m_progress->reset();
        m_state->setText(
            !result                    ? QString()
            : m_analysis.isOutdated()  ? tr("The tasks or options have changed since this result. Press Run.")
            : !result->report.finished ? tr("Stopped before the end. Run resumes.")
                                       : tr("Common feature space: %1").arg(QString::fromStdString(result->space)));
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (std::ranges::any_of(event->mimeData()->urls(), &QUrl::isLocalFile))
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event)
{
    std::vector<Path> paths;
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.isLocalFile())
            paths.emplace_back(url.toLocalFile().toStdString());
    }
    m_tasks.addFiles(paths);
    // Never a move, after which a file manager might delete the original.
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    m_closesWhenSaved = false;
    if (!m_isCloseConfirmed && m_projectActions->hasUnsavedWork()) {
        event->ignore();
        return m_projectActions->confirmDiscard([this] {
            m_isCloseConfirmed = true;
            close();
        });
    }
    m_analysis.cancel();
    for (ViewPanel* view : m_workspace->views())
        view->cancel();
    m_project.keepUnsavedWork();
    m_closesWhenSaved = m_analysis.isSaving();
    event->setAccepted(!m_closesWhenSaved);
}

bool MainWindow::waitForWorkers(QDeadlineTimer deadline) const
{
    return std::ranges::all_of(findChildren<JobRunner*>(),
                               [&](const JobRunner* runner) { return runner->waitForThreads(deadline); });
}

} // namespace taskscape
