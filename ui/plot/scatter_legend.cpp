#include "ui/plot/scatter_legend.h"

#include <ranges>

namespace taskscape {

void paintMarker(QPainter& painter, const PlotStyle& style, QPointF centre, double radius, Index series)
{
    // The corner count of a regular polygon, or 0 for a circle, and its rotation in turns.
    constexpr std::array<std::pair<int, double>, 6> shapes{
        {{0, 0}, {4, 0.125}, {3, 0.75}, {4, 0}, {3, 0.25}, {5, 0.75}}};
    const auto [cornerCount, rotation] = shapes.at(series % shapes.size());
    painter.setPen(radius > 2 ? QPen(style.paper, 0.7) : QPen(Qt::NoPen));
    painter.setBrush(style.onPaper(taskColour(series)));
    if (cornerCount == 0) {
        painter.drawEllipse(centre, radius, radius);
        return;
    }
    QPolygonF outline;
    for (int corner = 0; corner < cornerCount; ++corner)
        outline << centre + QLineF::fromPolar(radius * (cornerCount == 3 ? 1.35 : 1.2),
                                              -360 * (rotation + static_cast<double>(corner) / cornerCount))
                                .p2();
    painter.drawPolygon(outline);
}

void ScatterLegend::setEntries(const Scatter& scatter, const NamePrefix& prefix)
{
    std::vector<bool> hasMarker(scatter.legend.size());
    for (const Mark& mark : scatter.marks) {
        if (mark.size > 0 && mark.style() < std::ssize(hasMarker))
            hasMarker[mark.style()] = true;
    }
    for (Index series = 0; series < std::ssize(scatter.legend); ++series) {
        if (!scatter.legend[series].empty())
            m_entries.push_back({QString::fromStdString(prefix.shorten(scatter.legend[series])), series,
                                 !hasMarker[series] && !scatter.links.empty()});
    }
}

int ScatterLegend::arrange(const QRect& layoutRect)
{
    constexpr double markerAndGapWidth = 24;
    const int lineHeight = m_plot.getLineHeight();
    m_boxes.clear();
    QPointF next(0, 2);
    for (const Entry& entry : m_entries) {
        const double width = std::min<double>(
            m_plot.measureText({entry.name}, m_plot.getSmallFontSize()) + markerAndGapWidth, layoutRect.width());
        if (next.x() + width > layoutRect.width())
            next = {0, next.y() + lineHeight};
        if (next.y() + lineHeight > layoutRect.height() / 3.0)
            break;
        m_boxes.emplace_back(next + QPointF(layoutRect.left(), 0), QSizeF(width, lineHeight));
        next.rx() += width;
    }
    return getHeight();
}

QStringList ScatterLegend::getOmissions() const
{
    const Index count = std::ssize(m_entries) - std::ssize(m_boxes);
    return count > 0 ? QStringList(describeOmission(count, std::ssize(m_entries), "legend entries")) : QStringList();
}

void ScatterLegend::paint(QPainter& painter, double top) const
{
    painter.setFont(m_plot.makeFont(m_plot.getSmallFontSize()));
    for (const auto& [entry, relativeBox] : std::views::zip(m_entries, m_boxes)) {
        const QRectF box = relativeBox.translated(0, top);
        if (entry.isLine)
            painter.fillRect(QRectF(box.left(), box.center().y() - 1, 11, 2),
                             m_plot.style().onPaper(taskColour(entry.series)));
        else
            paintMarker(painter, m_plot.style(), {box.left() + 6, box.center().y()}, 3.6, entry.series);
        painter.setPen(m_plot.style().ink);
        PanelPlot::write(painter, box.adjusted(14, 0, -8, 0), entry.name, Qt::AlignLeft);
    }
}

} // namespace taskscape
