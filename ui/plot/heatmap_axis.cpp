#include "ui/plot/heatmap_axis.h"

#include "ui/plot/heatmap_cells.h"

#include <numbers>

namespace taskscape {
namespace {

constexpr double nameGap = 5;
constexpr double stripWidth = 5;
constexpr double stripGap = 3;
/// A shorter strip has no space for a recognisable part of its task's name.
constexpr double minNamedStripLength = 30;

/// Measures only the names with the most characters, since there may be thousands.
double measureLongest(const PanelPlot& plot, QStringList names)
{
    const qsizetype count = std::min<qsizetype>(names.size(), 40);
    std::partial_sort(names.begin(), names.begin() + count, names.end(),
                      [](const QString& a, const QString& b) { return a.size() > b.size(); });
    return plot.measureText(names.first(count), plot.getSmallFontSize());
}

} // namespace

void HeatmapAxis::measure(const NamePrefix& namePrefix, const NamePrefix& taskPrefix)
{
    for (const std::string& name : m_side.shortNames)
        m_names << QString::fromStdString(namePrefix.shorten(name)).simplified();
    for (const HeatmapSide::Band& band : m_side.bands)
        m_taskNames << QString::fromStdString(taskPrefix.shorten(band.name)).simplified();
    m_nameWidth = measureLongest(m_plot, m_names);
    m_taskNameWidth = measureLongest(m_plot, m_taskNames);
}

bool HeatmapAxis::canLabelTasksInstead() const
{
    // After clustering, the classes of a task are scattered over many short strips.
    return !m_hasStripNames && m_taskNames.size() > 1 && 2 * m_taskNames.size() <= m_names.size();
}

void HeatmapAxis::arrange(double length, double maxNameDepth, double leftMargin)
{
    const int maxSize = m_plot.getSmallFontSize();
    const int minSize = m_plot.style().minFontSize;
    const double cellSize = length / static_cast<double>(m_names.size());
    const bool isThinned = cellSize + 1 < minSize;
    const double stripLength = length / static_cast<double>(std::max<qsizetype>(m_taskNames.size(), 1));
    const bool fitsStrip = stripLength >= m_taskNameWidth * minSize / maxSize + 6;
    // An elided task name is only worth its space while every class is named.
    m_hasStripNames = !m_taskNames.empty() &&
                      (fitsStrip || m_taskNames.size() == 1 || (!isThinned && stripLength >= minNamedStripLength));
    const bool labelsTasks = isThinned && canLabelTasksInstead();
    // In the window, a zoom enlarges the font, and changes task names back to class names.
    const double fontScale =
        std::clamp<double>(std::floor((labelsTasks ? stripLength : cellSize) + 1), minSize, maxSize) / maxSize;
    const double width = m_plot.style().isInteractive ? std::max(m_nameWidth, labelsTasks ? m_taskNameWidth : 0)
                                                      : (labelsTasks ? m_taskNameWidth : m_nameWidth) * fontScale;
    const double slantedDepth = (width + maxSize / 2.0) / std::numbers::sqrt2;
    m_angle =
        m_isVertical || m_names.size() == 1 || (!labelsTasks && m_nameWidth * (minSize + 1) / maxSize <= cellSize - 2)
            ? 0
        : m_taskNames.empty() && cellSize >= 1.4 * maxSize &&
                width / std::numbers::sqrt2 <= leftMargin + cellSize / 2 && slantedDepth <= maxNameDepth
            ? 45
            : 90;
    m_nameDepth = m_angle == 45                   ? slantedDepth
                  : m_isVertical || m_angle == 90 ? std::min(width + 0.5, maxNameDepth)
                                                  : maxSize + 1;
}

double HeatmapAxis::getDepth() const
{
    return nameGap + m_nameDepth + (m_taskNames.empty() ? 0 : stripGap + stripWidth) +
           (m_hasStripNames ? m_plot.getLineHeight() : 0);
}

std::pair<double, double> HeatmapAxis::getSpan(Index first, Index count) const
{
    const auto toPixels = [&](Index cell) {
        return m_axis.coordToPixel(std::clamp(static_cast<double>(cell), m_axis.range().lower, m_axis.range().upper));
    };
    return {toPixels(first), toPixels(first + count)};
}

QRectF HeatmapAxis::getBox(std::pair<double, double> span, double distance, double depth) const
{
    const QRectF area = m_plot.getArea();
    return m_isVertical ? QRectF(area.left() - distance - depth, span.first, depth, span.second - span.first)
                        : QRectF(span.first, area.bottom() + distance, span.second - span.first, depth);
}

QStringList HeatmapAxis::layOut()
{
    const int maxSize = m_plot.getSmallFontSize();
    const int minSize = m_plot.style().minFontSize;
    const double cellSize = (m_isVertical ? m_plot.height() : m_plot.width()) / m_axis.range().size();
    const auto [first, count] = getVisibleCells(m_axis, m_names.size());
    const bool labelsTasks = cellSize + 1 < minSize && canLabelTasksInstead();
    const double spacing =
        labelsTasks ? cellSize * static_cast<double>(m_names.size()) / static_cast<double>(m_taskNames.size())
                    : cellSize;
    const double maxWidth = m_angle == 45 ? m_nameWidth : m_isVertical || m_angle == 90 ? m_nameDepth : cellSize - 2;
    const double fittingSize = maxSize * maxWidth / std::max(labelsTasks ? m_taskNameWidth : m_nameWidth, 1.0);
    m_fontSize = static_cast<int>(std::clamp<double>(std::min(spacing + 1, fittingSize + 0.01), minSize, maxSize));

    m_labels.clear();
    m_positions.clear();
    QStringList omissions;
    Index candidateCount = 0;
    // A line of text is about one pixel shorter than its font size.
    const double minSpacing = m_fontSize - 1.001;
    const auto addLabel = [&](const QString& text, std::pair<double, double> span) {
        const double position = std::midpoint(span.first, span.second);
        if (m_positions.empty() || position - m_positions.back() >= minSpacing) {
            m_labels << text;
            m_positions << position;
        }
    };
    if (labelsTasks) {
        for (qsizetype band = 0; band < m_taskNames.size(); ++band) {
            if (const auto span = getSpan(m_side.bands[band].first, m_side.bands[band].count);
                span.first < span.second) {
                addLabel(m_taskNames[band], span);
                ++candidateCount;
            }
        }
        omissions << "class names";
    } else {
        const Index step = cellSize >= minSpacing ? 1 : qCeil(1.15 * m_fontSize / cellSize);
        for (Index cell = first; cell < first + count; ++cell) {
            const double centre = static_cast<double>(cell) + 0.5;
            if (!m_axis.range().contains(centre))
                continue;
            if (m_names[cell].isEmpty())
                continue;
            ++candidateCount;
            if (cell % step == 0)
                addLabel(m_names[cell], {m_axis.coordToPixel(centre), m_axis.coordToPixel(centre)});
        }
        if (!m_taskNames.empty() && !m_hasStripNames)
            omissions << "task names";
    }
    if (m_labels.size() < candidateCount)
        omissions << describeOmission(candidateCount - m_labels.size(), candidateCount,
                                      labelsTasks ? "task names" : "names");
    if (fittingSize + 0.01 < m_fontSize)
        elideLabels(maxWidth);
    return omissions;
}

void HeatmapAxis::elideLabels(double width)
{
    const QFontMetricsF metrics(m_plot.makeFont(m_fontSize));
    const qsizetype distinctCount = QSet(m_labels.begin(), m_labels.end()).size();
    const QStringList labels = m_labels;
    qsizetype maxCount = 0;
    for (const auto mode : {Qt::ElideRight, Qt::ElideMiddle, Qt::ElideLeft}) {
        QStringList elided;
        for (const QString& label : labels)
            elided << metrics.elidedText(label, mode, width);
        if (const qsizetype count = QSet(elided.begin(), elided.end()).size(); count > maxCount) {
            maxCount = count;
            m_labels = elided;
        }
        if (maxCount == distinctCount)
            return;
    }
}

void HeatmapAxis::paint(QCPPainter& painter) const
{
    const PlotStyle& style = m_plot.style();
    const QRectF area = m_plot.getArea();
    const QTransform transform = painter.transform();
    painter.setFont(m_plot.makeFont(m_fontSize));
    painter.setPen(m_hasStripNames ? style.faintInk : style.ink);
    for (qsizetype index = 0; index < m_labels.size(); ++index) {
        const bool isCentred = !m_isVertical && m_angle == 0;
        painter.translate(m_isVertical ? QPointF(area.left() - nameGap, m_positions[index])
                                       : QPointF(m_positions[index] + (m_angle == 45 ? 2 : 0),
                                                 area.bottom() + nameGap + (isCentred ? m_fontSize / 2.0 - 1 : 0)));
        painter.rotate(-m_angle);
        painter.drawText(QRectF(isCentred ? -500 : -1000, -50, 1000, 100),
                         static_cast<int>((isCentred ? Qt::AlignHCenter : Qt::AlignRight) | Qt::AlignVCenter) |
                             Qt::TextSingleLine | Qt::TextDontClip,
                         m_labels[index]);
        painter.setTransform(transform);
    }

    const double stripDistance = nameGap + m_nameDepth + stripGap;
    painter.setPen(style.ink);
    for (qsizetype index = 0; index < m_taskNames.size(); ++index) {
        const HeatmapSide::Band& band = m_side.bands[index];
        const auto span = getSpan(band.first, band.count);
        const double length = span.second - span.first;
        if (length <= 0)
            continue;
        painter.fillRect(getBox(span, stripDistance, stripWidth),
                         style.onPaper(taskColour(m_side.items[band.first].task)));
        if (!m_hasStripNames)
            continue;
        painter.setFont(m_plot.makeFont(m_plot.fitFontSize(m_taskNames[index], length - 4, m_plot.getSmallFontSize())));
        PanelPlot::write(painter, getBox(span, stripDistance + stripWidth, m_plot.getLineHeight()),
                         QFontMetricsF(painter.font()).elidedText(m_taskNames[index], Qt::ElideRight, length - 2),
                         Qt::AlignHCenter, m_isVertical);
    }
}

} // namespace taskscape
