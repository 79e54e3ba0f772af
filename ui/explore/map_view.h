#pragma once

#include "ui/explore/map_model.h"
#include "ui/explore/row_loader.h"

namespace taskscape {

/// The sample map. A worker renders the points; until it has, the previous image is shown under the new zoom.
class MapView final : public QWidget {
    Q_OBJECT

public:
    explicit MapView(ExploreModel& model, QWidget* parent = nullptr);

    [[nodiscard]] MapModel& getMapModel() { return m_mapModel; }
    /// Where the row's point is drawn; nothing if it has none.
    [[nodiscard]] std::optional<QPointF> findRowPosition(Index row) const;
    void setDensityVisible(bool isVisible);
    void resetZoom();

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    [[nodiscard]] QRect getPlotRect() const;
    /// From the unit square to the widget's coordinates.
    [[nodiscard]] QTransform getTransform() const;
    [[nodiscard]] std::optional<Index> findRow(const QPointF& position) const;
    void zoomAt(const QPointF& position, double factor);
    void panBy(const QPointF& pixels);
    void requestRender();
    void startRenderJob();
    void finishLasso(const QPolygonF& lasso);
    void paintLegend(QPainter& painter, const QRect& bounds);
    void paintHoverCard(QPainter& painter, Index row);

    ExploreModel& m_model;
    MapModel m_mapModel;
    RowLoader m_loader;
    bool m_showsDensity = true;
    double m_zoom = 1;
    QPointF m_centre{0.5, 0.5};

    QImage m_image;
    QTransform m_imageTransform;
    bool m_isImageStale = true;

    /// The pointer's path since the left button was pressed.
    QPolygonF m_lasso;
    std::optional<QPointF> m_panPosition;
    std::optional<Index> m_hoveredRow;
    /// Each legend entry's bounds and the filter that a click on it sets.
    std::vector<std::pair<QRect, QString>> m_legendFilters;
    JobRunner m_renderJobs{this};
    JobRunner m_lassoJobs{this};
};

} // namespace taskscape
