#include "core/base/text.h"
#include "ui/plot/marks_plot.h"
#include "ui/plot/scatter_axes.h"
#include "ui/plot/scatter_legend.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// Horizontal bars, from the top down, each with its value, over an axis. A few have their names above them, and many
/// beside them. If they do not all fit legibly, the first ones are drawn, and the wheel scrolls.
class BarsPlot final : public MarksPlot {
public:
    BarsPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& look)
        : MarksPlot(plot, panel, look), m_bars(std::get<Bars>(panel.content))
    {
        yAxis()->setRangeReversed(true);
    }

    [[nodiscard]] std::optional<int> getSufficientHeight(int /*width*/) const override
    {
        // For the titles, the axis and the footnote.
        constexpr int marginHeight = 160;
        return std::min(qCeil(getMaxSlotHeight() * static_cast<double>(markCount())), 840) + marginHeight;
    }

    void zoomAt(QPointF /*position*/, double factor) override
    {
        const double steps = std::log(factor) / std::log(1.25);
        panBy({0, -std::copysign(std::max(1.0, std::abs(3 * steps)), steps) * m_slotHeight});
    }

    [[nodiscard]] PanelGeometry getGeometry() const override
    {
        PanelGeometry geometry = MarksPlot::getGeometry();
        geometry.barCount = m_visibleCount;
        geometry.xTicks = m_ticks.labels;
        return geometry;
    }

