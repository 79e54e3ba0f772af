#include "ui/review/review_model.h"

namespace taskscape {

ReviewModel::ReviewModel(TaskList& tasks, AnalysisModel& analysis, QObject* parent)
    : QObject(parent), m_tasks(tasks), m_analysis(analysis)
{
    constexpr int runDelayMilliseconds = 1500;
    m_runTimer.setSingleShot(true);
    m_runTimer.setInterval(runDelayMilliseconds);
    connect(&m_runTimer, &QTimer::timeout, this, [this] {
        // Training takes too long to start unasked.
        if (m_analysis.isOutdated() && std::ranges::none_of(m_analysis.options().methods, [](Method method) {
                return getMethodInfo(method).needsNetwork();
            }))
            m_analysis.run();
    });
    connect(&tasks, &TaskList::edited, this, &ReviewModel::followTaskEdit);
    connect(&analysis, &AnalysisModel::resultChanged, this, &ReviewModel::recordInitialDistance);
    connect(&analysis, &AnalysisModel::cleared, this, [this] {
        m_jobs.cancel();
        m_audit = nullptr;
        emit auditChanged();
    });
}

void ReviewModel::startAudit(int task, std::optional<int> reference)
{
    std::vector tasks{m_tasks.task(task)};
    if (reference)
        tasks.push_back(m_tasks.task(*reference));
    m_jobs.cancel();
    m_jobs.start([this, tasks = std::move(tasks), options = m_analysis.options()](const JobRunner::Link& link) {
        const std::optional<StageCache> cache = StageCache::standard();
        link.post([this, audit = auditTask(tasks, options, {cache ? &*cache : nullptr, nullptr, link.progress})] {
            m_audit = audit;
            m_editedDataset = audit->tasks.front().dataset;
            m_keptRows.clear();
            m_initialDistance = missing;
            emit auditChanged();
            recordInitialDistance();
        });
    });
}

const LoadedTask* ReviewModel::findTask() const
{
    const auto found = std::ranges::find_if(
        m_tasks.entries(), [&](const TaskList::Entry& entry) { return m_audit && m_audit->appliesTo(entry.task); });
    return found == m_tasks.entries().end() ? nullptr : &found->task;
}

ReviewModel::Decision ReviewModel::getDecision(std::int32_t fileRow) const
{
    const std::optional<std::string> className = findRowClass(*findTask()->dataset, fileRow);
    return !className                                                            ? Decision::Removed
           : className != findRowClass(*m_audit->tasks.front().dataset, fileRow) ? Decision::Relabelled
           : m_keptRows.contains(fileRow)                                        ? Decision::Kept
                                                                                 : Decision::Pending;
}

void ReviewModel::keepRow(std::int32_t fileRow)
{
    m_keptRows.insert(fileRow);
    emit decisionsChanged();
}

void ReviewModel::removeRows(const Indices& fileRows)
{
    applySteps({{.kind = TaskStep::Kind::Remove, .fileRows = fileRows}});
}

void ReviewModel::relabelRows(const std::map<std::string, Indices>& fileRowsByClass)
{
    std::vector<TaskStep> steps;
    steps.reserve(fileRowsByClass.size());
    for (const auto& [className, fileRows] : fileRowsByClass)
        steps.push_back({.kind = TaskStep::Kind::Relabel, .values = {className}, .fileRows = fileRows});
    applySteps(steps);
}

void ReviewModel::applySteps(const std::vector<TaskStep>& steps)
{
    TaskList::Entries entries = m_tasks.entries();
    for (TaskList::Entry& entry : entries) {
        if (m_audit->appliesTo(entry.task))
            entry.task = withSteps(entry.task, steps);
    }
    m_tasks.setEntries(std::move(entries));
}

void ReviewModel::followTaskEdit()
{
    if (const LoadedTask* task = findTask(); task && std::exchange(m_editedDataset, task->dataset) != task->dataset)
        m_runTimer.start();
    emit decisionsChanged();
}

void ReviewModel::recordInitialDistance()
{
    if (const LoadedTask* task = findTask();
        task && task->dataset == m_audit->tasks.front().dataset && !std::isnan(getCurrentDistance()))
        m_initialDistance = getCurrentDistance();
    emit decisionsChanged();
}

double ReviewModel::getCurrentDistance() const
{
    const ResultPtr& result = m_analysis.result();
    const TaskMatrix* matrix = result && !m_analysis.isOutdated() ? result->find(Method::Otdd) : nullptr;
    if (!matrix || !findTask() || m_audit->tasks.size() < 2)
        return missing;
    const std::optional<int> task = m_tasks.findRow(m_audit->tasks.front().spec.name);
    const std::optional<int> reference = m_tasks.findRow(m_audit->tasks.back().spec.name);
    return task && reference && matrix->isUsable(*task, *reference) ? matrix->values(*task, *reference) : missing;
}

} // namespace taskscape
