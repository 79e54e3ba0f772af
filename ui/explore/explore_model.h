#pragma once

#include "core/explore/row_query.h"
#include "core/explore/sample_index.h"
#include "core/explore/similarity_search.h"
#include "ui/state/analysis_model.h"
#include "ui/state/selection_model.h"

#include <QPointer>
#include <QWidget>

namespace taskscape {

using RowMaskPtr = std::shared_ptr<const RowMask>;

/// The state that the panels of the Data workspace share: the rows of all tasks, the query that filters and sorts them,
/// and the selected rows. It is updated on workers, and only while one of its views is visible.
class ExploreModel : public QObject {
    Q_OBJECT

public:
    ExploreModel(TaskList& tasks, AnalysisModel& analysis, SelectionModel& selection, QObject* parent);

    /// The query runs only while a view with `needsOrder` is visible.
    void addView(QWidget* view, bool needsOrder);

    /// None of these is null, and they always describe the same table.
    [[nodiscard]] const SampleTablePtr& getTable() const { return m_table; }
    [[nodiscard]] const SampleIndexPtr& getIndex() const { return m_index; }
    [[nodiscard]] const std::shared_ptr<const RowOrder>& getOrder() const { return m_order; }
    [[nodiscard]] const QStringList& getColumnNames() const { return m_columnNames; }
    /// Whether the tasks or the result have changed since the table and the index were built.
    [[nodiscard]] bool isIndexStale() const { return m_isIndexStale; }
    /// Whether the shared selection has changed, and has not yet been applied to the rows.
    [[nodiscard]] bool isSelectionPending() const { return m_isSelectionPending; }

    [[nodiscard]] const RowQuery& getQuery() const { return m_query; }
    /// Why the filter is invalid; otherwise empty.
    [[nodiscard]] const QString& getQueryError() const { return m_queryError; }
    [[nodiscard]] const QString& getScopeName() const { return m_scopeName; }
    void setFilter(const QString& filter);
    void setSortColumn(std::optional<Index> column, bool isDescending);
    /// While it is not empty, the rows are ordered by their similarity to it, and not by a column.
    [[nodiscard]] const QString& getSearchSentence() const { return m_searchSentence; }
    void setSearchSentence(const QString& sentence);
    /// What a similarity search is doing; empty if none is under way.
    [[nodiscard]] const QString& getSearchProgress() const { return m_searchProgress; }
    /// Shows only `rows`, and makes them the shared selection. Null clears both.
    void setScope(RowMaskPtr rows);

    /// Null if no row is selected.
    [[nodiscard]] const RowMaskPtr& getSelectedRows() const { return m_selectedRows; }
    [[nodiscard]] Index selectedRowCount() const { return m_selectedRowCount; }
    [[nodiscard]] bool isSelected(Index row) const { return m_selectedRows && (*m_selectedRows)[row]; }
    /// The row that has the keyboard focus, and that the inspector shows if it is selected.
    [[nodiscard]] std::optional<Index> getCurrentRow() const { return m_currentRow; }
    void setCurrentRow(Index row);
    /// Those of `rows` that are in the result's sample become the shared selection.
    void selectRows(RowMaskPtr rows, std::optional<Index> currentRow);
    /// With `toggles`, the other selected rows stay selected.
    void selectRow(Index row, bool toggles = false);

    [[nodiscard]] const Selection& getSharedSelection() const { return m_selection.selection(); }
    [[nodiscard]] const ResultPtr& getResult() const { return m_analysis.result(); }

    /// Adds its scores to the table as columns. Null removes them.
    void setAudit(TaskAuditPtr audit);

    /// Reads the inputs again as one undoable edit. The task list reports a role that the column cannot have.
    void changeRole(const std::string& columnName, ColumnRole role);

signals:
    /// Row numbers from before it are invalid. The next four signals follow it.
    void tableChanged();
    void indexChanged();
    void orderChanged();
    void queryChanged();
    void searchProgressed();
    void selectedRowsChanged();
    void sharedSelectionChanged();
    void enlargementRequested();
    void mapExportRequested(bool isUmap);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void invalidateIndex();
    void invalidateOrder();
    void startPendingWork();
    void startIndexJob();
    void startQueryJob();
    void setSearchProgress(const QString& text);
    void replaceTable(SampleTablePtr table, QStringList columnNames, std::shared_ptr<const RowOrder> order);
    void applySharedSelection();
    void storeSelectedRows(RowMaskPtr rows, std::optional<Index> currentRow);
    void publishRows(RowMaskPtr rows);

    TaskList& m_tasks;
    AnalysisModel& m_analysis;
    SelectionModel& m_selection;
    std::vector<std::pair<QPointer<QWidget>, bool>> m_views;

    SampleTablePtr m_table = std::make_shared<const SampleTable>();
    SampleIndexPtr m_index = std::make_shared<const SampleIndex>(m_table, nullptr);
    std::shared_ptr<const RowOrder> m_order = std::make_shared<const RowOrder>();
    QStringList m_columnNames;
    /// The result that the index is, or is being, built for.
    ResultPtr m_indexedResult;
    TaskAuditPtr m_audit;
    RowQuery m_query;
    QString m_queryError;
    QString m_searchSentence;
    QString m_searchProgress;
    std::shared_ptr<SimilaritySearch> m_search;
    QString m_scopeName;
    RowMaskPtr m_selectedRows;
    Index m_selectedRowCount = 0;
    std::optional<Index> m_currentRow;

    bool m_isIndexStale = true;
    bool m_isOrderStale = false;
    bool m_isSelectionPending = false;
    bool m_isPublishing = false;
    JobRunner m_indexJobs{this};
    JobRunner m_queryJobs{this};
    JobRunner m_selectionJobs{this};
};

} // namespace taskscape
