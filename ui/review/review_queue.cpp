#include "ui/review/review_queue.h"

#include "ui/panels/widgets.h"

#include <QGuiApplication>
#include <QPalette>

namespace taskscape {
namespace {

enum QueueColumn { QueueRowColumn, QueueFindingColumn, QueueDecisionColumn, QueueColumnCount };

} // namespace

ReviewQueue::ReviewQueue(const ReviewModel& model, QObject* parent) : QAbstractTableModel(parent), m_model(model)
{
    connect(&model, &ReviewModel::decisionsChanged, this, [this] {
        if (rowCount() > 0)
            emit dataChanged(index(0, 0), index(rowCount() - 1, QueueDecisionColumn));
    });
}

void ReviewQueue::setKind(IssueKind kind)
{
    beginResetModel();
    m_kind = kind;
    m_fileRows = m_model.getAudit() ? m_model.getAudit()->result.listFlaggedRows(kind) : Indices();
    // A row without a label is scored, but is not in the task.
    std::erase_if(m_fileRows, [&](auto row) { return !findRowClass(*m_model.getAudit()->tasks.front().dataset, row); });
    endResetModel();
}

std::int32_t ReviewQueue::getFileRow(const QModelIndex& index) const
{
    return index.isValid() ? m_fileRows[index.row()] : noRow;
}

QModelIndex ReviewQueue::findIndex(std::int32_t fileRow) const
{
    return index(static_cast<int>(std::ranges::find(m_fileRows, fileRow) - m_fileRows.begin()), 0);
}

Indices ReviewQueue::listPendingRows() const
{
    Indices pending = m_model.findTask() ? m_fileRows : Indices();
    std::erase_if(pending, [&](auto row) { return m_model.getDecision(row) != ReviewModel::Decision::Pending; });
    return pending;
}

int ReviewQueue::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_fileRows.size());
}

int ReviewQueue::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : QueueColumnCount;
}

QString ReviewQueue::describeDecision(std::int32_t fileRow) const
{
    switch (m_model.findTask() ? m_model.getDecision(fileRow) : ReviewModel::Decision::Pending) {
    case ReviewModel::Decision::Kept:
        return tr("kept");
    case ReviewModel::Decision::Removed:
        return tr("removed");
    case ReviewModel::Decision::Relabelled:
        return tr("now %1").arg(
            QString::fromStdString(findRowClass(*m_model.findTask()->dataset, fileRow).value_or("")));
    case ReviewModel::Decision::Pending:
        break;
    }
    return {};
}

QVariant ReviewQueue::data(const QModelIndex& index, int role) const
{
    const std::int32_t fileRow = getFileRow(index);
    if (fileRow == noRow || !m_model.getAudit())
        return {};
    if (role == Qt::ForegroundRole && !describeDecision(fileRow).isEmpty())
        return QGuiApplication::palette().placeholderText();
    const AuditResult& audit = m_model.getAudit()->result;
    const AuditedRow& row = audit.rows[fileRow];
    if (role == Qt::ToolTipRole)
        return makeToolTip(QString::fromStdString(describeIssue(audit, row, m_kind)));
    if (role != Qt::DisplayRole)
        return {};
    if (index.column() != QueueFindingColumn)
        return index.column() == QueueRowColumn ? QString::number(fileRow) : describeDecision(fileRow);
    if (m_kind == IssueKind::Label)
        return QString::fromStdString(fmt::format("{} → {}, {:.0f}%", audit.classNames[row.label],
                                                  audit.classNames[row.suggestedLabel], 100 * row.labelScore));
    if (m_kind == IssueKind::Outlier)
        return tr("score %1").arg(row.outlierScore, 0, 'f', 1);
    const bool isLeak = m_kind == IssueKind::Leak;
    return ((isLeak ? row.isExactLeak : row.isExactDuplicate) ? tr("= row %1") : tr("≈ row %1"))
        .arg(isLeak ? row.leakOf : row.duplicateOf);
}

QVariant ReviewQueue::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (role != Qt::DisplayRole || orientation != Qt::Horizontal)
        return {};
    return QStringList{tr("Row"), tr("Finding"), tr("Decision")}.value(section);
}

} // namespace taskscape
