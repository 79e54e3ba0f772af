#include "ui/state/project_model.h"

#include "core/import/file_names.h"
#include "core/persistence/project_file.h"
#include "core/queries/registry.h"
#include "core/store/atomic_file.h"

#include <QDateTime>
#include <QDir>
#include <QRandomGenerator>
#include <QStandardPaths>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

QDir recoveryDirectory()
{
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/taskscape/unsaved";
}

QString getLock(const fs::path& copy)
{
    return QString::fromStdString(copy.string() + ".lock");
}

/// A figure's CSV and LaTeX files have its name whatever its format, and some file systems ignore letter case.
bool hasFigureName(const FigureSpec& figure, const std::string& name)
{
    return lowerCase(figure.getName()) == lowerCase(name);
}

bool isFigureNameTaken(const std::vector<FigureSpec>& figures, const std::string& name)
{
    return std::ranges::any_of(figures, [&](const FigureSpec& figure) { return hasFigureName(figure, name); });
}

} // namespace

ProjectModel::ProjectModel(TaskList& tasks, AnalysisModel& analysis, QObject* parent)
    : QObject(parent), m_tasks(tasks), m_analysis(analysis)
{
    m_copyTimer.setSingleShot(true);
    m_copyTimer.setInterval(300);
    connect(&m_copyTimer, &QTimer::timeout, this, &ProjectModel::writeCopy);
    connect(&tasks, &TaskList::edited, this, [this] { setModified(true); });
    connect(&analysis, &AnalysisModel::optionsChanged, this, [this] { setModified(true); });
    connect(&tasks, &TaskList::projectFileFound, this, [this](const QString& path) { open(path.toStdString()); });
}

Project ProjectModel::project() const
{
    Project project{m_about, {}, {}, m_analysis.options(), m_analysis.exactPairs(), m_figures};
    for (const TaskList::Entry& entry : m_tasks.entries()) {
        project.tasks.push_back(entry.task.spec);
        if (entry.isTarget)
            project.target = entry.task.spec.name;
    }
    return project;
}

const FigureSpec* ProjectModel::findFigure(const std::string& file) const
{
    const auto found = std::ranges::find(m_figures, file, &FigureSpec::file);
    return found == m_figures.end() ? nullptr : &*found;
}

void ProjectModel::checkFigure(const FigureSpec& figure, const std::string& replacedFile) const
{
    checkFigureSpec(figure);
    const FigureSpec* replaced = findFigure(replacedFile);
    if ((!replaced || !hasFigureName(*replaced, figure.getName())) && isFigureNameTaken(m_figures, figure.getName()))
        throw InputError("Another figure is named \"{}\". Choose a different name.", figure.getName());
}

std::string ProjectModel::addFigure(FigureSpec figure)
{
    figure.file = unusedName(figure.getName(), std::bind_front(isFigureNameTaken, std::cref(m_figures))) + '.' +
                  figure.getFormat();
    std::vector<FigureSpec> figures = m_figures;
    figures.push_back(figure);
    setFigures(std::move(figures));
    return figure.file;
}

void ProjectModel::replaceFigure(const std::string& file, FigureSpec figure)
{
    std::vector<FigureSpec> figures = m_figures;
    if (const auto found = std::ranges::find(figures, file, &FigureSpec::file); found != figures.end())
        *found = std::move(figure);
    setFigures(std::move(figures));
}

void ProjectModel::removeFigure(const std::string& file)
{
    std::vector<FigureSpec> figures = m_figures;
    std::erase_if(figures, [&](const FigureSpec& figure) { return figure.file == file; });
    setFigures(std::move(figures));
}

void ProjectModel::setFigures(std::vector<FigureSpec> figures)
{
    if (figures == m_figures)
        return;
    m_figures = std::move(figures);
    setModified(true);
    emit figuresChanged();
}

void ProjectModel::setModified(bool modified)
{
    m_isModified = modified;
    if (modified && m_tasks.rowCount() > 0) {
        if (m_copy.empty())
            startNewCopy();
        m_copyTimer.start();
    }
    emit stateChanged();
}