private:
    [[nodiscard]] Index markCount() const override { return std::ssize(m_bars.bars); }
    [[nodiscard]] const Selection& getItems(Index mark) const override { return m_bars.bars[mark].items; }
    [[nodiscard]] std::string describe(Index mark) const override
    {
        const Bars::Bar& bar = m_bars.bars[mark];
        return fmt::format("{}\n{}: {:.6g}{}", bar.name, m_bars.quantity, bar.value,
                           std::isnan(bar.low) ? "" : fmt::format(", from {:.4g} to {:.4g}", bar.low, bar.high));
    }
    [[nodiscard]] QRectF getBox(Index mark) const override
    {
        return {QPointF(left(), top() + m_slotHeight * static_cast<double>(mark - getFirstVisible())),
                QSizeF(width(), m_slotHeight)};
    }
    [[nodiscard]] Index getFirstVisible() const { return std::lround(yAxis()->range().lower); }
    [[nodiscard]] double getMaxSlotHeight() const
    {
        return getLineHeight() * (style().isInteractive ? 3.2 : markCount() <= 6 ? 2.3 : 1.05);
    }
    [[nodiscard]] int getAxisHeight() const { return (m_bars.quantity.empty() ? 1 : 2) * getLineHeight() + 2; }
    [[nodiscard]] double getContentBottom() const override { return bottom() + getAxisHeight() + m_legend.getHeight(); }
    [[nodiscard]] bool hasNamesAbove() const { return m_slotHeight >= 2 * getLineHeight(); }

    void measure() override
    {
        std::vector<std::string> names(m_bars.bars.size());
        std::ranges::transform(m_bars.bars, names.begin(), &Bars::Bar::name);
        const NamePrefix prefix = dropSharedPrefix(names);
        double minimum = 0;
        double maximum = 0;
        for (const Bars::Bar& bar : m_bars.bars) {
            m_names << QString::fromStdString(prefix.shorten(bar.name));
            m_values << QString::fromStdString(bar.text.empty() && std::isfinite(bar.value) ? shortNumber(bar.value, 3)
                                                                                            : bar.text);
            for (const double value : {bar.value, bar.low, bar.high, m_bars.threshold}) {
                minimum = std::isfinite(value) ? std::min(minimum, value) : minimum;
                maximum = std::isfinite(value) ? std::max(maximum, value) : maximum;
            }
        }
        Scatter series;
        series.legend = m_bars.legend;
        m_legend.setEntries(series, {});
        m_range = applyLimits({minimum, maximum > minimum ? maximum : 1}, m_bars.limits);
        m_nameWidth = measureText(m_names, getSmallFontSize());
        m_valueWidth = measureText(m_values, getSmallFontSize());
    }

    QRect arrange(QRect layoutRect) override
    {
        const double height = std::max(layoutRect.height() - getAxisHeight() - m_legend.arrange(layoutRect), 1);
        m_visibleCount =
            std::min(markCount(), std::max<Index>(1, static_cast<Index>(height / (style().minFontSize + 3))));
        m_slotHeight = std::min(getMaxSlotHeight(), height / static_cast<double>(std::max<Index>(m_visibleCount, 1)));
        layoutRect.setHeight(qCeil(m_slotHeight * static_cast<double>(m_visibleCount)));
        return layoutRect;
    }

    [[nodiscard]] std::pair<QCPRange, QCPRange> getFullRanges(QRect /*area*/) const override
    {
        return {{0, 1}, {0, static_cast<double>(std::max<Index>(m_visibleCount, 1))}};
    }

    void constrain(QCPRange& /*x*/, QCPRange& y, QRect area) const override
    {
        y = getFullRanges(area).second + std::clamp(y.lower, 0.0, static_cast<double>(markCount() - m_visibleCount));
    }

    QStringList layOutContent() override
    {
        m_fontSize = std::clamp(static_cast<int>(m_slotHeight) - 2, style().minFontSize, getSmallFontSize());
        const double scale = m_fontSize / static_cast<double>(getSmallFontSize());
        const double valueWidth = std::min(m_valueWidth * scale, (hasNamesAbove() ? 0.75 : 0.45) * width()) + 7;
        m_trackLeft = left() + (hasNamesAbove() ? 3 : std::min(m_nameWidth * scale + 7, 0.65 * (width() - valueWidth)));
        m_trackWidth = std::max(right() - valueWidth - m_trackLeft, 10.0);
        for (int count = 8; count >= 2; --count) {
            m_ticks = computeTicks(m_range.lower, m_range.upper, count);
            if (m_ticks.values.size() < 2 || measureText(m_ticks.labels, getSmallFontSize()) + getFontSize() <=
                                                 toPixel(m_ticks.values[1]) - toPixel(m_ticks.values[0]))
                break;
        }
        QStringList omissions = m_legend.getOmissions();
        if (m_visibleCount < markCount())
            omissions << describeOmission(markCount() - m_visibleCount, markCount(),
                                          style().isInteractive ? "bars (scroll for them)" : "bars");
        const auto isClipped = [this](const Bars::Bar& bar) {
            return bar.value < m_range.lower || bar.value > m_range.upper;
        };
        if (const Index count = std::ranges::count_if(m_bars.bars, isClipped); count > 0)
            omissions << describeOmission(count, markCount(), "bar ends outside the axis");
        return omissions;
    }

    /// A value beyond the axis is at its end, and a missing one at 0.
    [[nodiscard]] double toPixel(double value) const
    {
        const double clamped = std::clamp(std::isnan(value) ? 0 : value, m_range.lower, m_range.upper);
        return m_trackLeft + m_trackWidth * (clamped - m_range.lower) / m_range.size();
    }

    void paintData(QCPPainter& painter) override
    {
        painter.setFont(makeFont(m_fontSize));
        for (Index index = getFirstVisible(); index < getFirstVisible() + m_visibleCount; ++index) {
            const QRectF slot = getBox(index);
            const QRectF name = hasNamesAbove() ? QRectF(m_trackLeft, slot.top(), slot.width() - 3, getLineHeight())
                                                : QRectF(slot.topLeft(), QPointF(m_trackLeft - 6, slot.bottom()));
            const QRectF track = hasNamesAbove() ? slot.adjusted(0, name.height(), 0, -0.13 * slot.height())
                                                 : slot.adjusted(0, 0.12 * slot.height(), 0, -0.12 * slot.height());
            const double end = paintBar(painter, m_bars.bars[index], track);
            painter.setPen(style().ink);
            write(painter, name, shortenName(m_names[index], name.width()),
                  hasNamesAbove() ? Qt::AlignLeft : Qt::AlignRight);
            write(painter, {end + 5, track.top(), track.right() - end, track.height()}, m_values[index], Qt::AlignLeft);
        }
        paintAxis(painter);
        m_legend.paint(painter, bottom() + getAxisHeight());
    }

    /// An ellipsis in the middle of a pair or a list would join one entry to another.
    [[nodiscard]] QString shortenName(const QString& text, double maxWidth) const
    {
        const QString separator = " × ";
        if (const QStringList pair = text.split(separator);
            pair.size() == 2 && measureText({text}, m_fontSize) > maxWidth + 1) {
            const QFontMetricsF metrics(makeFont(m_fontSize));
            const double width = maxWidth - metrics.horizontalAdvance(separator);
            const QString first = metrics.elidedText(pair[0], Qt::ElideMiddle,
                                                     std::max(width / 2, width - metrics.horizontalAdvance(pair[1])));
            return first + separator +
                   metrics.elidedText(pair[1], Qt::ElideMiddle, width - metrics.horizontalAdvance(first));
        }
        QString shortened = text;
        for (qsizetype count = text.count(", "); count > 0 && measureText({shortened}, m_fontSize) > maxWidth + 1;
             --count)
            shortened = text.section(", ", 0, count - 1) + ", …";
        return shortened;
    }

    void paintAxis(QCPPainter& painter) const
    {
        const double y = bottom() + 2;
        painter.setFont(makeFont(getSmallFontSize()));
        painter.setPen(QPen(style().faintInk, 0.9));
        painter.QPainter::drawLine(QLineF(m_trackLeft, y, m_trackLeft + m_trackWidth, y));
        for (qsizetype index = 0; index < m_ticks.values.size(); ++index) {
            const double x = toPixel(m_ticks.values[index]);
            const double labelWidth = measureText({m_ticks.labels[index]}, getSmallFontSize());
            painter.QPainter::drawLine(QLineF(x, y, x, y + 3));
            write(painter, QRectF(std::max(x - labelWidth / 2, left() - 6.0), y + 3, labelWidth, getLineHeight() - 2),
                  m_ticks.labels[index], Qt::AlignHCenter);
        }
        const QString title = QString::fromStdString(m_bars.quantity);
        const bool fitsTrack = measureText({title}, getFontSize()) <= m_trackWidth;
        painter.setFont(makeFont(fitFontSize(title, width(), getFontSize())));
        painter.setPen(style().ink);
        write(painter,
              QRectF(fitsTrack ? m_trackLeft : left(), y + getLineHeight(), fitsTrack ? m_trackWidth : width(),
                     getLineHeight()),
              title, Qt::AlignHCenter);
    }

    /// Returns where it ends.
    double paintBar(QCPPainter& painter, const Bars::Bar& bar, const QRectF& track) const
    {
        const auto drawLine = [&](double x1, double y1, double x2, double y2) {
            painter.QPainter::drawLine(QLineF(x1, y1, x2, y2));
        };
        const auto fillSpan = [&](double from, double to, const QColor& colour) {
            painter.fillRect(
                QRectF(std::min(from, to), track.top(), std::max(std::abs(to - from), 1.0), track.height()), colour);
        };
        QColor colour = style().onPaper(bar.items.empty() ? 0xFF7D8A99 : taskColour(bar.items.front().task));
        const double solidEnd = toPixel(std::fmin(bar.value, bar.paleFrom));
        fillSpan(toPixel(0), solidEnd, colour);
        colour.setAlphaF(0.4F);
        if (toPixel(bar.value) > solidEnd)
            fillSpan(solidEnd, toPixel(bar.value), colour);
        if (const double y = track.center().y(); !std::isnan(bar.low)) {
            painter.setPen(QPen(style().ink, 1.1));
            drawLine(toPixel(bar.low), y, toPixel(bar.high), y);
            for (const double value : {bar.low, bar.high})
                drawLine(toPixel(value), y - track.height() / 4, toPixel(value), y + track.height() / 4);
        }
        if (!std::isnan(m_bars.threshold)) {
            painter.setPen(QPen(style().ink, 1, Qt::DashLine));
            drawLine(toPixel(m_bars.threshold), track.top() - 2, toPixel(m_bars.threshold), track.bottom() + 2);
        }
        return toPixel(std::fmax(std::fmax(bar.value, bar.high), std::fmax(m_bars.threshold, 0)));
    }

    const Bars& m_bars;
    ScatterLegend m_legend{*this};
    QStringList m_names;
    QStringList m_values;
    QCPRange m_range;
    double m_nameWidth = 0;
    double m_valueWidth = 0;

    // Set by the layout.
    Index m_visibleCount = 0;
    double m_slotHeight = 0;
    int m_fontSize = textPixels;
    double m_trackLeft = 0;
    double m_trackWidth = 0;
    Ticks m_ticks;
};

} // namespace

PanelPlot* createBarsPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& style)
{
    return new BarsPlot(plot, panel, style);
}

} // namespace taskscape
