#pragma once

#include "core/figure/view.h"
#include "ui/plot/panel_geometry.h"

#include <QPolygonF>
#include <QWidget>

class QCustomPlot;

namespace taskscape {

class FigureLayout;
class PanelPlot;

/// Shows a figure, in the widget's palette and font. A click, a drag or an arrow key picks; a double click or Enter
/// activates; the wheel zooms; a drag with Shift or the middle button pans; and Home resets the zoom.
class FigureWidget : public QWidget {
    Q_OBJECT

public:
    explicit FigureWidget(QWidget* parent = nullptr);
    ~FigureWidget() override;

    /// With `keepWindows`, each panel stays zoomed as it is.
    void setFigure(FigurePtr figure, bool keepWindows = false);
    [[nodiscard]] const FigurePtr& figure() const { return m_figure; }
    void setSelection(const Selection& selection);
    [[nodiscard]] const Selection& selection() const { return m_selection; }
    void resetZoom();
    /// Hides or shows the title, but not the subtitle, of a figure that has one panel.
    void setSingleTitleVisible(bool isVisible);
    [[nodiscard]] std::vector<PanelGeometry> getPanelGeometries() const;

    /// The widget that takes the mouse, and where in it a mark for these items is.
    [[nodiscard]] QWidget* canvas() const;
    [[nodiscard]] std::optional<QPoint> getPosition(const Selection& items) const;
    /// What hovering there shows.
    [[nodiscard]] QString descriptionAt(QPoint position) const;

signals:
    /// Empty for a click on nothing. `extend` is whether Ctrl or Shift was down.
    void picked(const taskscape::Selection& items, bool extend);
    /// A double click on a cell, a point, a bar, a sample or a name; or Enter, with the selection.
    void activated(const taskscape::Selection& items);
    /// A double click on anything else.
    void backgroundDoubleClicked();
    /// After a name is dragged, and whenever a heatmap that is sorted by one row should follow the selection.
    void orderAsked(const taskscape::ViewParameters& choices);
    void menuRequested(QPoint globalPosition);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    [[nodiscard]] PanelPlot* panelAt(QPointF position) const;
    void pick(const QMouseEvent& event);
    void emitPicked(const Selection& items, bool extend, bool isName);
    void activateAt(QPointF position);
    void requestSortBySelection();
    void moveMouse(const QMouseEvent& event);
    void endDrag(const QMouseEvent& event);
    /// Returns whether it is one of the figure's keys.
    bool press(int key);
    void redraw();

    FigurePtr m_figure;
    QCustomPlot* m_plot;
    std::vector<PanelPlot*> m_panels;
    FigureLayout* m_layout = nullptr;
    bool m_showsSingleTitle = true;
    /// Whether `picked` is being emitted for anything but a name.
    bool m_isPickingCells = false;
    /// The item of the last click, if that was on a name.
    Selection m_clickedName;
    Selection m_selection;
    /// Where the pointer has been since a button went down.
    QPolygonF m_path;
    PanelPlot* m_dragged = nullptr;
    bool m_pans = false;
    /// The panel that takes the keys: the last that was clicked.
    std::size_t m_current = 0;
};

} // namespace taskscape
