#include "ui/review/row_comparison.h"

#include "core/figure/excerpt.h"
#include "ui/explore/painting.h"
#include "ui/state/thumbnails.h"

#include <QHeaderView>
#include <QPainter>
#include <QTableWidget>
#include <QVBoxLayout>

namespace taskscape {
namespace {

constexpr int maxComparedImageSize = 280;
constexpr int tileSpacing = 12;

Indices listComparedColumns(const SampleTable& table)
{
    constexpr Index maxColumnCount = 60;
    Indices columns{SampleTable::rowColumn};
    if (table.getDataset(0).isLabelled())
        columns.push_back(SampleTable::classColumn);
    for (std::int32_t column = SampleTable::firstInputField;
         !table.hasImages(0) && column < table.columnCount() && std::ssize(columns) < maxColumnCount; ++column) {
        if (table.getField(column).sources.front().exists() && !table.repeatsClass(column))
            columns.push_back(column);
    }
    // The scores come from the features, so those are seen first.
    std::ranges::stable_partition(columns, [&](auto column) {
        return column < SampleTable::firstInputField || isFeatureRole(table.getField(column).schema.role);
    });
    return columns;
}

QStringList readComparedValues(const SampleTable& table, Index row, const Indices& columns)
{
    constexpr Index maxTextWidth = 400;
    const Index task = table.getTask(row);
    const FetchedRows fetched = std::ranges::any_of(columns, [&](auto column) { return table.needsFetch(row, column); })
                                    ? table.getDataset(task).fetch(indicesFrom(row - table.getFirstRow(task), 1))
                                    : FetchedRows();
    QStringList values;
    for (const auto column : columns)
        values << QString::fromStdString(
            makeExcerpt(formatShortValue(table, table.getValue(row, column, &fetched.features), column), maxTextWidth));
    return values;
}

} // namespace

RowComparison::RowComparison() : m_values(new QTableWidget)
{
    setObjectName("rowComparison");
    m_values->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_values->setSelectionMode(QAbstractItemView::NoSelection);
    m_values->setFocusPolicy(Qt::NoFocus);
    m_values->setFrameShape(QFrame::NoFrame);
    m_values->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_values->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_values->hide();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_values);
}

void RowComparison::setAudit(const TaskAuditPtr& audit)
{
    m_audit = audit;
    m_table = audit ? std::make_shared<const SampleTable>(audit->tasks) : nullptr;
    m_columns = audit ? listComparedColumns(*m_table) : Indices();
    showRow(noRow, {});
}

void RowComparison::showRow(std::int32_t fileRow, IssueKind kind)
{
    m_jobs.cancel();
    if (fileRow == noRow)
        return showSamples({});
    std::vector<Sample> samples;
    const auto addSample = [&](Index task, std::int32_t otherRow, const QString& role) {
        if (const std::optional<Index> row = otherRow == noRow ? std::nullopt : m_table->findRow(task, otherRow))
            samples.push_back({*row, role});
    };
    const AuditedRow& findings = m_audit->result.rows[fileRow];
    addSample(0, fileRow, tr("Flagged"));
    if (kind == IssueKind::Duplicate) {
        addSample(0, findings.duplicateOf, tr("Original"));
    } else if (kind == IssueKind::Leak) {
        addSample(1, findings.leakOf, tr("In the reference"));
    } else {
        for (const auto neighbour : m_audit->result.neighbours.row(fileRow))
            addSample(0, neighbour, tr("Neighbour"));
    }
    m_jobs.start([this, samples, table = m_table, columns = m_columns,
                  imageSize = qRound(maxComparedImageSize * devicePixelRatioF())](const JobRunner::Link& link) mutable {
        for (Sample& sample : samples) {
            link.progress.throwIfCancelled();
            const Index task = table->getTask(sample.row);
            sample.values = readComparedValues(*table, sample.row, columns);
            if (table->hasImages(task))
                sample.image = makeThumbnails(table->getTasks()[task].named(),
                                              indicesFrom(sample.row - table->getFirstRow(task), 1), imageSize)
                                   .front();
        }
        link.post([this, samples] { showSamples(samples); });
    });
}

