#include "ui/plot/heatmap_cells.h"

namespace taskscape {
namespace {

/// White or dark text, whichever has the higher WCAG contrast ratio on `background`.
QColor chooseInk(const QColor& background)
{
    const auto toLinear = [](double channel) { return std::pow(channel, 2.2); };
    const double luminance = 0.2126 * toLinear(background.redF()) + 0.7152 * toLinear(background.greenF()) +
                             0.0722 * toLinear(background.blueF());
    return luminance < 0.22 ? QColor(Qt::white) : PlotStyle().ink;
}

} // namespace

std::pair<Index, Index> getVisibleCells(const QCPAxis& axis, Index cellCount)
{
    const Index first = std::clamp(static_cast<Index>(axis.range().lower), Index{0}, cellCount - 1);
    return {first, std::min(cellCount, static_cast<Index>(std::ceil(axis.range().upper))) - first};
}

QRectF HeatmapCells::getRect(Index row, Index column, Index rowCount, Index columnCount) const
{
    const auto toPixels = [&](Index y, Index x) {
        return QPointF(m_xAxis.coordToPixel(static_cast<double>(x)), m_yAxis.coordToPixel(static_cast<double>(y)));
    };
    return {toPixels(row, column), toPixels(row + rowCount, column + columnCount)};
}

QColor HeatmapCells::getColour(Index row, Index column) const
{
    return m_map.isMasked(row, column)             ? m_plot.style().tintPaper(0.05F)
           : std::isnan(m_map.values(row, column)) ? m_plot.style().tintPaper(0.14F)
                                                   : QColor(m_map.colours(row, column));
}

QStringList HeatmapCells::layOut()
{
    // A heatmap of more cells is read by its colours, so the absence of its values needs no footnote.
    constexpr Index maxExpectedValueCount = 400;
    std::tie(m_firstRow, m_rowCount) = getVisibleCells(m_yAxis, m_map.values.rows());
    std::tie(m_firstColumn, m_columnCount) = getVisibleCells(m_xAxis, m_map.values.cols());
    m_texts.clear();
    if (m_map.cellValues != Visibility::Hidden)
        fitValues();
    QStringList omissions;
    const bool areValuesExpected =
        m_map.cellValues == Visibility::Shown ||
        (m_map.cellValues == Visibility::Auto && m_rowCount * m_columnCount <= maxExpectedValueCount);
    if (areValuesExpected && !hasValues())
        omissions << "cell values";
    if (const int size = m_plot.style().limits.maxImageSize;
        !m_plot.style().isInteractive && std::max(m_rowCount, m_columnCount) > size)
        omissions << QString("single cells (averaged to %1 pixels)").arg(size);
    return omissions;
}

void HeatmapCells::fitValues()
{
    const bool isForced = m_map.cellValues == Visibility::Shown;
    const int minFontSize = isForced ? 6 : m_plot.style().minFontSize;
    const QSizeF cell = getRect(0, 0).size();
    // More take longer than a frame to draw.
    const Index maxCount = isForced ? 10'000 : 900;
    if (cell.height() < minFontSize + 1 || cell.width() < minFontSize || m_rowCount * m_columnCount > maxCount)
        return;
    const int maxFontSize = std::min(m_plot.getSmallFontSize(), static_cast<int>(cell.height()) - 1);
    for (const int digits : {4, 3, 2}) {
        QStringList texts;
        QString longest;
        for (Index row = m_firstRow; row < m_firstRow + m_rowCount; ++row) {
            for (Index column = m_firstColumn; column < m_firstColumn + m_columnCount; ++column) {
                const bool isZero = m_map.isMasked(row, column) && m_map.diagonal == Visibility::Auto &&
                                    !std::isnan(m_map.values(row, column));
                texts << (isZero                        ? QString("0")
                          : m_map.isMasked(row, column) ? QString()
                                                        : QString::fromStdString(m_map.cellText(row, column, digits)));
                if (texts.back().size() > longest.size())
                    longest = texts.back();
            }
        }
        const double textWidth = std::max(m_plot.measureText({longest}, maxFontSize), 1.0);
        const auto fitSize = [&](double width) {
            return static_cast<int>(maxFontSize * std::min(1.0, width / textWidth));
        };
        m_fontSize = std::max(fitSize(0.8 * cell.width()), minFontSize);
        // A fourth digit is only worth its space in a wide cell.
        if (digits == 4 ? textWidth <= 0.6 * cell.width() : fitSize(cell.width() - 3) >= m_fontSize) {
            m_texts = std::move(texts);
            return;
        }
    }
}

void HeatmapCells::paintImage(QCPPainter& painter) const
{
    QImage image(reinterpret_cast<const uchar*>(&m_map.colours(m_firstRow, m_firstColumn)),
                 static_cast<int>(m_columnCount), static_cast<int>(m_rowCount),
                 static_cast<qsizetype>(sizeof(Colour)) * m_map.colours.cols(), QImage::Format_RGB32);
    const QRectF target = getRect(m_firstRow, m_firstColumn, m_rowCount, m_columnCount);
    if (m_plot.style().isInteractive) {
        painter.drawImage(target, image);
        for (Index row = m_firstRow; !m_map.maskedColumns.empty() && row < m_firstRow + m_rowCount; ++row) {
            if (const Index column = m_map.maskedColumns[row]; column >= 0)
                painter.fillRect(getRect(row, column) & target, getColour(row, column));
        }
        return;
    }
    const VectorLimits& limits = m_plot.style().limits;
    const int size = std::max(image.width(), image.height());
    if (size > limits.maxImageSize)
        image = image.scaled(image.size().boundedTo({limits.maxImageSize, limits.maxImageSize}), Qt::IgnoreAspectRatio,
                             Qt::SmoothTransformation);
    else if (painter.modes().testFlag(QCPPainter::pmVectorized))
        image = image.scaled(image.size() * std::max(1, limits.minImageSize / size));
    painter.drawImage(target, image);
}

void HeatmapCells::paint(QCPPainter& painter) const
{
    constexpr Index maxRasterRectCount = 2500;
    const bool isVector = painter.modes().testFlag(QCPPainter::pmVectorized);
    painter.setRenderHint(QPainter::Antialiasing, false);
    if (m_rowCount * m_columnCount > (isVector ? m_plot.style().limits.maxCellCount : maxRasterRectCount)) {
        paintImage(painter);
    } else {
        // Each cell extends under the next, or viewers would show seams.
        for (Index row = m_firstRow; row < m_firstRow + m_rowCount; ++row) {
            for (Index column = m_firstColumn; column < m_firstColumn + m_columnCount; ++column)
                painter.fillRect(getRect(row, column).adjusted(0, 0, 0.7, 0.7), getColour(row, column));
        }
    }
    painter.setRenderHint(QPainter::Antialiasing);

    painter.setFont(m_plot.makeFont(std::max(m_fontSize, 1)));
    for (qsizetype index = 0; index < m_texts.size(); ++index) {
        const Index row = m_firstRow + index / m_columnCount;
        const Index column = m_firstColumn + index % m_columnCount;
        painter.setPen(m_map.isMasked(row, column) ? m_plot.style().faintInk : chooseInk(getColour(row, column)));
        painter.drawText(getRect(row, column), Qt::AlignCenter | Qt::TextSingleLine | Qt::TextDontClip, m_texts[index]);
    }
}

} // namespace taskscape
