#pragma once

#include "ui/plot/panel_plot.h"

namespace taskscape {

/// The names and the task strips beside a heatmap's rows or under its columns. If neither every class name nor the
/// task names along the strips fit, the task names replace the class names.
class HeatmapAxis {
public:
    /// All must outlive it.
    HeatmapAxis(const PanelPlot& plot, const HeatmapSide& side, const QCPAxis& axis)
        : m_plot(plot), m_side(side), m_axis(axis), m_isVertical(axis.orientation() == Qt::Vertical)
    {
    }

    void measure(const NamePrefix& namePrefix, const NamePrefix& taskPrefix);
    /// Chooses the names' angle and space for an unzoomed axis of `length`. Slanted names may extend `leftMargin` to
    /// the left of the cells.
    void arrange(double length, double maxNameDepth, double leftMargin);
    /// How far it extends from the cells.
    [[nodiscard]] double getDepth() const;
    /// Chooses the labels for the visible range, and returns what is omitted.
    [[nodiscard]] QStringList layOut();
    [[nodiscard]] QStringList listLabels() const { return m_labels; }
    void paint(QCPPainter& painter) const;

private:
    /// The pixels that some cells cover along the axis, within the plot's area.
    [[nodiscard]] std::pair<double, double> getSpan(Index first, Index count) const;
    /// A box along `span`, from `distance` to `distance + depth` away from the cells.
    [[nodiscard]] QRectF getBox(std::pair<double, double> span, double distance, double depth) const;
    [[nodiscard]] bool canLabelTasksInstead() const;
    /// Shortens the labels to `width`, at whichever position keeps the most of them distinct.
    void elideLabels(double width);

    const PanelPlot& m_plot;
    const HeatmapSide& m_side;
    const QCPAxis& m_axis;
    bool m_isVertical;

    // Set by `measure`. The widths are at the small font size.
    QStringList m_names;
    QStringList m_taskNames;
    double m_nameWidth = 0;
    double m_taskNameWidth = 0;

    // Set by `arrange`.
    /// In degrees, anticlockwise.
    int m_angle = 0;
    double m_nameDepth = 0;
    bool m_hasStripNames = false;

    // Set by `layOut`.
    QStringList m_labels;
    QList<double> m_positions;
    int m_fontSize = textPixels;
};

} // namespace taskscape