void RowComparison::showSamples(std::vector<Sample> samples)
{
    m_samples = std::move(samples);
    m_values->setVisible(!m_samples.empty() && !showsImages());
    m_values->clear();
    m_values->setRowCount(static_cast<int>(m_samples.size()));
    m_values->setColumnCount(static_cast<int>(m_columns.size()));
    for (int row = 0; row < m_values->rowCount(); ++row) {
        m_values->setVerticalHeaderItem(row, new QTableWidgetItem(m_samples[row].role));
        for (int column = 0; column < m_values->columnCount(); ++column) {
            auto* item = new QTableWidgetItem(m_samples[row].values[column]);
            item->setFont(row == 0 ? makeBoldFont(font()) : font());
            m_values->setItem(row, column, item);
        }
    }
    for (int column = 0; column < m_values->columnCount(); ++column) {
        m_values->setHorizontalHeaderItem(
            column, new QTableWidgetItem(QString::fromStdString(m_table->getColumnName(m_columns[column]))));
        const bool isText = m_table->getField(m_columns[column]).schema.role == ColumnRole::Text;
        m_values->horizontalHeader()->setSectionResizeMode(column, isText ? QHeaderView::Stretch
                                                                          : QHeaderView::ResizeToContents);
    }
    m_values->resizeRowsToContents();
    update();
}

void RowComparison::paintEvent(QPaintEvent*)
{
    if (m_samples.empty() || !showsImages())
        return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    const int lineHeight = fontMetrics().height() + 2;
    const auto drawSample = [&](const Sample& sample, const QRect& bounds, bool showsRole) {
        QRect target({}, sample.image.size().scaled(bounds.size(), Qt::KeepAspectRatio));
        target.moveCenter(bounds.center());
        painter.drawImage(target, sample.image);
        const QRect line(bounds.left(), bounds.bottom() + 2, bounds.width(), lineHeight);
        painter.setFont(makeBoldFont(font()));
        drawElidedText(painter, line, sample.values.value(1), palette().color(QPalette::Text), Qt::AlignHCenter);
        painter.setFont(font());
        drawElidedText(painter, line.translated(0, sample.values.size() > 1 ? lineHeight : 0),
                       (showsRole ? sample.role + ", " : QString()) + tr("row %1").arg(sample.values.front()),
                       palette().color(QPalette::PlaceholderText), Qt::AlignHCenter);
    };

    // A twin is as large as the flagged row, beside it. Neighbours are smaller, in rows of three below it.
    const int captionHeight = 2 * lineHeight + tileSpacing;
    const bool hasTwin = m_samples.size() == 2;
    const int largeSize = std::min({maxComparedImageSize, (width() - 3 * tileSpacing) / 2,
                                    hasTwin ? height() - captionHeight : (height() - 3 * captionHeight) * 2 / 5});
    const int largeLeft = (width() - (hasTwin ? 2 * largeSize + tileSpacing : largeSize)) / 2;
    drawSample(m_samples.front(), {largeLeft, tileSpacing / 2, largeSize, largeSize}, true);
    if (hasTwin)
        return drawSample(m_samples.back(),
                          {largeLeft + largeSize + tileSpacing, tileSpacing / 2, largeSize, largeSize}, true);
    constexpr int tilesPerRow = 3;
    const int smallSize = std::min(largeSize * 2 / 3, width() / tilesPerRow - tileSpacing);
    const int left = (width() - tilesPerRow * (smallSize + tileSpacing) + tileSpacing) / 2;
    const int top = largeSize + captionHeight + tileSpacing / 2;
    painter.setFont(font());
    drawElidedText(painter, {0, top, width(), lineHeight}, tr("Nearest neighbours"),
                   palette().color(QPalette::PlaceholderText), Qt::AlignHCenter);
    for (int index = 0; index + 1 < std::ssize(m_samples); ++index)
        drawSample(m_samples[index + 1],
                   {left + index % tilesPerRow * (smallSize + tileSpacing),
                    top + lineHeight + 4 + index / tilesPerRow * (smallSize + captionHeight), smallSize, smallSize},
                   false);
}

} // namespace taskscape
