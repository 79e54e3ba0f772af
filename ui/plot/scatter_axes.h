#pragma once

#include "ui/plot/panel_plot.h"
#include "ui/plot/ticks.h"

namespace taskscape {

/// `range`, with the ends that `limits` sets. If only one is set and it is beyond the other, that moves too.
[[nodiscard]] QCPRange applyLimits(const QCPRange& range, const AxisLimits& limits);

/// A scatter's ranges, ticks and axis titles, and the margins that they need.
class ScatterAxes {
public:
    /// All must outlive it.
    ScatterAxes(const PanelPlot& plot, const Scatter& scatter, QCPAxis& xAxis, QCPAxis& yAxis);

    /// `prefix` is dropped from the names on the horizontal axis.
    void measure(const NamePrefix& prefix);
    [[nodiscard]] std::pair<QCPRange, QCPRange> getFullRanges() const { return {m_xRange, m_yRange}; }
    /// For a map, widens one range so that a unit is as long on both axes.
    void constrain(QCPRange& x, QCPRange& y, const QRect& area) const;
    /// The area for the data.
    [[nodiscard]] QRect arrange(const QRect& layoutRect) const;
    [[nodiscard]] int getBottomMargin() const;
    /// Sets the ticks and titles for the current ranges, and returns what is omitted.
    [[nodiscard]] QStringList updateTicks();

private:
    [[nodiscard]] QCPRange computeDataRange(double Mark::* coordinate) const;
    [[nodiscard]] Ticks computeYTicks(const QCPRange& range, int height) const;
    [[nodiscard]] Ticks computeXTicks() const;

    const PanelPlot& m_plot;
    const Scatter& m_scatter;
    QCPAxis& m_xAxis;
    QCPAxis& m_yAxis;
    QCPRange m_xRange;
    QCPRange m_yRange;
    QStringList m_xNames;
    bool m_isXInteger = false;
};

} // namespace taskscape
