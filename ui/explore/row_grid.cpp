#include "ui/explore/row_grid.h"

#include "core/figure/excerpt.h"
#include "ui/explore/painting.h"
#include "ui/explore/passage.h"

#include <QPainter>
#include <QWheelEvent>

namespace taskscape {
namespace {

constexpr int tileMargin = 4;
constexpr int taskBarHeight = 3;
constexpr int minTextCardWidth = 300;

} // namespace

RowGrid::RowGrid(ExploreModel& model, QWidget* parent) : RowView(model, parent)
{
    setObjectName("rowGrid");
    setAccessibleName(tr("Grid of images or texts"));
    // A scroll bar that came and went would change the number of images in a line.
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
}

void RowGrid::setImageSize(int size)
{
    size = std::clamp(size, minImageSize, maxImageSize);
    if (std::exchange(m_imageSize, size) == size)
        return;
    updateLayout();
    emit imageSizeChanged(size);
}

int RowGrid::getLineHeight() const
{
    if (getModel().getTable()->hasText())
        return (getTextLineCount() + 1) * fontMetrics().height() + 3 * tileMargin;
    return m_imageSize + taskBarHeight + fontMetrics().height() + 2 * tileMargin;
}

int RowGrid::getItemsPerLine() const
{
    return std::max(1, viewport()->width() /
                           (getModel().getTable()->hasText() ? minTextCardWidth : m_imageSize + 2 * tileMargin));
}

void RowGrid::paintTextCards(QPainter& painter, Index first, Index end)
{
    const SampleTable& table = *getModel().getTable();
    const RowOrder& order = *getModel().getOrder();
    const std::vector<std::string> terms = listSearchTerms(table, getModel().getQuery().filter);
    const QColor secondary = palette().color(QPalette::PlaceholderText);
    for (Index position = first; position < end; ++position) {
        const Index row = order.rows[position];
        const QRect tile = getItemRect(position);
        if (getModel().isSelected(row))
            painter.fillRect(tile, makeTranslucent(palette().color(QPalette::Highlight), 56));
        const QRect card = tile.adjusted(2 * tileMargin, tileMargin + 1, -2 * tileMargin, -tileMargin - 1);
        painter.fillRect(card.left(), card.top(), taskBarHeight, card.height(),
                         getCategoryColour(table.getTask(row), palette()));
        const QRect content = card.adjusted(taskBarHeight + 2 * tileMargin, 0, 0, 0);
        QRect caption(content.left(), content.top(), content.width(), fontMetrics().height());
        painter.setFont(makeSmallFont(font()));
        if (!order.similarities.empty()) {
            drawElidedText(painter, caption, QString::number(order.similarities[row], 'f', 2),
                           palette().color(QPalette::Text), Qt::AlignRight);
            caption.setRight(caption.right() - fontMetrics().horizontalAdvance("-0.00 "));
        }
        drawElidedText(painter, caption, QString::fromStdString(table.formatRowName(row)), secondary);
        const QPoint textCorner(content.left(), caption.bottom() + 1);
        if (const std::string* text = table.findText(row))
            Passage(*text, font(), content.width(), getTextLineCount(), terms)
                .draw(painter, textCorner, palette().color(QPalette::Text));
        else if (const int size = content.bottom() - textCorner.y(); table.hasImages(table.getTask(row)))
            getLoader().drawImage(painter, {textCorner, QSize(size, size)}, row);
    }
}

void RowGrid::paintItems(QPainter& painter, Index first, Index end)
{
    const SampleTable& table = *getModel().getTable();
    if (table.hasText())
        return paintTextCards(painter, first, end);
    TextBatch captions(painter, makeSmallFont(font()), palette().color(QPalette::PlaceholderText));
    TextBatch selectedCaptions(painter, makeSmallFont(font()), palette().color(QPalette::HighlightedText));
    for (Index position = first; position < end; ++position) {
        const Index row = getModel().getOrder()->rows[position];
        const QRect tile = getItemRect(position);
        const QRect image(tile.left() + (tile.width() - m_imageSize) / 2, tile.top() + tileMargin, m_imageSize,
                          m_imageSize);
        const bool isSelected = getModel().isSelected(row);
        if (isSelected)
            painter.fillRect(tile.adjusted(1, 1, -1, -1), palette().highlight());
        getLoader().drawImage(painter, image, row);
        painter.fillRect(image.left(), image.bottom() + 1, m_imageSize, taskBarHeight,
                         getCategoryColour(table.getTask(row), palette()));
        const std::string* className = table.getValue(row, SampleTable::classColumn).text;
        (isSelected ? selectedCaptions : captions)
            .addText(tile.adjusted(2, tileMargin + m_imageSize + taskBarHeight, -2, -tileMargin / 2),
                     className ? *className : std::to_string(table.getFileRow(row)), Qt::AlignHCenter);
    }
}

QString RowGrid::getToolTip(Index row, const QPoint&)
{
    const std::string* text = getModel().getTable()->findText(row);
    return QString::fromStdString(getModel().getTable()->formatRowName(row)) +
           (text ? '\n' + formatTextToolTip(markIfEmpty(*text)) : QString());
}

void RowGrid::wheelEvent(QWheelEvent* event)
{
    constexpr double pixelsPerDegree = 14.0 / 15;
    if (event->modifiers().testFlag(Qt::ControlModifier))
        setImageSize(m_imageSize + qRound(pixelsPerDegree * event->angleDelta().y() / 8));
    else
        RowView::wheelEvent(event);
}

} // namespace taskscape
