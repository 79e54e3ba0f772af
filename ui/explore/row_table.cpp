#include "ui/explore/row_table.h"

#include "ui/explore/column_header.h"
#include "ui/explore/painting.h"
#include "ui/explore/passage.h"

#include <QPainter>
#include <QScrollBar>

namespace taskscape {
namespace {

constexpr int swatchWidth = 14;

bool isRightAligned(const SampleField& field)
{
    return !field.isCategorical && !field.isTimestamp;
}

/// The smallest width at which `title` fits in two lines.
int getTwoLineWidth(const QString& title, const QFontMetrics& metrics)
{
    int width = metrics.horizontalAdvance(title);
    for (qsizetype space = title.indexOf(' '); space >= 0; space = title.indexOf(' ', space + 1))
        width = std::min(width, std::max(metrics.horizontalAdvance(title.left(space)),
                                         metrics.horizontalAdvance(title.mid(space + 1))));
    return width;
}

/// The header's sections, without rows.
class ColumnHeaderModel final : public QAbstractTableModel {
public:
    ColumnHeaderModel(const ExploreModel& model, QObject* parent)
        : QAbstractTableModel(parent), m_table(model.getTable()), m_names(model.getColumnNames())
    {
    }

    [[nodiscard]] int rowCount(const QModelIndex&) const override { return 0; }
    [[nodiscard]] int columnCount(const QModelIndex&) const override { return static_cast<int>(m_names.size()); }
    [[nodiscard]] QVariant data(const QModelIndex&, int) const override { return {}; }

