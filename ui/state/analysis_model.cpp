#include "ui/state/analysis_model.h"

#include "core/analysis/reuse.h"
#include "core/base/errors.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/result_file.h"
#include "core/persistence/save_destination.h"
#include "core/persistence/save_tasks.h"
#include "core/store/atomic_file.h"
#include "ui/state/option_text.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

ResultPtr overview(const Library& library, const ExecutionContext& context)
{
    return compareLibrary(library, {Method::Estimate}, std::nullopt, context);
}

} // namespace

AnalysisModel::AnalysisModel(TaskList& tasks, QObject* parent) : QObject(parent), m_tasks(tasks)
{
    for (JobRunner* runner : {&m_work, &m_saves, &m_rowSaves, &tasks.jobs()}) {
        connect(runner, &JobRunner::busyChanged, this, &AnalysisModel::stateChanged);
        connect(runner, &JobRunner::progressed, this, &AnalysisModel::progressed);
    }
    for (const JobRunner* runner : {&m_work, &m_saves, &m_rowSaves})
        connect(runner, &JobRunner::failed, this, [this](const QString& message) { emit failed(message); });
    connect(&tasks, &TaskList::refused, this, [this](const QString& message, const QString& path) {
        // A run without one of its tasks is not the one that was asked for.
        m_runsWhenRead = false;
        emit failed(message, path);
    });
    connect(&tasks, &TaskList::projectFileFound, this, [this] { m_runsWhenRead = false; });
    connect(&tasks, &TaskList::edited, this, &AnalysisModel::stateChanged);
    connect(&tasks, &TaskList::resultFileFound, this, [this](const QString& path) {
        m_runsWhenRead = false;
        open(path.toStdString());
    });
    connect(&tasks.jobs(), &JobRunner::busyChanged, this, [this](bool busy) {
        if (!busy && std::exchange(m_runsWhenRead, false))
            run();
    });
}

void AnalysisModel::setOptions(const Options& options)
{
    if (getSettings(options) == getSettings(m_options) && options.encoder.isTrusted == m_options.encoder.isTrusted)
        return;
    m_options = options;
    m_tasks.setSampling(options.sampling);
    emit stateChanged();
    emit optionsChanged();
}

void AnalysisModel::show(ResultPtr result, Inputs from)
{
    m_result = std::move(result);
    m_shownInputs = std::move(from);
    emit resultChanged(m_result);
}

void AnalysisModel::compute(const Inputs& from, std::function<ResultPtr(const ExecutionContext&)> work)
{
    m_work.cancel();
    m_work.start([this, from, work = std::move(work)](const JobRunner::Link& link) {
        const std::optional<StageCache> cache = StageCache::standard();
        const auto publish = [&](const ResultPtr& result) { link.post([this, result, from] { show(result, from); }); };
        publish(work({cache ? &*cache : nullptr, nullptr, link.progress, publish}));
    });
}

void AnalysisModel::run()
{
    m_runsWhenRead = m_tasks.jobs().isBusy();
    if (m_runsWhenRead)
        return;
    compute(inputs(), [datasets = m_tasks.datasets(), request = Request{m_options, m_tasks.target()},
                       exact = exactPairs(), previous = m_result](const ExecutionContext& context) {
        const ResultPtr result =
            previous ? runAnalysis(datasets, request, context, *previous) : runAnalysis(datasets, request, context);
        return exact.empty() ? result : withExactCells(*result, pairsNamed(*result, exact), context);
    });
}

void AnalysisModel::cancel()
{
    m_runsWhenRead = false;
    m_tasks.jobs().cancel();
    m_work.cancel();
}

void AnalysisModel::clear()
{
    m_work.cancel();
    show(nullptr, {});
    emit cleared();
    emit stateChanged();
}

bool AnalysisModel::canMakeExact(TaskPair pair) const
{
    const TaskMatrix* estimate = m_result && m_result->report.finished && !m_result->inputs.tasks.empty()
                                     ? m_result->find(Method::Estimate)
                                     : nullptr;
    return estimate && !isBusy() && estimate->cell(pair.first, pair.second) == Cell::Estimated;
}

NamePairs AnalysisModel::exactPairs() const
{
    NamePairs pairs = m_options.wants(Method::Estimate) ? m_exact : NamePairs();
    std::erase_if(pairs,
                  [this](const auto& pair) { return !m_tasks.findRow(pair.first) || !m_tasks.findRow(pair.second); });
    return pairs;
}

