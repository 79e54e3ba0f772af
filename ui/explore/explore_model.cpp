#include "ui/explore/explore_model.h"

#include "core/explore/column_roles.h"

#include <QEvent>
#include <QScopedValueRollback>

namespace taskscape {
namespace {

bool areSameTasks(const std::vector<LoadedTask>& left, const std::vector<LoadedTask>& right)
{
    return std::ranges::equal(left, right, {}, &LoadedTask::named, &LoadedTask::named);
}

} // namespace

ExploreModel::ExploreModel(TaskList& tasks, AnalysisModel& analysis, SelectionModel& selection, QObject* parent)
    : QObject(parent), m_tasks(tasks), m_analysis(analysis), m_selection(selection), m_indexedResult(analysis.result())
{
    connect(&tasks, &TaskList::edited, this, &ExploreModel::invalidateIndex);
    connect(&analysis, &AnalysisModel::resultChanged, this, [this](const ResultPtr& result) {
        // The partial results of one run share their sampled rows.
        if (result && m_indexedResult && !result->inputs.tasks.empty() &&
            result->inputs.tasks == m_indexedResult->inputs.tasks)
            return;
        m_indexedResult = result;
        invalidateIndex();
        emit sharedSelectionChanged();
    });
    connect(&selection, &SelectionModel::changed, this, [this] {
        if (!m_isPublishing) {
            m_selectionJobs.cancel();
            m_isSelectionPending = true;
            storeSelectedRows(nullptr, std::nullopt);
            startPendingWork();
        }
        emit sharedSelectionChanged();
    });
    connect(&m_queryJobs, &JobRunner::failed, this, [this](const QString& message) {
        m_queryError = message;
        // The similarities belong to the previous sentence or encoder.
        if (!m_order->similarities.empty()) {
            RowOrder order{m_order->rows, m_order->positions};
            std::ranges::sort(order.rows);
            for (std::int32_t position = 0; position < std::ssize(order.rows); ++position)
                order.positions[order.rows[position]] = position;
            m_order = std::make_shared<const RowOrder>(std::move(order));
            emit orderChanged();
        }
        emit queryChanged();
    });
    connect(&m_queryJobs, &JobRunner::progressed, this, [this](double, const QString& text) {
        if (!m_searchSentence.isEmpty())
            setSearchProgress(text);
    });
    connect(&m_queryJobs, &JobRunner::busyChanged, this, [this] { setSearchProgress({}); });
    connect(&analysis, &AnalysisModel::optionsChanged, this, [this] {
        if (!m_searchSentence.isEmpty() && m_search && !m_search->isBuiltFor(m_table, m_analysis.options()))
            invalidateOrder();
    });
}

void ExploreModel::addView(QWidget* view, bool needsOrder)
{
    m_views.emplace_back(view, needsOrder);
    view->installEventFilter(this);
}

bool ExploreModel::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Show)
        startPendingWork();
    return QObject::eventFilter(watched, event);
}

void ExploreModel::invalidateIndex()
{
    m_indexJobs.cancel();
    m_selectionJobs.cancel();
    m_isIndexStale = true;
    startPendingWork();
}

void ExploreModel::invalidateOrder()
{
    m_queryJobs.cancel();
    m_isOrderStale = true;
    m_queryError.clear();
    emit queryChanged();
    startPendingWork();
}

void ExploreModel::startPendingWork()
{
    const auto isVisible = [](const auto& view) { return view.first && view.first->isVisible(); };
    if (std::ranges::none_of(m_views, isVisible))
        return;
    if (m_isIndexStale) {
        if (!m_indexJobs.isBusy())
            startIndexJob();
        return;
    }
    if (std::exchange(m_isSelectionPending, false))
        applySharedSelection();
    if (m_isOrderStale &&
        std::ranges::any_of(m_views, [&](const auto& view) { return view.second && isVisible(view); }))
        startQueryJob();
}

void ExploreModel::startIndexJob()
{
    m_indexJobs.start([this, tasks = m_tasks.getTasks(), table = m_table, audit = m_audit,
                       result = m_indexedResult](const JobRunner::Link& link) mutable {
        QStringList names;
        std::shared_ptr<const RowOrder> order;
        if (!areSameTasks(tasks, table->getTasks()) || audit != table->getAudit()) {
            table = std::make_shared<const SampleTable>(std::move(tasks), audit);
            order = std::make_shared<const RowOrder>(runRowQuery(*table, {}));
            for (Index column = 0; table->taskCount() > 0 && column < table->columnCount(); ++column)
                names << QString::fromStdString(table->getColumnName(column));
        }
        link.post([this, table, names, order, index = std::make_shared<const SampleIndex>(table, result)] {
            m_index = index;
            m_isIndexStale = false;
            if (order)
                replaceTable(table, names, order);
            emit indexChanged();
            startPendingWork();
        });
    });
}

void ExploreModel::replaceTable(SampleTablePtr table, QStringList columnNames, std::shared_ptr<const RowOrder> order)
{
    m_queryJobs.cancel();
    const Index sortColumn = m_query.sortColumn ? columnNames.indexOf(m_columnNames[*m_query.sortColumn]) : -1;
    m_query.sortColumn = sortColumn < 0 ? std::nullopt : std::optional(sortColumn);
    m_query.scope = nullptr;
    m_scopeName.clear();
    m_queryError.clear();
    m_table = std::move(table);
    m_search = nullptr;
    m_searchSentence.clear();
    m_columnNames = std::move(columnNames);
    m_order = std::move(order);
    m_selectedRows = nullptr;
    m_selectedRowCount = 0;
    m_currentRow.reset();
    m_isOrderStale = m_table->taskCount() > 0 && (m_query.sortColumn || !m_query.filter.empty());
    m_isSelectionPending = true;
    emit tableChanged();
    emit orderChanged();
    emit queryChanged();
    emit selectedRowsChanged();
}