    [[nodiscard]] QVariant headerData(int section, Qt::Orientation, int role) const override
    {
        if (section < 0 || section >= m_names.size())
            return {};
        const SampleField& field = m_table->getField(section);
        const QString title =
            m_names[section] + (field.unit.empty() ? "" : QString::fromStdString(" (" + field.unit + ")"));
        if (role == Qt::ToolTipRole)
            return "<qt>" + tr("%1: %2. Click to sort.")
                                .arg(title.toHtmlEscaped(), QString::fromUtf8(toString(field.schema.role)));
        if (role == Qt::TextAlignmentRole)
            return static_cast<int>(isRightAligned(field) ? Qt::AlignRight : Qt::AlignLeft);
        return role == Qt::DisplayRole ? title : QVariant();
    }

private:
    SampleTablePtr m_table;
    QStringList m_names;
};

} // namespace

RowTable::RowTable(ExploreModel& model, QWidget* parent) : RowView(model, parent), m_header(new ColumnHeader(this))
{
    setObjectName("rowTable");
    setAccessibleName(tr("Table of rows"));
    m_header->setSectionsClickable(true);

    connect(m_header, &QHeaderView::sectionClicked, this, &RowTable::cycleSortOrder);
    connect(m_header, &QHeaderView::sectionResized, this, &RowTable::updateLayout);
    connect(&model, &ExploreModel::tableChanged, this, &RowTable::resetColumns);
    connect(&model, &ExploreModel::queryChanged, this, [this] {
        const RowQuery& query = getModel().getQuery();
        m_header->setSortIndicatorShown(query.sortColumn.has_value());
        m_header->setSortIndicator(static_cast<int>(query.sortColumn.value_or(-1)),
                                   query.isDescending ? Qt::DescendingOrder : Qt::AscendingOrder);
    });
    resetColumns();
}

void RowTable::resetColumns()
{
    constexpr Index maxMeasuredColumnCount = 100;
    constexpr Index measuredRowCount = 24;
    constexpr int maxValueWidth = 320;
    constexpr int maxTextWidth = 640;
    const SampleTable& table = *getModel().getTable();
    const QStringList& names = getModel().getColumnNames();
    const std::unique_ptr<QAbstractItemModel> previous(
        m_header->model() && m_header->model()->parent() == this ? m_header->model() : nullptr);
    m_header->setModel(new ColumnHeaderModel(getModel(), this));
    const QFontMetrics metrics = fontMetrics();
    m_header->setDefaultSectionSize(metrics.horizontalAdvance("-0.00000000") + 2 * cellPadding);
    for (int column = 0; column < names.size(); ++column) {
        m_header->setSectionHidden(column, table.repeatsClass(column));
        if (column >= maxMeasuredColumnCount || table.repeatsClass(column))
            continue;
        const int maxColumnWidth =
            table.getField(column).schema.role == ColumnRole::Text ? maxTextWidth : maxValueWidth;
        std::string longest = column < SampleTable::firstInputField ? "" : "missing";
        for (const auto row : spreadIndices(table.rowCount(), measuredRowCount)) {
            const std::string text = table.needsFetch(row, column)
                                         ? "-0.00000000"
                                         : formatShortValue(table, table.getValue(row, column), column);
            longest = text.size() > longest.size() ? text.substr(0, maxColumnWidth / 4) : longest;
        }
        const int valueWidth = metrics.horizontalAdvance(QString::fromStdString(longest) + "0") +
                               (column == SampleTable::taskColumn ? swatchWidth : 0);
        const int titleWidth =
            getTwoLineWidth(m_header->model()->headerData(column, Qt::Horizontal).toString(), m_header->fontMetrics()) +
            2;
        m_header->resizeSection(column, std::min(maxColumnWidth, std::max(valueWidth, titleWidth) + 2 * cellPadding));
    }
}

void RowTable::cycleSortOrder(int column)
{
    const RowQuery& query = getModel().getQuery();
    const bool isSorted = query.sortColumn == column;
    getModel().setSortColumn(isSorted && query.isDescending ? std::nullopt : std::optional<Index>(column),
                             isSorted && !query.isDescending);
}

void RowTable::updateLayout()
{
    const int headerHeight = getModel().getColumnNames().empty() ? 0 : 2 * fontMetrics().height() + 12;
    if (viewportMargins().top() != headerHeight)
        setViewportMargins(0, headerHeight, 0, 0);
    m_header->setGeometry(viewport()->x(), 0, viewport()->width(), headerHeight);
    horizontalScrollBar()->setRange(0, std::max(0, m_header->length() - viewport()->width()));
    horizontalScrollBar()->setPageStep(viewport()->width());
    horizontalScrollBar()->setSingleStep(40);
    RowView::updateLayout();
}

void RowTable::scrollContentsBy(int dx, int dy)
{
    m_header->setOffset(horizontalScrollBar()->value());
    RowView::scrollContentsBy(dx, dy);
}

void RowTable::paintSimilarities(QPainter& painter, Index first, Index end)
{
    const RowOrder& order = *getModel().getOrder();
    const int width = fontMetrics().horizontalAdvance("-0.00") + 2 * cellPadding;
    const int left = viewport()->width() - width;
    painter.setFont(makeBoldFont(font()));
    for (Index position = first; position < end; ++position)
        drawElidedText(painter, {left, getItemRect(position).top(), width - cellPadding, getLineHeight()},
                       QString::number(order.similarities[order.rows[position]], 'f', 2),
                       palette().color(QPalette::Text), Qt::AlignRight);
    // The cells scroll beneath these values.
    painter.setClipRect(0, 0, left, viewport()->height());
}

void RowTable::paintItems(QPainter& painter, Index first, Index end)
{
    const SampleTable& table = *getModel().getTable();
    const Indices& rows = getModel().getOrder()->rows;
    for (Index position = first; position < end; ++position) {
        const QRect line = getItemRect(position);
        if (getModel().isSelected(rows[position]))
            painter.fillRect(line, makeTranslucent(palette().color(QPalette::Highlight), 56));
        painter.fillRect(line.left(), line.bottom(), line.width(), 1,
                         makeTranslucent(palette().color(QPalette::Mid), 90));
    }
    if (!getModel().getOrder()->similarities.empty())
        paintSimilarities(painter, first, end);
    const std::vector<std::string> terms = listSearchTerms(table, getModel().getQuery().filter);
    QFont italic = font();
    italic.setItalic(true);
    TextBatch values(painter, font(), palette().color(QPalette::Text));
    TextBatch unusedValues(painter, font(), palette().color(QPalette::PlaceholderText));
    TextBatch notes(painter, italic, palette().color(QPalette::PlaceholderText));
    const std::string missingText = tr("missing").toStdString();
    for (int column = std::max(0, m_header->logicalIndexAt(0)); column < m_header->count(); ++column) {
        const int left = m_header->sectionViewportPosition(column);
        if (m_header->isSectionHidden(column))
            continue;
        if (left >= viewport()->width())
            break;
        const SampleField& field = table.getField(column);
        const Qt::Alignment alignment = isRightAligned(field) ? Qt::AlignRight : Qt::AlignLeft;
        const bool isUsed = isFeatureRole(field.schema.role) || field.schema.role == ColumnRole::Label;
        for (Index position = first; position < end; ++position) {
            const Index row = rows[position];
            const Index task = table.getTask(row);
            QRect cell(left + cellPadding, getItemRect(position).top(), m_header->sectionSize(column) - 2 * cellPadding,
                       getItemRect(position).height());
            if (column == SampleTable::taskColumn) {
                painter.fillRect(cell.left(), cell.center().y() - 3, 8, 8, getCategoryColour(task, palette()));
                cell.setLeft(cell.left() + swatchWidth);
            }
            // A column that the task lacks is left blank, which differs from a missing value.
            const bool exists = field.sources.empty()
                                    ? column != SampleTable::classColumn || table.getDataset(task).isLabelled()
                                    : field.sources[task].exists();
            const std::optional<SampleValue> value = exists ? getLoader().requestValue(row, column) : std::nullopt;
            if (value && value->isMissing())
                notes.addText(cell, missingText, alignment);
            else if (value && value->text && field.schema.role == ColumnRole::Text)
                Passage(*value->text, font(), cell.width(), 1, terms)
                    .draw(painter, {cell.left(), cell.top() + (cell.height() - fontMetrics().height()) / 2},
                          palette().color(QPalette::Text));
            else if (value)
                (isUsed ? values : unusedValues).addText(cell, formatShortValue(table, *value, column), alignment);
        }
    }
}

QString RowTable::getToolTip(Index row, const QPoint& point)
{
    const int column = m_header->logicalIndexAt(point.x());
    const std::optional<SampleValue> value = column < 0 ? std::nullopt : getLoader().requestValue(row, column);
    return value ? formatTextToolTip(getModel().getTable()->formatValue(*value, column)) : QString();
}

} // namespace taskscape
