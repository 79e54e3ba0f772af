#include "ui/state/task_list.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/data/image_sizes.h"
#include "core/import/file_names.h"
#include "core/persistence/catalogue.h"
#include "core/persistence/project_file.h"
#include "core/persistence/result_file.h"
#include "core/persistence/text_example.h"
#include "ui/state/option_text.h"
#include "ui/state/thumbnails.h"

#include <QFileInfo>
#include <QTextDocument>

namespace taskscape {

TaskList::TaskList(QObject* parent) : QAbstractListModel(parent)
{
    connect(&m_jobs, &JobRunner::failed, this, [this](const QString& message) { emit refused(message); });
}

void TaskList::addFiles(std::vector<std::filesystem::path> given)
{
    m_jobs.start([this, given = std::move(given), existing = getTasks()](const JobRunner::Link& link) {
        const std::vector<std::filesystem::path> paths = withoutLabelFiles(given);
        const std::vector<std::string> names = taskNamesFor(paths);
        const auto reject = [&](const InputError& error, const std::filesystem::path& path) {
            link.post([this, message = toAppText(error.getMessage()), file = QString::fromStdString(path.string())] {
                emit refused(message, QFileInfo::exists(file) ? file : QString());
            });
        };
        std::vector<TaskSpec> specs;
        for (std::size_t k = 0; k < paths.size(); ++k) {
            link.progress.setStage("Reading " + names[k]);
            const QString path = QString::fromStdString(paths[k].string());
            try {
                if (isProjectFile(paths[k]))
                    link.post([this, path] { emit projectFileFound(path); });
                else if (std::error_code ignored; is_regular_file(paths[k], ignored) && isResultFile(paths[k]))
                    link.post([this, path] { emit resultFileFound(path); });
                else
                    specs.push_back(
                        {names[k], {.path = paths[k], .input = loadInput(paths[k], {}, link.progress.silent())}});
            } catch (const InputError& error) {
                reject(error, paths[k]);
            }
            link.progress.advance(1 / static_cast<double>(paths.size()));
        }
        const auto add = [&](const std::vector<TaskSpec>& added) {
            link.post([this, entries = getEntries(loadBeside(added, existing, link.progress.silent()))] {
                place(entries, {});
            });
        };
        try {
            if (!specs.empty())
                add(specs);
        } catch (const InputError&) {
            // One file's fault must not keep the others out.
            for (const TaskSpec& spec : specs) {
                try {
                    add({spec});
                } catch (const InputError& error) {
                    reject(error, spec.source.path);
                }
            }
        }
    });
}

std::vector<LoadedTask> TaskList::getTasks() const
{
    std::vector<LoadedTask> tasks(m_entries.size());
    std::ranges::transform(m_entries, tasks.begin(), &Entry::task);
    return tasks;
}

void TaskList::reinferSchemas()
{
    // The roles of arrays depend on no other input, and neither do class labels.
    if (std::ranges::all_of(m_entries, [](const Entry& entry) {
            const Schema& schema = entry.task.dataset->schema;
            return !schema.isTable && schema.target.kind != LabelKind::Regression;
        }))
        return;
    const auto isUnchanged = [](const LoadedTask& left, const LoadedTask& right) {
        return left.dataset == right.dataset;
    };
    m_jobs.start([this, isUnchanged, before = getTasks()](const JobRunner::Link& link) {
        const std::vector<LoadedTask> after = reinferTasks(before, link.progress.silent());
        if (std::ranges::equal(before, after, isUnchanged))
            return;
        link.post([this, isUnchanged, before, rebuilt = getEntries(after)] {
            // A later edit has started an inference of its own.
            if (!std::ranges::equal(before, getTasks(), isUnchanged))
                return;
            for (std::size_t row = 0; row < rebuilt.size(); ++row) {
                TaskSpec& spec = m_entries[row].task.spec;
                std::tie(spec.source, spec.parts) =
                    std::tie(rebuilt[row].task.spec.source, rebuilt[row].task.spec.parts);
                m_entries[row].task.dataset = rebuilt[row].task.dataset;
                m_entries[row].task.parts = rebuilt[row].task.parts;
                m_entries[row].thumbnails = rebuilt[row].thumbnails;
            }
            refresh();
            emit edited();
        });
    });
}

void TaskList::addExample()
{
    replace({}, [](const Progress& progress) { return loadTasks(exampleTasks(), progress); });
}

void TaskList::addTextExample()
{
    replace({}, [](const Progress& progress) {
        return loadTasks(writeTextExample(dataDirectory() / "text-example"), progress);
    });
}

void TaskList::replace(std::vector<std::string> names, std::function<std::vector<LoadedTask>(const Progress&)> make)
{
    m_jobs.start([this, names = std::move(names), make = std::move(make)](const JobRunner::Link& link) {
        link.progress.setStage("Making the tasks");
        link.post([this, names, entries = getEntries(make(link.progress))] { place(entries, names); });
    });
}

TaskList::Entries TaskList::getEntries(std::vector<LoadedTask> tasks)
{
    Entries entries;
    entries.reserve(tasks.size());
    for (LoadedTask& task : tasks) {
        QImage thumbnails = thumbnailStrip(task.named());
        entries.push_back({std::move(task), std::move(thumbnails)});
    }
    return entries;
}

std::optional<int> TaskList::findRow(const std::string& name) const
{
    const auto found = std::ranges::find(m_entries, name, [](const Entry& entry) { return entry.task.spec.name; });
    return found == m_entries.end() ? std::nullopt : std::optional(static_cast<int>(found - m_entries.begin()));
}

void TaskList::place(Entries entries, const std::vector<std::string>& replaced)
{
    int first = rowCount();
    if (const auto row = replaced.size() == 1 && entries.size() == 1 ? findRow(replaced.front()) : std::nullopt) {
        entries.front().isTarget = m_entries[*row].isTarget;
        m_entries[*row] = std::exchange(entries, {}).front();
    } else {
        for (const std::string& name : replaced) {
            if (const auto gone = findRow(name)) {
                beginRemoveRows({}, *gone, *gone);
                m_entries.erase(m_entries.begin() + *gone);
                endRemoveRows();
                first = std::min(first, *gone);
            }
        }
    }
    for (Entry& entry : entries) {
        std::string& name = entry.task.spec.name;
        name = unusedName(name, [this](const std::string& other) { return findRow(other).has_value(); });
        beginInsertRows({}, first, first);
        m_entries.insert(m_entries.begin() + first++, std::move(entry));
        endInsertRows();
    }
    reinferSchemas();
    refresh();
    emit edited();
}

void TaskList::setEntries(Entries entries)
{
    beginResetModel();
    m_entries = std::move(entries);
    endResetModel();
    refresh();
    emit edited();
}

void TaskList::refresh()
{
    m_matchedRows = m_sampling.sampling == Sampling::Matched ? matchedRowsPerClass(datasets(), m_sampling) : 0;
    if (!m_entries.empty())
        emit dataChanged(index(0), index(rowCount() - 1));
}

void TaskList::setTarget(std::optional<int> row)
{
    for (int other = 0; other < rowCount(); ++other)
        m_entries[other].isTarget = other == row;
    refresh();
    emit edited();
}

void TaskList::setSampling(const SamplingOptions& sampling)
{
    m_sampling = sampling;
    refresh();
}

std::vector<NamedDataset> TaskList::datasets() const
{
    std::vector<NamedDataset> all(m_entries.size());
    std::ranges::transform(m_entries, all.begin(), [](const Entry& entry) { return entry.task.named(); });
    return all;
}

std::optional<Index> TaskList::target() const
{
    const auto found = std::ranges::find(m_entries, true, &Entry::isTarget);
    return found == m_entries.end() ? std::nullopt : std::optional(found - m_entries.begin());
}

int TaskList::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_entries.size());
}

