#pragma once

#include "ui/plot/panel_plot.h"
#include "ui/plot/ticks.h"

namespace taskscape {

/// A heatmap's scale, to the right of its cells and exactly as tall.
class ColourBar {
public:
    /// Both must outlive it.
    ColourBar(const PanelPlot& plot, const Heatmap& map) : m_plot(plot), m_map(map) {}

    /// With nothing, it is hidden. Returns whether the content changed.
    bool setContent(const std::optional<ColourBarContent>& content);
    /// With its ticks and its title.
    [[nodiscard]] double getWidth() const;
    /// Chooses the ticks for the plot's current area.
    void layOut();
    /// Empty if it is hidden.
    [[nodiscard]] QRectF getRect() const;
    [[nodiscard]] const Ticks& getTicks() const { return m_ticks; }
    void paint(QCPPainter& painter) const;

private:
    /// `getRect` without the pointed ends.
    [[nodiscard]] QRectF getGradientRect() const;

    const PanelPlot& m_plot;
    const Heatmap& m_map;
    std::optional<ColourBarContent> m_content;
    Ticks m_ticks;
    double m_maxTickWidth = 0;
};

} // namespace taskscape
