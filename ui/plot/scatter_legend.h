#pragma once

#include "ui/plot/panel_plot.h"

namespace taskscape {

/// Draws the shape of a series, in its colour. The two together tell thirty series apart, and six in grey.
void paintMarker(QPainter& painter, const PlotStyle& style, QPointF centre, double radius, Index series);

/// The names of a scatter's series, in lines under the plot.
class ScatterLegend {
public:
    /// The plot must outlive it.
    explicit ScatterLegend(const PanelPlot& plot) : m_plot(plot) {}

    void setEntries(const Scatter& scatter, const NamePrefix& prefix);
    /// Wraps the entries to the width of `layoutRect`, in at most a third of its height. Returns their height.
    int arrange(const QRect& layoutRect);
    [[nodiscard]] int getHeight() const { return m_boxes.empty() ? 0 : qCeil(m_boxes.back().bottom()); }
    [[nodiscard]] QStringList getOmissions() const;
    void paint(QPainter& painter, double top) const;

private:
    struct Entry {
        QString name;
        Index series = 0;
        bool isLine = false;
    };

    const PanelPlot& m_plot;
    std::vector<Entry> m_entries;
    /// Of the entries that fit, with y measured from the legend's top.
    std::vector<QRectF> m_boxes;
};

} // namespace taskscape
