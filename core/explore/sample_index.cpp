#include "core/explore/sample_index.h"

#include "core/analysis/choose_encoder.h"
#include "core/analysis/preprocess.h"
#include "core/encode/encoder.h"

namespace taskscape {

SampleIndex::SampleIndex(SampleTablePtr table, ResultPtr result)
    : m_table(std::move(table)), m_result(std::move(result))
{
    if (!m_result) {
        m_tableTasks = firstIndices(m_table->taskCount());
        return;
    }
    if (m_result->inputs.space)
        m_sampledTasks = m_result->inputs.tasks;
    const std::vector<LoadedTask>& tasks = m_table->getTasks();
    const std::vector<NamedDataset>& datasets = m_result->inputs.datasets;
    m_samplesByRow.assign(m_table->rowCount(), {-1, -1});
    for (std::int32_t task = 0; task < m_result->taskCount(); ++task) {
        const TaskInfo& info = m_result->tasks[task];
        auto match = std::ranges::find_if(tasks, [&](const LoadedTask& loaded) {
            return loaded.spec.name == info.name && loaded.dataset->source == info.source;
        });
        if (match == tasks.end() && task < std::ssize(datasets))
            match = std::ranges::find(tasks, datasets[task].dataset, &LoadedTask::dataset);
        m_tableTasks.push_back(match == tasks.end() ? -1 : static_cast<std::int32_t>(match - tasks.begin()));
        Indices& rows = m_rowsBySample.emplace_back(info.rows(), -1);
        for (std::int32_t sample = 0; match != tasks.end() && sample < info.rows(); ++sample) {
            if (const auto row = m_table->findRow(m_tableTasks.back(), info.sourceRows[sample])) {
                rows[sample] = static_cast<std::int32_t>(*row);
                m_samplesByRow[*row] = {task, sample};
            }
        }
    }
}

std::optional<Index> SampleIndex::findTableTask(Index task) const
{
    return task < std::ssize(m_tableTasks) && m_tableTasks[task] >= 0 ? std::optional<Index>(m_tableTasks[task])
                                                                      : std::nullopt;
}

std::optional<Index> SampleIndex::findRow(TaskRow sample) const
{
    if (sample.task >= std::ssize(m_rowsBySample) || sample.row >= std::ssize(m_rowsBySample[sample.task]))
        return std::nullopt;
    const Index row = m_rowsBySample[sample.task][sample.row];
    return row < 0 ? std::nullopt : std::optional(row);
}

std::optional<TaskRow> SampleIndex::findSample(Index row) const
{
    return m_samplesByRow.empty() || m_samplesByRow[row].task < 0 ? std::nullopt : std::optional(m_samplesByRow[row]);
}

RowMask SampleIndex::getRowMask(const Selection& selection) const
{
    RowMask mask(m_table->rowCount());
    std::map<Index, std::vector<bool>> selectedClasses;
    for (const Item& item : selection) {
        const std::optional<Index> task = findTableTask(item.task);
        if (!task || (item.label && (!m_result || *item.label >= m_result->tasks[item.task].classCount())))
            continue;
        const Dataset& dataset = m_table->getDataset(*task);
        if (!item.label || (!item.row && m_result->inputs.isUnlabelled)) {
            std::fill_n(mask.begin() + m_table->getFirstRow(*task), dataset.rows(), 1);
            continue;
        }
        const std::vector<std::string>& names = dataset.labels.names;
        const auto name =
            item.row ? names.end() : std::ranges::find(names, m_result->tasks[item.task].classNames[*item.label]);
        if (name != names.end()) {
            selectedClasses.try_emplace(*task, names.size()).first->second[name - names.begin()] = true;
            continue;
        }
        // A sample, or a k-means cluster, which only sampled rows belong to.
        const auto [first, count] = getRows(*m_result, item);
        for (const auto sample : indicesFrom(first, count)) {
            if (const auto row = findRow({static_cast<std::int32_t>(item.task), sample}))
                mask[*row] = 1;
        }
    }
    for (const auto& [task, isSelected] : selectedClasses) {
        Index row = m_table->getFirstRow(task);
        for (const auto code : m_table->getDataset(task).labels.codes)
            mask[row++] |= isSelected[code] ? 1 : 0;
    }
    return mask;
}

Selection SampleIndex::makeSelection(const RowMask& rows) const
{
    Selection selection;
    for (Index task = 0; task < std::ssize(m_rowsBySample); ++task) {
        const TaskInfo& info = m_result->tasks[task];
        Index sample = 0;
        for (Index label = 0; label < info.classCount(); ++label) {
            for (const Index end = std::min(sample + info.classCounts[label], info.rows()); sample < end; ++sample) {
                if (const auto row = m_rowsBySample[task][sample]; row >= 0 && rows[row])
                    selection.push_back({task, label, sample});
            }
        }
    }
    return selection;
}

std::string SampleIndex::describeItems(const Selection& selection) const
{
    constexpr std::size_t maxNameCount = 2;
    if (selection.front().row)
        return counted(std::ssize(selection), "sample", "samples");
    if (selection.size() > maxNameCount)
        return withCommas(std::ssize(selection)) + (selection.front().label ? " classes" : " tasks");
    std::vector<std::string> names;
    for (const Item& item : selection) {
        if (m_result && existsIn(*m_result, {item}))
            names.push_back(formatName(*m_result, item));
        else if (const auto task = findTableTask(item.task))
            names.push_back(m_table->getTasks()[*task].spec.name);
    }
    return listed(names);
}

std::shared_ptr<const Encoder> SampleIndex::loadEncoder(const Progress& progress) const
{
    const std::scoped_lock lock(m_encoderMutex);
    const FeatureSpace& space = m_result->inputs.space.value();
    if (space.encoding && !m_encoder) {
        progress.setStage("Loading " + space.encoding->title);
        auto encoder = openEncoder(m_result->inputs.datasets, m_result->options, space, nullptr, progress);
        // It throws if the model has changed since the run.
        std::ignore = encoder->restoreSpace(space, m_result->options.space);
        m_encoder = std::move(encoder);
    }
    return m_encoder;
}

std::vector<RowNeighbour> SampleIndex::findNeighbours(Index row, Index count, const Progress& progress) const
{
    if (m_sampledTasks.empty())
        return {};
    const std::optional<TaskRow> sample = findSample(row);
    RowVector query;
    if (sample) {
        query = m_sampledTasks[sample->task]->features()->values(sample->row, 1);
    } else {
        const FeatureSpace& space = *m_result->inputs.space;
        const Index task = m_table->getTask(row);
        Diagnostics diagnostics;
        if (space.hasTextColumn() != (m_table->findText(row) != nullptr))
            return {};
        const std::shared_ptr<const Encoder> encoder = loadEncoder(progress.part(0));
        const NamedDataset named = m_table->getTasks()[task].named();
        const Indices rows = indicesFrom(row - m_table->getFirstRow(task), 1);
        try {
            FetchedRows fetched = encoder ? encoder->encodeRows(named, rows, space, diagnostics, progress.part(0))
                                          : intoSpace(named, rows, space, diagnostics);
            applyFitted(space, fetched.features);
            query = fetched.features.values();
            if (!fetched.unreadable.empty() || !query.allFinite())
                return {};
        } catch (const InputError&) {
            // The task was added or changed after the run, and does not fit its space.
            return {};
        }
    }
    return findNearestRows(
        m_sampledTasks, query, count, [&](TaskRow other) { return other != sample && findRow(other); },
        progress.silent());
}

Indices SampleIndex::findTypicalRows(const Item& item, Index count, const Progress& progress) const
{
    if (!m_result || m_result->inputs.tasks.empty() || !existsIn(*m_result, {item}))
        return {};
    const TaskPtr& task = m_result->inputs.tasks[item.task];
    const auto taskIndex = static_cast<std::int32_t>(item.task);
    const Indices labels = item.label ? indicesFrom(*item.label, 1) : spreadIndices(task->classCount(), count);
    Indices rows;
    for (const auto label : labels) {
        const auto [first, size] = getRows(*m_result, {item.task, label});
        RowVector mean = RowVector::Zero(task->features()->width());
        for (Index row = first; row < first + size; ++row)
            task->features()->addRow(row, 1 / static_cast<double>(size), mean.data());
        const auto isMember = [&](TaskRow sample) {
            return task->labels()[sample.row] == label && findRow({taskIndex, sample.row});
        };
        for (const RowNeighbour& nearest :
             findNearestRows({task}, mean, count / std::ssize(labels), isMember, progress.silent()))
            rows.push_back(static_cast<std::int32_t>(*findRow({taskIndex, nearest.row.row})));
    }
    return rows;
}

} // namespace taskscape