void ProjectModel::startNewCopy()
{
    constexpr std::size_t maxCopies = 20;
    const QDir directory = recoveryDirectory();
    directory.mkpath(".");
    QFile::setPermissions(directory.path(), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    const std::vector<fs::path> older = recoverable();
    for (std::size_t k = maxCopies; k < older.size(); ++k)
        QFile::remove(QString::fromStdString(older[k].string()));
    m_copy = fs::path(directory.path().toStdString()) /
             fmt::format("{}-{:04x}{}", QDateTime::currentDateTime().toString("yyyy-MM-dd-HHmmss").toStdString(),
                         QRandomGenerator::global()->bounded(1 << 16), projectExtension);
    m_copyLock.emplace(getLock(m_copy)).tryLock();
}

void ProjectModel::keepUnsavedWork()
{
    if (m_copyTimer.isActive())
        writeCopy();
}

void ProjectModel::writeCopy()
{
    m_copyTimer.stop();
    m_analysis.saveQuietly([copy = m_copy, now = project()] { saveAtomically(copy, projectText(now, copy)); });
}

std::vector<fs::path> ProjectModel::recoverable()
{
    std::vector<fs::path> copies;
    for (const QFileInfo& file : recoveryDirectory().entryInfoList({"*.taskscape"}, QDir::Files, QDir::Time)) {
        const fs::path copy = file.filePath().toStdString();
        QLockFile lock(getLock(copy));
        // Only the death of its process makes a lock stale, however old it is.
        lock.setStaleLockTime(0);
        if (lock.tryLock())
            copies.push_back(copy);
    }
    return copies;
}

void ProjectModel::open(const fs::path& path)
{
    m_tasks.jobs().start([this, path](const JobRunner::Link& link) {
        link.post([this, path, project = readProjectFile(path)] { load(project, path, false); });
    });
}

void ProjectModel::recover(const fs::path& copy)
{
    m_tasks.jobs().start([this, copy](const JobRunner::Link& link) {
        link.post([this, project = readProjectFile(copy)] { load(project, {}, true); });
    });
}

void ProjectModel::load(Project project, const fs::path& path, bool isModified)
{
    m_tasks.jobs().start([=, this, stored = std::move(project)](const JobRunner::Link& link) {
        link.progress.setStage("Reading the project's sources");
        try {
            Project project = stored;
            TaskList::Entries entries = TaskList::getEntries(loadProject(project, link.progress));
            link.post([=, this]() mutable {
                keepUnsavedWork();
                m_copy.clear();
                m_copyLock.reset();
                for (TaskList::Entry& entry : entries)
                    entry.isTarget = entry.task.spec.name == project.target;
                std::tie(m_path, m_about, m_figures) = std::tie(path, project.about, project.figures);
                m_analysis.clear();
                m_analysis.setOptions(project.options);
                m_tasks.setEntries(std::move(entries));
                m_analysis.setExactPairs(project.exact);
                m_copyTimer.stop();
                setModified(isModified);
                emit figuresChanged();
                emit opened();
                if (m_tasks.rowCount() > 0)
                    m_analysis.run();
            });
        } catch (const SourceError& error) {
            link.post([=, this] { emit sourceRefused(error, stored, path); });
        }
    });
}

void ProjectModel::save(const fs::path& path)
{
    const Project saved = project();
    const auto contents = [=, datasets = m_tasks.datasets()] {
        checkProjectDestination(path);
        Project recorded = saved;
        recordUsedRows(recorded, datasets);
        return projectText(recorded, path);
    };
    m_analysis.saveFile(path, contents, [=, this] {
        m_path = path;
        // It may have been edited while it was being written.
        if (projectText(project(), path) != projectText(saved, path))
            return emit stateChanged();
        m_copyTimer.stop();
        m_analysis.saveQuietly([copy = m_copy] { QFile::remove(QString::fromStdString(copy.string())); });
        setModified(false);
    });
}

} // namespace taskscape
