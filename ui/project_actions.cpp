#include "ui/project_actions.h"

#include "core/persistence/catalogue.h"
#include "ui/dialogs/ask_for_path.h"
#include "ui/flat_style.h"
#include "ui/state/user_settings.h"

#include <QAbstractButton>
#include <QFileInfo>
#include <QMenu>
#include <QMessageBox>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

QString whenSaved(const fs::path& copy)
{
    return QLocale().toString(QFileInfo(QString::fromStdString(copy.string())).lastModified(), QLocale::ShortFormat);
}

QStringList projectFilters()
{
    return {ProjectActions::tr("Projects (*.taskscape)")};
}

} // namespace

ProjectActions::ProjectActions(QWidget& window, ProjectModel& project, const AnalysisModel& analysis, TaskList& tasks,
                               NoticeBar& errors, NoticeBar& offers)
    : QObject(&window), m_window(window), m_project(project), m_tasks(tasks), m_errors(errors), m_offers(offers)
{
    connect(&project, &ProjectModel::sourceRefused, this, &ProjectActions::settleSource);
    const auto showTitle = [this, shown = fs::path()]() mutable {
        const fs::path& path = m_project.path();
        m_window.setWindowTitle(path.empty() ? "Taskscape[*]"
                                             : QString::fromStdString(path.stem().string()) + "[*] — Taskscape");
        m_window.setWindowModified(hasUnsavedWork());
        if (path.empty() || std::exchange(shown, path) == path)
            return;
        QStringList recent =
            QStringList{QString::fromStdString(fs::absolute(path).lexically_normal().string())} + recentProjects();
        recent.removeDuplicates();
        UserSettings().setValue("recent", recent.mid(0, 8));
    };
    connect(&project, &ProjectModel::stateChanged, this, showTitle);
    connect(&project, &ProjectModel::stateChanged, this, [this] {
        if (const auto onSaved = std::exchange(m_onSaved, {}); onSaved && !m_project.isModified())
            onSaved();
    });
    connect(&analysis, &AnalysisModel::failed, this, [this] { m_onSaved = {}; });
}

QStringList ProjectActions::recentProjects()
{
    return UserSettings().value("recent").toStringList();
}

void ProjectActions::addTo(QMenu& menu)
{
    menu.addAction(tr("&New Project"), QKeySequence::New, this,
                   [this] { confirmDiscard([this] { m_project.load({}, {}, false); }); });
    menu.addAction(tr("Open &Project…"), Qt::CTRL | Qt::SHIFT | Qt::Key_O, this, &ProjectActions::askToOpen);
    QMenu* recent = menu.addMenu(tr("Open &Recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { fillRecent(*recent); });
    menu.addAction(tr("&Save Project"), QKeySequence::Save, this, [this] { save(false); });
    menu.addAction(tr("Save Project As…"), Qt::CTRL | Qt::SHIFT | Qt::Key_S, this, [this] { save(true); });
}

void ProjectActions::fillRecent(QMenu& menu)
{
    menu.clear();
    for (const QString& path : recentProjects())
        menu.addAction(QString(path).replace('&', "&&"), this,
                       [this, path] { confirmDiscard([this, path] { m_project.open(path.toStdString()); }); });
    menu.addSeparator();
    for (const fs::path& copy : ProjectModel::recoverable())
        menu.addAction(tr("Unsaved work of %1").arg(whenSaved(copy)), this, [this, copy] { m_project.recover(copy); });
    if (menu.actions().size() == 1)
        menu.addAction(tr("None yet"))->setEnabled(false);
}

void ProjectActions::askToOpen()
{
    askForFiles(&m_window, tr("Open a Project"), projectFilters(), [this](const std::vector<fs::path>& paths) {
        confirmDiscard([this, paths] { m_project.open(paths.front()); });
    });
}

void ProjectActions::save(bool asksForPath, const std::function<void()>& onSaved)
{
    const auto saveTo = [this, onSaved](const fs::path& path) {
        m_onSaved = onSaved;
        m_project.save(path);
    };
    if (asksForPath || m_project.path().empty())
        askForNewFile(&m_window, tr("Save the Project"), "project", projectFilters(), saveTo);
    else
        saveTo(m_project.path());
}

void ProjectActions::confirmDiscard(const std::function<void()>& proceed)
{
    if (!hasUnsavedWork())
        return proceed();
    auto* box = new QMessageBox(QMessageBox::NoIcon, tr("Unsaved Project"),
                                tr("Save the project's tasks, options and figures first?"),
                                QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, &m_window);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->button(QMessageBox::Discard)->setText(tr("Don't Save"));
    box->setDefaultButton(QMessageBox::Save);
    makePrimary(*box->button(QMessageBox::Save));
    connect(box, &QMessageBox::finished, this, [this, proceed](int choice) {
        if (choice == QMessageBox::Save)
            save(false, proceed);
        else if (choice == QMessageBox::Discard)
            proceed();
    });
    box->open();
}

void ProjectActions::offerRecovery()
{
    if (const std::vector<fs::path> copies = ProjectModel::recoverable(); !copies.empty())
        m_offers.offer(tr("The work of %1 was not saved.").arg(whenSaved(copies.front())),
                       {{tr("Restore It"), [this, copy = copies.front()] { m_project.recover(copy); }}});
}

void ProjectActions::settleSource(const SourceError& error, const Project& project, const fs::path& path)
{
    const Source source = error.source;
    const auto relinked = [=, this](const fs::path& found) {
        Project moved = project;
        relink(moved, source.catalogue.empty() ? source.path : fs::path(source.catalogue), found);
        // Sources usually move together.
        forEachSource(moved.tasks, [&](Source& other) {
            const fs::path beside = found.parent_path() / other.path.lexically_relative(source.path.parent_path());
            if (std::error_code ignored;
                other.catalogue.empty() && !exists(other.path, ignored) && exists(beside, ignored))
                other.path = beside.lexically_normal();
        });
        m_project.load(moved, path, true);
    };
    NoticeBar::Remedies remedies{
        {tr("Find the File…"),
         [=, this] {
             askForFiles(&m_window, tr("Find the Source"), {},
                         [=](const std::vector<fs::path>& paths) { relinked(paths.front()); });
         }},
        {tr("Find the Directory…"), [=, this] { askForDirectory(&m_window, tr("Find the Source"), relinked); }}};
    if (!error.missing) {
        remedies.emplace_back(tr("Use It as It Is Now"), [=, this] {
            Project changed = project;
            acceptChanges(changed, source.path);
            m_project.load(changed, path, true);
        });
    } else if (!source.catalogue.empty()) {
        remedies.emplace(remedies.begin(), tr("Download What Is Missing"), [=, this] {
            m_tasks.jobs().start([=, this](const JobRunner::Link& link) {
                fetchMissing(project, link.progress);
                link.post([=, this] { m_project.load(project, path, false); });
            });
        });
    }
    m_errors.offer(QString::fromUtf8(error.what()), remedies);
}

} // namespace taskscape
