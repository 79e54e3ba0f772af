#pragma once

#include <QLineF>
#include <QRectF>

#include <optional>
#include <vector>

namespace taskscape {

/// A point as it is drawn, in pixels.
struct Marker {
    QPointF centre;
    double radius = 0;
    /// Empty if it has no label.
    QSizeF labelSize = {};
};

struct PointLabel {
    std::size_t markerIndex = 0;
    QRectF box;
    /// From the marker's edge to the box. Without one, the box is clearly nearer to its marker than to any other.
    std::optional<QLineF> leader;
    bool liesOnLine = false;
};

/// Orders layouts from worse to better: by their label count, and then by the count of labels that lie on no line.
[[nodiscard]] std::pair<std::size_t, std::size_t> scoreLabels(const std::vector<PointLabel>& labels);

/// Positions as many labels as it can within `area`. No box or leader touches another box, another leader or another
/// marker, and boxes avoid `lines` where they can. It is greedy, and repeats a small layout with the failures first.
[[nodiscard]] std::vector<PointLabel> placeLabels(const std::vector<Marker>& markers, const QRectF& area,
                                                  const std::vector<QLineF>& lines);

} // namespace taskscape
