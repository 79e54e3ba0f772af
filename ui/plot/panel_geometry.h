#pragma once

#include "ui/plot/point_labels.h"

#include <QStringList>

namespace taskscape {

/// What the layout decided for one panel, in figure pixels. Members for other kinds of panel are empty.
struct PanelGeometry {
    /// With the titles and the footnote.
    QRectF bounds;
    /// Where the data is drawn.
    QRectF area;
    /// Each is like "3 of 10 point labels".
    QStringList omissions = {};
    QString footnote = {};

    QRectF colourBar = {};
    QStringList colourTicks = {};
    QStringList rowNames = {};
    QStringList columnNames = {};
    bool hasCellValues = false;

    std::vector<Marker> markers = {};
    std::vector<PointLabel> labels = {};
    QStringList xTicks = {};
    QStringList yTicks = {};

    qsizetype barCount = 0;
};

} // namespace taskscape