QString TaskList::summary(const Dataset& dataset) const
{
    return QString::fromStdString(
        fmt::format("{} of {} used\n{}, {}", withCommas(sampledCount(dataset, m_sampling, m_matchedRows)),
                    withCommas(dataset.rows()), describeLabels(dataset), describeOriginalShape(dataset)));
}

QStringList TaskList::listDiagnostics(const LoadedTask& task) const
{
    QStringList texts = toAppTexts(task.dataset->diagnostics);
    if (!m_result)
        return texts;
    const std::vector<NamedDataset>& datasets = m_result->inputs.datasets;
    const Index index = std::ranges::find(datasets, task.named()) - datasets.begin();
    if (index < std::min(std::ssize(datasets), m_result->taskCount()))
        texts += toAppTexts(m_result->tasks[index].diagnostics);
    texts.removeDuplicates();
    return texts;
}

QVariant TaskList::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const Entry& entry = m_entries.at(index.row());
    const Dataset& dataset = *entry.task.dataset;
    switch (role) {
    case Qt::DisplayRole:
    case Qt::EditRole:
        return QString::fromStdString(entry.task.spec.name);
    case Qt::ToolTipRole:
        return Qt::convertFromPlainText(
            (QString::fromStdString(dataset.texts ? dataset.source + '\n'
                                                  : fmt::format("{}\nvalues from {:.4g} to {:.4g}\n", dataset.source,
                                                                dataset.minimum, dataset.maximum)) +
             listDiagnostics(entry.task).join('\n'))
                .trimmed());
    case SummaryRole:
        return summary(dataset);
    case ThumbnailsRole:
        return entry.thumbnails;
    case IsTargetRole:
        return entry.isTarget;
    default:
        return {};
    }
}

Qt::ItemFlags TaskList::flags(const QModelIndex& index) const
{
    return QAbstractListModel::flags(index) | (index.isValid() ? Qt::ItemIsEditable : Qt::NoItemFlags);
}

bool TaskList::setData(const QModelIndex& index, const QVariant& value, int role)
{
    const std::string name = value.toString().simplified().toStdString();
    if (!index.isValid() || role != Qt::EditRole || name.empty() || name == task(index.row()).spec.name)
        return false;
    if (findRow(name)) {
        emit refused(tr("Another task is named \"%1\". Choose a different name.").arg(QString::fromStdString(name)));
        return false;
    }
    m_entries.at(index.row()).task.spec.name = name;
    refresh();
    emit edited();
    return true;
}

bool TaskList::removeRows(int row, int count, const QModelIndex& parent)
{
    if (parent.isValid() || row < 0 || count < 1 || row + count > rowCount())
        return false;
    beginRemoveRows({}, row, row + count - 1);
    m_entries.erase(m_entries.begin() + row, m_entries.begin() + row + count);
    endRemoveRows();
    reinferSchemas();
    refresh();
    emit edited();
    return true;
}

} // namespace taskscape