void AnalysisModel::makeExact(TaskPair pair)
{
    m_exact.push_back(namesOfPairs(*m_result, {pair}).front());
    compute(m_shownInputs, [result = m_result, pair](const ExecutionContext& context) {
        return withExactCells(*result, {pair}, context);
    });
}

void AnalysisModel::open(const fs::path& path)
{
    m_work.cancel();
    m_work.start([this, path](const JobRunner::Link& link) {
        link.progress.setStage("Opening " + path.filename().string());
        link.post([this, result = readResultFile(path)] {
            setOptions(result->options);
            show(result, inputs());
        });
    });
}

void AnalysisModel::save(const fs::path& path, bool withWteVectors)
{
    saveFile(path, [=, result = m_result] {
        checkResultDestination(path);
        return resultFileBytes(*result, withWteVectors);
    });
}

void AnalysisModel::saveFile(const fs::path& path, std::function<std::string()> contents, std::function<void()> then)
{
    m_saves.start([this, path, contents = std::move(contents), then = std::move(then)](const JobRunner::Link& link) {
        saveAtomically(path, contents());
        link.post([this, path, then] {
            if (then)
                then();
            emit saved(QString::fromStdString(path.string()));
        });
    });
}

void AnalysisModel::saveRows(const fs::path& path, TaskMaker makeTasks)
{
    auto listed = m_tasks.entries() | std::views::transform(&TaskList::Entry::task) | std::ranges::to<std::vector>();
    m_rowSaves.start(
        [this, path, listed = std::move(listed), makeTasks = std::move(makeTasks)](const JobRunner::Link& link) {
            checkInputsAreSpared(listed, path, link.progress);
            link.post([this, path, warnings = saveTasks(makeTasks(link.progress.silent()), path, link.progress)] {
                for (const Diagnostic& warning : warnings)
                    emit saveWarned(toAppText(warning.message));
                emit saved(QString::fromStdString(path.string()));
            });
        });
}

void AnalysisModel::saveQuietly(std::function<void()> write)
{
    const auto ended = std::make_shared<std::promise<void>>();
    m_saves.start([ended, previous = std::exchange(m_lastQuietSave, ended->get_future()),
                   write = std::move(write)](const JobRunner::Link&) {
        if (previous.valid())
            previous.wait();
        // If this throws, the promise is broken, which also makes it ready.
        write();
        ended->set_value();
    });
}

void AnalysisModel::createLibrary(const fs::path& outputDirectory)
{
    compute(inputs(),
            [outputDirectory, datasets = m_tasks.datasets(), options = m_options](const ExecutionContext& context) {
                return overview(LibraryDirectory(outputDirectory).create(datasets, options, context.part(0.7)),
                                context.part(0.3));
            });
}

void AnalysisModel::addToLibrary(const fs::path& outputDirectory)
{
    compute(inputs(), [outputDirectory, tasks = m_tasks.getTasks()](const ExecutionContext& context) {
        const LibraryDirectory directory(outputDirectory);
        std::vector<NamedDataset> datasets;
        for (const LoadedTask& task : reinferTasks(tasks, context.progress.silent(), directory.readSchema()))
            datasets.push_back(task.named());
        const Diagnostics diagnostics = directory.add(datasets, context.part(0.6)).diagnostics;
        Library library = directory.read(context);
        library.diagnostics.append_range(diagnostics);
        return overview(library, context.part(0.4));
    });
}

void AnalysisModel::refitLibrary(const fs::path& outputDirectory)
{
    compute(inputs(), [outputDirectory](const ExecutionContext& context) {
        return overview(LibraryDirectory(outputDirectory).refit(context.part(0.7)), context.part(0.3));
    });
}

void AnalysisModel::openLibrary(const fs::path& outputDirectory)
{
    compute(inputs(), [outputDirectory](const ExecutionContext& context) {
        return overview(LibraryDirectory(outputDirectory).read(context), context);
    });
}

void AnalysisModel::rankLibrary(const fs::path& outputDirectory)
{
    compute(inputs(), [outputDirectory, queryTask = m_tasks.task(static_cast<int>(m_tasks.target().value_or(0)))](
                          const ExecutionContext& context) {
        const auto load = [&](const Schema& schema) {
            return reinferTasks({queryTask}, context.progress.silent(), schema).front().named();
        };
        return LibraryDirectory(outputDirectory).compare({Method::Estimate}, LibraryTarget{{}, load}, context);
    });
}

} // namespace taskscape
