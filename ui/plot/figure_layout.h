#pragma once

#include "ui/plot/panel_plot.h"

namespace taskscape {

/// How a figure's panels fill rows.
struct PanelGrid {
    PanelGrid(const Figure& figure, Index columnCount);

    /// Each row's width over its height. An incomplete last row is as wide as the first, so that its panels are no
    /// larger than the others.
    std::vector<double> aspects;
};

/// Arranges a figure's panels in rows. Within a row, plots start level, and heatmaps get equal space for their cells.
class FigureLayout final : public QCPLayout {
public:
    /// Replaces the plot's contents by the figure, which must outlive any later layout or painting. The plot owns it.
    [[nodiscard]] static FigureLayout* install(QCustomPlot& plot, const Figure& figure, const PlotStyle& style);
    ~FigureLayout() override;

    [[nodiscard]] const std::vector<PanelPlot*>& getPanels() const { return m_panels; }
    [[nodiscard]] Index getColumnCount() const { return m_columnCount; }
    void setColumnCount(Index count) { m_columnCount = count; }
    /// Whether each row gets the height that it needs, rather than a part of the layout's height.
    void setUsesNaturalHeight(bool usesNaturalHeight) { m_usesNaturalHeight = usesNaturalHeight; }

    void updateLayout() override;
    /// Both describe the last layout.
    [[nodiscard]] std::vector<PanelGeometry> getGeometries() const;
    [[nodiscard]] double getUsedHeight() const;

    [[nodiscard]] int elementCount() const override { return static_cast<int>(m_panels.size()); }
    [[nodiscard]] QCPLayoutElement* elementAt(int index) const override;
    QCPLayoutElement* takeAt(int index) override;
    bool take(QCPLayoutElement* element) override;

private:
    explicit FigureLayout(const Figure& figure) : m_figure(figure), m_columnCount(figure.panelsInRow()) {}

    // Each is for the row of the panels from `first` up to `end`.
    void assignColourBars(Index first, Index end);
    [[nodiscard]] std::vector<double> computeWidths(Index first, Index end, double rowAspect) const;
    /// Returns the row's height, which is `height` unless the layout uses natural heights.
    int layOutRow(Index first, Index end, double rowAspect, int top, int height);

    const Figure& m_figure;
    std::vector<PanelPlot*> m_panels;
    Index m_columnCount;
    bool m_usesNaturalHeight = false;
};

} // namespace taskscape
