#pragma once

#include "ui/plot/panel_plot.h"

namespace taskscape {

/// A panel of separate marks, which can be lassoed and stepped through.
class MarksPlot : public PanelPlot {
public:
    using PanelPlot::PanelPlot;

    [[nodiscard]] std::optional<Hit> hitAt(QPointF position) const override;
    [[nodiscard]] std::optional<QPointF> getPosition(const Selection& items) const override;
    [[nodiscard]] Selection itemsWithin(const QPolygonF& path) const override;
    [[nodiscard]] Selection stepFrom(const Selection& items, QPoint direction) const override;
    void setHighlight(const Highlight& highlight) override;

protected:
    [[nodiscard]] virtual Index markCount() const = 0;
    [[nodiscard]] virtual const Selection& getItems(Index mark) const = 0;
    /// Where the pointer picks it.
    [[nodiscard]] virtual QRectF getBox(Index mark) const = 0;
    [[nodiscard]] virtual std::string describe(Index mark) const = 0;

    /// Frames each selected mark, unless all of them are.
    void paintSelection(QCPPainter& painter) override;
    [[nodiscard]] const Indices& litMarks() const { return m_lit; }

private:
    /// The one with the least cost, unless that is infinite.
    template <typename Cost>
    [[nodiscard]] std::optional<Index> cheapest(const Cost& computeCost) const;

    Indices m_lit;
};

} // namespace taskscape
