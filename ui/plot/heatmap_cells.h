#pragma once

#include "ui/plot/panel_plot.h"

namespace taskscape {

/// The first and the count of the cells that are visible along an axis of `cellCount` cells.
[[nodiscard]] std::pair<Index, Index> getVisibleCells(const QCPAxis& axis, Index cellCount);

/// A heatmap's colours and values. Either every visible cell shows its value or none does.
class HeatmapCells {
public:
    /// All must outlive it.
    HeatmapCells(const PanelPlot& plot, const Heatmap& map, const QCPAxis& xAxis, const QCPAxis& yAxis)
        : m_plot(plot), m_map(map), m_xAxis(xAxis), m_yAxis(yAxis)
    {
    }

    /// Chooses the digits and the font of the values, and returns what is omitted.
    [[nodiscard]] QStringList layOut();
    [[nodiscard]] bool hasValues() const { return !m_texts.empty(); }
    void paint(QCPPainter& painter) const;

private:
    [[nodiscard]] QRectF getRect(Index row, Index column, Index rowCount = 1, Index columnCount = 1) const;
    [[nodiscard]] QColor getColour(Index row, Index column) const;
    void fitValues();
    void paintImage(QCPPainter& painter) const;

    const PanelPlot& m_plot;
    const Heatmap& m_map;
    const QCPAxis& m_xAxis;
    const QCPAxis& m_yAxis;

    // The visible cells, and their texts by row.
    Index m_firstRow = 0;
    Index m_rowCount = 0;
    Index m_firstColumn = 0;
    Index m_columnCount = 0;
    QStringList m_texts;
    int m_fontSize = textPixels;
};

} // namespace taskscape
