#include "ui/plot/marks_plot.h"
#include "ui/plot/scatter_axes.h"
#include "ui/plot/scatter_legend.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

class ScatterPlot final : public MarksPlot {
public:
    ScatterPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& look)
        : MarksPlot(plot, panel, look), m_scatter(std::get<Scatter>(panel.content)),
          m_axes(*this, m_scatter, *xAxis(), *yAxis()), m_legend(*this)
    {
    }

    [[nodiscard]] PanelGeometry getGeometry() const override
    {
        PanelGeometry geometry = MarksPlot::getGeometry();
        geometry.markers = m_markers;
        geometry.labels = m_labels;
        geometry.xTicks = xAxis()->tickVectorLabels();
        geometry.yTicks = yAxis()->tickVectorLabels();
        return geometry;
    }

private:
    /// More are plain dots, written straight into an image.
    static constexpr Index maxShapes = 1500;

    /// What is needed of a mark to draw very many, close together in memory.
    struct Dot {
        double x;
        double y;
        Colour colour;
    };

    [[nodiscard]] QPointF getPixels(Index mark) const
    {
        return m_origin +
               QPointF((m_dots[mark].x - m_least.x()) * m_scale.x(), (m_dots[mark].y - m_least.y()) * m_scale.y());
    }
    [[nodiscard]] double radius() const
    {
        const double scale = std::clamp(std::min(width(), height()) / 260.0, 0.65, 1.0);
        return m_dots.size() > 400 ? 2 : scale * (m_dots.size() > 15 ? 3.6 : 4.6);
    }
    [[nodiscard]] double getRadius(const Mark& mark) const
    {
        const double forPictures =
            0.3 * std::sqrt(static_cast<double>(width()) * height() / static_cast<double>(m_dots.size()));
        return mark.picture.pixels.empty() ? radius() * mark.size : std::clamp(forPictures / 1.6, 6.0, 18.0);
    }

    [[nodiscard]] Index markCount() const override { return std::ssize(m_scatter.marks); }
    [[nodiscard]] const Selection& getItems(Index mark) const override { return m_scatter.marks[mark].items; }
    [[nodiscard]] QRectF getBox(Index mark) const override
    {
        return {getPixels(mark) - QPointF(12, 12), QSizeF(24, 24)};
    }
    [[nodiscard]] std::string describe(Index mark) const override
    {
        const Mark& shown = m_scatter.marks[mark];
        return !m_scatter.rings.empty() ? shown.name
                                        : fmt::format("{}\n{}: {:.6g}\n{}: {:.6g}", shown.name, m_scatter.xTitle,
                                                      shown.x, m_scatter.yTitle, shown.y);
    }

    void measure() override
    {
        std::vector<std::string> names;
        m_dots.reserve(m_scatter.marks.size());
        for (const Mark& mark : m_scatter.marks) {
            m_dots.push_back({mark.x, mark.y, style().onPaper(taskColour(mark.style())).rgb()});
            if (std::string_view label = getLabel(mark); !label.empty() && std::ssize(names) < maxShapes)
                names.emplace_back(label);
        }
        m_hasLabels = !names.empty();
        m_prefix = dropSharedPrefix(names);
        m_legend.setEntries(m_scatter, dropSharedPrefix(m_scatter.legend));
        m_axes.measure(dropSharedPrefix(m_scatter.xNames));
    }

    [[nodiscard]] std::string_view getLabel(const Mark& mark) const
    {
        if (m_scatter.pointLabels == Visibility::Hidden)
            return {};
        const bool usesName = mark.shortName.empty() && m_scatter.pointLabels == Visibility::Shown && mark.size > 0;
        return usesName ? std::string_view(mark.name).substr(0, mark.name.find('\n')) : mark.shortName;
    }

    QRect arrange(QRect layoutRect) override
    {
        if (!m_scatter.isMap)
            layoutRect.setHeight(std::min(layoutRect.height(), layoutRect.width() * 3 / 2));
        layoutRect.setHeight(layoutRect.height() - m_legend.arrange(layoutRect));
        return m_axes.arrange(layoutRect);
    }

    [[nodiscard]] double getContentBottom() const override
    {
        return bottom() + m_axes.getBottomMargin() + m_legend.getHeight();
    }
    [[nodiscard]] std::pair<QCPRange, QCPRange> getFullRanges(QRect /*area*/) const override
    {
        return m_axes.getFullRanges();
    }
    void constrain(QCPRange& x, QCPRange& y, QRect area) const override { m_axes.constrain(x, y, area); }

    /// Updates the pixel positions for the current ranges.
    void findVisibleMarks()
    {
        m_origin = toPixels(xAxis()->range().lower, yAxis()->range().lower);
        m_least = {xAxis()->range().lower, yAxis()->range().lower};
        m_scale = {width() / xAxis()->range().size(), -height() / yAxis()->range().size()};
        const QRectF area = getArea().adjusted(-0.5, -0.5, 0.5, 0.5);
        m_visible.clear();
        for (std::int32_t mark = 0, count = markCount(); mark < count; ++mark) {
            if (const QPointF at = getPixels(mark);
                at.x() > area.left() && at.x() < area.right() && at.y() > area.top() && at.y() < area.bottom())
                m_visible.push_back(mark);
        }
    }

    /// On a page, a few labels that would be tiny or omitted may widen the horizontal range. Returns what is omitted.
    QStringList layOutLabelsAndRange()
    {
        constexpr Index maxMarkCount = 20;
        const auto layOutInRange = [this](const QCPRange& range) {
            xAxis()->setRange(range);
            findVisibleMarks();
            return layOutLabels();
        };
        const QCPRange range = xAxis()->range();
        if (style().isInteractive || m_scatter.isMap || m_scatter.xLimits.isSet() || markCount() > maxMarkCount)
            return layOutInRange(range);
        // The fractions of the range that are added before and after it.
        constexpr std::array<std::pair<double, double>, 6> paddings{
            {{0, 0}, {0, 0.3}, {0.3, 0}, {0, 0.7}, {0.7, 0}, {0.6, 0.6}}};
        for (const int minSize : {style().minFontSize + 1, style().minFontSize}) {
            for (const auto& [before, after] : paddings) {
                if (layOutInRange({range.lower - before * range.size(), range.upper + after * range.size()}).empty() &&
                    m_labelSize >= minSize)
                    return {};
            }
        }
        return layOutInRange(range);
    }

    QStringList layOutContent() override
    {
        QStringList omissions = layOutLabelsAndRange();
        omissions += m_axes.updateTicks() + m_legend.getOmissions();
        if (const Index count = markCount() - std::ssize(m_visible); count > 0 && !window())
            omissions << describeOmission(count, markCount(), "points outside the axes");
        return omissions;
    }

    /// The lines that labels should not lie on.
    [[nodiscard]] std::vector<QLineF> listLines() const
    {
        constexpr std::size_t maxLinkCount = 200;
        std::vector<QLineF> lines;
        for (const auto& line : {m_scatter.fit, m_scatter.guide}) {
            if (line)
                lines.push_back(getSegment(*line));
        }
        for (const auto mark : m_visible) {
            if (const QPointF error(0, m_scatter.marks[mark].error * m_scale.y()); m_scatter.marks[mark].error > 0)
                lines.emplace_back(getPixels(mark) - error, getPixels(mark) + error);
        }
        for (std::size_t link = 0; m_scatter.links.size() <= maxLinkCount && link < m_scatter.links.size(); ++link)
            lines.emplace_back(getPixels(m_scatter.links[link].from), getPixels(m_scatter.links[link].to));
        return lines;
    }

    QStringList layOutLabels()
    {
        m_markers.clear();
        m_labels.clear();
        m_labelTexts.clear();
        const auto hasLabel = [&](Index mark) { return !getLabel(m_scatter.marks[mark]).empty(); };
        const Index count = m_hasLabels ? std::ranges::count_if(m_visible, hasLabel) : 0;
        if (count == 0)
            return {};
        const Index maxCount = m_scatter.pointLabels == Visibility::Shown ? 600 : 150;
        if (count > maxCount || std::ssize(m_visible) > maxShapes)
            return {describeOmission(count, count, "point labels")};
        for (const auto mark : m_visible) {
            const Mark& shown = m_scatter.marks[mark];
            m_markers.push_back({getPixels(mark), std::max(getRadius(shown) * 1.15, 1.0)});
            m_labelTexts << QString::fromStdString(m_prefix.shorten(std::string(getLabel(shown)))).simplified();
        }
        // A few labels get a smaller font before any is omitted or lies on a line.
        const int maxSize = count <= 30 ? getSmallFontSize() : getFontSize() - 2;
        for (const int size : {maxSize, std::midpoint(style().minFontSize, maxSize), style().minFontSize}) {
            const QFontMetricsF metrics(makeFont(size));
            std::vector<Marker> markers = m_markers;
            for (qsizetype index = 0; index < m_labelTexts.size(); ++index)
                markers[index].labelSize = {std::min(metrics.horizontalAdvance(m_labelTexts[index]), 0.6 * width()),
                                            size + 1.0};
            if (auto labels = placeLabels(markers, getArea().adjusted(3, 0, 0, -2), listLines());
                scoreLabels(labels) > scoreLabels(m_labels)) {
                m_labels = std::move(labels);
                m_labelSize = size;
            }
            if (std::cmp_equal(scoreLabels(m_labels).second, count) || count > 30)
                break;
        }
        const Index omittedCount = count - std::ssize(m_labels);
        return omittedCount > 0 ? QStringList(describeOmission(omittedCount, count, "point labels")) : QStringList();
    }

    [[nodiscard]] QLineF getSegment(const LineFit& line) const
    {
        const QCPRange x = xAxis()->range();
        return {toPixels(x.lower, line.at(x.lower)), toPixels(x.upper, line.at(x.upper))};
    }

    void paintData(QCPPainter& painter) override
    {
        m_legend.paint(painter, bottom() + m_axes.getBottomMargin());
        painter.setClipRect(rect());
        paintLines(painter);
        const bool isVector = painter.modes().testFlag(QCPPainter::pmVectorized);
        if (std::ssize(m_visible) > (isVector ? style().limits.maxMarkerCount : maxShapes))
            return paintDots(painter, m_visible);
        painter.setClipRect(rect().adjusted(-5, -5, 5, 5));
        for (const auto mark : m_visible)
            paintMark(painter, getPixels(mark), m_scatter.marks[mark]);
        painter.setPen(QPen(style().faintInk, 0.7));
        for (const PointLabel& label : m_labels) {
            if (label.leader)
                painter.QPainter::drawLine(*label.leader);
        }
        painter.setFont(makeFont(m_labelSize));
        painter.setPen(style().ink);
        for (const PointLabel& label : m_labels)
            write(painter, label.box, m_labelTexts[static_cast<qsizetype>(label.markerIndex)], Qt::AlignLeft);
    }

    void paintLines(QCPPainter& painter) const
    {
        painter.setBrush(Qt::NoBrush);
        painter.setFont(makeFont(getFontSize() - 2));
        QColor pale = style().faintInk;
        pale.setAlphaF(0.45F);
        for (const double ring : m_scatter.rings) {
            painter.setPen(QPen(pale, 0.8));
            painter.drawEllipse(QRectF(toPixels(-ring, ring), toPixels(ring, -ring)));
            painter.setPen(style().faintInk);
            write(painter, {toPixels(0, ring) + QPointF(-40, 1), QSizeF(80, getFontSize())},
                  QString::number(ring, 'g', 4), Qt::AlignHCenter);
        }
        const auto across = [&](const LineFit& line, const QPen& pen) {
            painter.setPen(pen);
            painter.QPainter::drawLine(getSegment(line));
        };
        if (const auto& fit = m_scatter.fit) {
            QColor colour(taskColour(3));
            across(*fit, QPen(colour, 1.2));
            QPolygonF band;
            for (const auto& point : m_scatter.band.rowwise()) {
                band.prepend(toPixels(point[0], fit->at(point[0]) - point[1]));
                band.append(toPixels(point[0], fit->at(point[0]) + point[1]));
            }
            colour.setAlphaF(0.16F);
            painter.setPen(Qt::NoPen);
            painter.setBrush(colour);
            if (m_scatter.band.size() > 0 && m_scatter.band.allFinite())
                painter.drawPolygon(band);
        }
        if (m_scatter.guide)
            across(*m_scatter.guide, QPen(style().faintInk, 1, Qt::DashLine));
        for (const Scatter::Link& link : m_scatter.links) {
            painter.setPen(link.isStrong ? QPen(QColor(m_dots[link.from].colour), 1.5) : QPen(pale, 0.9));
            painter.QPainter::drawLine(QLineF(getPixels(link.from), getPixels(link.to)));
        }
    }

    void paintDots(QCPPainter& painter, const Indices& marks) const
    {
        const double scale = painter.modes().testFlag(QCPPainter::pmVectorized)
                                 ? std::clamp(2.0 * style().limits.maxImageSize / std::max(width(), height()), 1.0, 4.0)
                                 : painter.deviceTransform().m11();
        const int side = std::max(1, qRound(scale * (marks.size() > 20'000 ? 2 : 3)));
        QImage image((QSizeF(size()) * scale).toSize(), QImage::Format_ARGB32_Premultiplied);
        image.fill(0);
        auto* pixels = reinterpret_cast<Colour*>(image.bits());
        const Index stride = image.width();
        const QPointF limit(image.width() - side, image.height() - side);
        const QPointF corner = QPointF(topLeft()) * scale + QPointF(side, side) / 2;
        for (const auto mark : marks) {
            const QPointF at = getPixels(mark) * scale - corner;
            if (!(at.x() >= 0 && at.y() >= 0 && at.x() <= limit.x() && at.y() <= limit.y()))
                continue;
            Colour* first = pixels + static_cast<Index>(at.y()) * stride + static_cast<Index>(at.x());
            for (int line = 0; line < side; ++line)
                std::fill_n(first + line * stride, side, m_dots[mark].colour);
        }
        // Qt applies the opacity of the current brush to an image in a PDF.
        painter.setBrush(Qt::black);
        painter.drawImage(QRectF(rect()), image);
    }

    void paintMark(QCPPainter& painter, QPointF centre, const Mark& mark) const
    {
        const QColor colour = style().onPaper(taskColour(mark.style()));
        if (mark.error > 0) {
            const QPointF reach(0, mark.error * m_scale.y());
            painter.setPen(QPen(colour, 1.1));
            painter.QPainter::drawLine(QLineF(centre - reach, centre + reach));
            for (const QPointF end : {centre - reach, centre + reach})
                painter.QPainter::drawLine(QLineF(end - QPointF(3, 0), end + QPointF(3, 0)));
        }
        const double half = getRadius(mark);
        if (half == 0)
            return;
        if (mark.picture.pixels.empty())
            return paintMarker(painter, style(), centre, half, mark.style());
        const QRectF frame(centre - QPointF(half, half), QSizeF(2, 2) * half);
        painter.fillRect(frame, colour);
        paintPicture(painter, frame.adjusted(1.5, 1.5, -1.5, -1.5), mark.picture);
    }

    void paintSelection(QCPPainter& painter) override
    {
        if (std::ssize(litMarks()) == markCount() && markCount() > 2)
            return;
        if (std::ssize(litMarks()) > maxShapes / 3) {
            // Rings would hide so many, so the others fade instead.
            QColor veil = style().paper;
            veil.setAlphaF(0.85F);
            painter.fillRect(rect().adjusted(1, 0, 0, -1), veil);
            return paintDots(painter, litMarks());
        }
        painter.setPen(QPen(style().selectionInk, radius() > 2 ? 1.6 : 1));
        for (const auto mark : litMarks()) {
            const double half = getRadius(m_scatter.marks[mark]) + 2.5;
            const QRectF ring(getPixels(mark) - QPointF(half, half), QSizeF(2, 2) * half);
            m_scatter.marks[mark].picture.pixels.empty() ? painter.drawEllipse(ring) : painter.drawRect(ring);
        }
    }

    const Scatter& m_scatter;
    ScatterAxes m_axes;
    ScatterLegend m_legend;
    NamePrefix m_prefix;
    bool m_hasLabels = false;
    std::vector<Dot> m_dots;
    /// The marks within the axes. If they are labelled, `m_markers` and `m_labelTexts` have an entry for each.
    Indices m_visible;
    std::vector<Marker> m_markers;
    QStringList m_labelTexts;
    std::vector<PointLabel> m_labels;
    int m_labelSize = textPixels;
    // From values to pixels, without a call for each.
    QPointF m_least;
    QPointF m_scale;
    QPointF m_origin;
};

} // namespace

PanelPlot* createScatterPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& style)
{
    return new ScatterPlot(plot, panel, style);
}

} // namespace taskscape
