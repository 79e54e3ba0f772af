#include "ui/plot/scatter_axes.h"

namespace taskscape {

QCPRange applyLimits(const QCPRange& range, const AxisLimits& limits)
{
    const double lower = std::isnan(limits.min) ? range.lower : limits.min;
    const double upper = std::isnan(limits.max) ? range.upper : limits.max;
    return lower < upper            ? QCPRange(lower, upper)
           : std::isnan(limits.max) ? QCPRange(lower, lower + range.size())
                                    : QCPRange(upper - range.size(), upper);
}

ScatterAxes::ScatterAxes(const PanelPlot& plot, const Scatter& scatter, QCPAxis& xAxis, QCPAxis& yAxis)
    : m_plot(plot), m_scatter(scatter), m_xAxis(xAxis), m_yAxis(yAxis)
{
    const QPen pen(plot.style().faintInk, 0.9);
    for (QCPAxis* axis : {&xAxis, &yAxis}) {
        axis->setVisible(scatter.rings.empty());
        axis->setTicker(QSharedPointer<QCPAxisTickerText>::create());
        axis->setLabelColor(plot.style().ink);
        axis->setLabelPadding(2);
        axis->setTickLabelFont(plot.makeFont(plot.getSmallFontSize()));
        axis->setTickLabelColor(plot.style().faintInk);
        axis->setTickLabelPadding(2);
        axis->setBasePen(pen);
        axis->setTickPen(pen);
        axis->setTickLength(0, 3);
        axis->setSubTicks(false);
    }
}

QCPRange ScatterAxes::computeDataRange(double Mark::* coordinate) const
{
    double minimum = m_scatter.showsOrigin ? 0 : HUGE_VAL;
    double maximum = -minimum;
    const auto include = [&](double value, double radius) {
        if (std::isfinite(value + radius)) {
            minimum = std::min(minimum, value - radius);
            maximum = std::max(maximum, value + radius);
        }
    };
    for (const Mark& mark : m_scatter.marks)
        include(mark.*coordinate, coordinate == &Mark::y ? std::fmax(mark.error, 0) : 0);
    for (const double ring : m_scatter.rings)
        include(0, 0.9 * ring);
    if (minimum > maximum)
        include(0, 0);
    // Named ticks may be far apart, so the range extends to the nearest on each side.
    if (const auto lastName = static_cast<double>(m_xNames.size() - 1); coordinate == &Mark::x && lastName >= 0) {
        include(std::clamp(std::floor(minimum), 0.0, lastName), 0);
        include(std::clamp(std::ceil(maximum), 0.0, lastName), 0);
    }
    // A smaller span is rounding error, and has no distinct ticks.
    const bool isConstant = maximum - minimum <= 1e-11 * std::abs(maximum);
    const double padding = !isConstant       ? 0.1 * (maximum - minimum)
                           : m_scatter.isMap ? std::max(1e-200, 1e-9 * std::abs(minimum))
                           : minimum == 0    ? 1
                                             : 0.1 * std::abs(minimum);
    return {minimum - (m_scatter.showsOrigin && minimum == 0 ? 0.3 : 1) * padding, maximum + padding};
}

void ScatterAxes::measure(const NamePrefix& prefix)
{
    for (const std::string& name : m_scatter.xNames)
        m_xNames << QString::fromStdString(prefix.shorten(name));
    m_xRange = computeDataRange(&Mark::x);
    m_yRange = computeDataRange(&Mark::y);
    if (std::max(m_xRange.size(), m_yRange.size()) < 1e-150)
        m_xRange = m_yRange = {-1, 1};
    m_xRange = applyLimits(m_xRange, m_scatter.xLimits);
    m_yRange = applyLimits(m_yRange, m_scatter.yLimits);
    m_isXInteger = !m_scatter.isMap &&
                   std::ranges::all_of(m_scatter.marks, [](const Mark& mark) { return mark.x == std::round(mark.x); });
}

void ScatterAxes::constrain(QCPRange& x, QCPRange& y, const QRect& area) const
{
    if (!m_scatter.isMap)
        return;
    const double halfUnitsPerPixel = std::max(x.size() / area.width(), y.size() / area.height()) / 2;
    x = QCPRange(-halfUnitsPerPixel, halfUnitsPerPixel) * area.width() + x.center();
    y = QCPRange(-halfUnitsPerPixel, halfUnitsPerPixel) * area.height() + y.center();
}

int ScatterAxes::getBottomMargin() const
{
    return m_scatter.rings.empty() ? (m_scatter.xTitle.empty() ? 1 : 2) * m_plot.getLineHeight() + 4 : 0;
}

Ticks ScatterAxes::computeYTicks(const QCPRange& range, int height) const
{
    return computeTicks(range.lower, range.upper, std::clamp(height / (2 * m_plot.getFontSize()), 3, 8));
}

QRect ScatterAxes::arrange(const QRect& layoutRect) const
{
    if (!m_scatter.rings.empty())
        return layoutRect;
    const int margin = (m_scatter.yTitle.empty() ? 0 : m_plot.getLineHeight()) + 6;
    const QRect fullArea = layoutRect.adjusted(margin, 0, -6, -getBottomMargin());
    QRect area = fullArea;
    // A map's vertical range depends on its width, and so on the width of its tick labels.
    for (int pass = 0, tickWidth = 0; pass < 2; ++pass) {
        area.setSize(area.size().expandedTo({1, 1}));
        for (auto [x, y] : {getFullRanges(), m_plot.window().value_or(getFullRanges())}) {
            constrain(x, y, area);
            const QStringList labels = computeYTicks(y, area.height()).labels;
            tickWidth = std::max(tickWidth, qCeil(m_plot.measureText(labels, m_plot.getSmallFontSize())));
        }
        area = fullArea.adjusted(tickWidth, 0, 0, 0);
        // Ranges that the user has set are kept, so the area takes their shape.
        if (m_scatter.isMap && (m_scatter.xLimits.isSet() || m_scatter.yLimits.isSet()))
            area.setSize(QSizeF(m_xRange.size(), m_yRange.size()).scaled(area.size(), Qt::KeepAspectRatio).toSize());
    }
    return area;
}

Ticks ScatterAxes::computeXTicks() const
{
    const QCPRange range = m_xAxis.range();
    const int fontSize = m_plot.getSmallFontSize();
    Ticks ticks;
    if (m_xNames.empty()) {
        const bool isInteger = m_isXInteger && std::floor(range.upper) > std::ceil(range.lower);
        for (int count = std::clamp(m_plot.width() / (3 * fontSize), 3, 10); count >= 2; --count) {
            ticks = computeTicks(range.lower, range.upper, count, isInteger);
            if (ticks.values.size() < 2 || m_plot.measureText(ticks.labels, fontSize) + fontSize <=
                                               m_plot.width() * (ticks.values[1] - ticks.values[0]) / range.size())
                break;
        }
        return ticks;
    }
    const double spacing = m_plot.width() / range.size();
    const double labelWidth = std::min(m_plot.measureText(m_xNames, fontSize), 4.0 * fontSize) + 4;
    const qsizetype step = qCeil(std::clamp(labelWidth / spacing, 1.0, 1e6));
    const QFontMetricsF metrics(m_plot.makeFont(fontSize));
    for (qsizetype index = 0; index < m_xNames.size(); ++index) {
        if (!range.contains(static_cast<double>(index)))
            continue;
        ticks.labels << (ticks.values.size() % step == 0 ? metrics.elidedText(m_xNames[index], Qt::ElideRight,
                                                                              static_cast<double>(step) * spacing - 3)
                                                         : QString());
        ticks.values << static_cast<double>(index);
    }
    return ticks;
}

QStringList ScatterAxes::updateTicks()
{
    const auto updateAxis = [&](QCPAxis& axis, const Ticks& ticks, const std::string& title, double length) {
        axis.ticker().staticCast<QCPAxisTickerText>()->setTicks(ticks.values, ticks.labels);
        const QString text = QString::fromStdString(title);
        axis.setLabelFont(m_plot.makeFont(m_plot.fitFontSize(text, length, m_plot.getFontSize())));
        axis.setLabel(QFontMetricsF(axis.labelFont()).elidedText(text, Qt::ElideRight, length + 12));
    };
    const Ticks xTicks = computeXTicks();
    updateAxis(m_xAxis, xTicks, m_scatter.xTitle, m_plot.width());
    updateAxis(m_yAxis, computeYTicks(m_yAxis.range(), m_plot.height()), m_scatter.yTitle, m_plot.height());
    const qsizetype omittedCount = xTicks.labels.count(QString());
    return omittedCount > 0 ? QStringList(describeOmission(omittedCount, xTicks.labels.size(), "axis labels"))
                            : QStringList();
}

} // namespace taskscape