void ExploreModel::startQueryJob()
{
    m_isOrderStale = false;
    if (!m_searchSentence.isEmpty() && !(m_search && m_search->isBuiltFor(m_table, m_analysis.options())))
        m_search = std::make_shared<SimilaritySearch>(m_table, m_analysis.options());
    m_queryJobs.start([this, table = m_table, query = m_query, search = m_search,
                       sentence = m_searchSentence.toStdString()](const JobRunner::Link& link) {
        RowOrder found = runRowQuery(*table, query, link.progress);
        if (!sentence.empty()) {
            const std::optional<StageCache> cache = StageCache::standard();
            found = search->rankRows(std::move(found.rows), sentence, cache ? &*cache : nullptr, link.progress);
        }
        link.post([this, order = std::make_shared<const RowOrder>(std::move(found))] {
            m_order = order;
            emit orderChanged();
        });
    });
}

void ExploreModel::setFilter(const QString& filter)
{
    if (std::exchange(m_query.filter, filter.toStdString()) != filter.toStdString())
        invalidateOrder();
}

void ExploreModel::setSortColumn(std::optional<Index> column, bool isDescending)
{
    m_query.sortColumn = column;
    m_query.isDescending = isDescending;
    m_searchSentence.clear();
    invalidateOrder();
}

void ExploreModel::setSearchSentence(const QString& sentence)
{
    m_searchSentence = sentence.trimmed();
    if (!m_searchSentence.isEmpty())
        m_query.sortColumn.reset();
    invalidateOrder();
}

void ExploreModel::setSearchProgress(const QString& text)
{
    if (std::exchange(m_searchProgress, text) != text)
        emit searchProgressed();
}

void ExploreModel::setScope(RowMaskPtr rows)
{
    const Index rowCount = rows ? std::ranges::count(*rows, 1) : 0;
    m_query.scope = rowCount > 0 ? std::move(rows) : nullptr;
    m_scopeName = rowCount > 0 ? QString::fromStdString(counted(rowCount, "sample", "samples")) : QString();
    storeSelectedRows(nullptr, std::nullopt);
    publishRows(m_query.scope);
    invalidateOrder();
}

void ExploreModel::applySharedSelection()
{
    const Selection& items = m_selection.selection();
    RowMaskPtr mask = items.empty() ? nullptr : std::make_shared<const RowMask>(m_index->getRowMask(items));
    const Index firstRow = mask ? std::ranges::find(*mask, 1) - mask->begin() : m_table->rowCount();
    if (firstRow == m_table->rowCount())
        mask = nullptr;
    // One sample, or a pair of them, is shown among the other rows.
    const bool isHighlighted =
        mask && items.size() <= 2 && std::ranges::all_of(items, [](const Item& item) { return item.row.has_value(); });
    if (isHighlighted)
        storeSelectedRows(std::exchange(mask, nullptr), firstRow);
    if (mask || m_query.scope) {
        m_scopeName = mask ? QString::fromStdString(m_index->describeItems(items)) : QString();
        m_query.scope = std::move(mask);
        invalidateOrder();
    }
}

void ExploreModel::storeSelectedRows(RowMaskPtr rows, std::optional<Index> currentRow)
{
    m_selectedRowCount = rows ? std::ranges::count(*rows, 1) : 0;
    m_selectedRows = m_selectedRowCount > 0 ? std::move(rows) : nullptr;
    m_currentRow = currentRow;
    emit selectedRowsChanged();
}

void ExploreModel::setCurrentRow(Index row)
{
    m_currentRow = row;
    emit selectedRowsChanged();
}

void ExploreModel::selectRows(RowMaskPtr rows, std::optional<Index> currentRow)
{
    storeSelectedRows(std::move(rows), currentRow);
    publishRows(m_selectedRows);
}

void ExploreModel::selectRow(Index row, bool toggles)
{
    RowMask mask = toggles && m_selectedRows ? *m_selectedRows : RowMask(m_table->rowCount());
    mask[row] ^= 1;
    selectRows(std::make_shared<const RowMask>(std::move(mask)), row);
}

void ExploreModel::publishRows(RowMaskPtr rows)
{
    m_selectionJobs.cancel();
    // The items of a stale index would refer to another result.
    m_selectionJobs.start(
        [this, index = m_index, rows = m_isIndexStale ? nullptr : std::move(rows)](const JobRunner::Link& link) {
            link.post([this, items = std::make_shared<Selection>(rows ? index->makeSelection(*rows) : Selection())] {
                const QScopedValueRollback publishing(m_isPublishing, true);
                m_selection.select(std::move(*items));
            });
        });
}

void ExploreModel::setAudit(TaskAuditPtr audit)
{
    m_audit = std::move(audit);
    invalidateIndex();
}

void ExploreModel::changeRole(const std::string& columnName, ColumnRole role)
{
    m_tasks.jobs().start([self = QPointer(this), &list = m_tasks, before = m_tasks.getTasks(), columnName,
                          role](const JobRunner::Link& link) {
        link.progress.setStage("Changing the role of " + columnName);
        link.post([self, &list, before, columnName, role,
                   entries = TaskList::getEntries(changeColumnRole(before, columnName, role, link.progress))] mutable {
            // Another edit has finished in the meantime, and must not be overwritten.
            if (!areSameTasks(before, list.getTasks()))
                return self ? self->changeRole(columnName, role) : void();
            for (std::size_t task = 0; task < entries.size(); ++task)
                entries[task].isTarget = list.entries()[task].isTarget;
            list.setEntries(std::move(entries));
        });
    });
}

} // namespace taskscape
