#pragma once

#include "core/explore/row_query.h"
#include "core/explore/sample_index.h"
#include "core/figure/colours.h"

namespace taskscape {

/// The points of an embedding that have a row in the table, by ascending row, scaled into the unit square with y down.
struct PointMap {
    Indices rows;
    MatrixOf<float> points;
    /// The centred part of the unit square that the points span.
    float width = 1;
    float height = 1;
    /// A fixed shuffle of the points, since otherwise the last task would hide the others.
    Indices drawingOrder;
};

[[nodiscard]] PointMap makePointMap(const SampleEmbedding& embedding, const SampleIndex& index);

/// The colour of each point by one column.
struct PointColours {
    /// For a categorical column, each point's index into `categories`; otherwise a fraction of the range. NaN if
    /// missing.
    ColumnValues values;
    /// The 1st and 99th percentiles of a numeric column, so that outliers do not take the colour scale.
    double minimum = missing;
    double maximum = missing;
};

/// Tasks keep the order of the table, so that each has its own colour.
[[nodiscard]] PointColours computePointColours(const SampleTable& table, const PointMap& map, Index column,
                                               const Progress& progress = {});

/// pixel = point × scale + offset
struct MapTransform {
    double scale = 1;
    double offsetX = 0;
    double offsetY = 0;
};

struct MapStyle {
    Index width = 0;
    Index height = 0;
    MapTransform transform = {};
    /// Device pixels for each logical pixel.
    double pixelRatio = 1;
    bool showsDensity = true;
    Colour background = 0xFFFFFFFF;
    Colour foreground = 0xFF000000;
    /// For missing values and, faded, for points that are filtered out.
    Colour muted = 0xFF808080;
    /// Repeated if there are more categories.
    std::vector<Colour> categoryColours = {};
};

/// Opaque pixels, row by row. Points outside `order` are muted, and so are unselected ones if several are `selected`.
/// The density contours are of the points that are not muted.
[[nodiscard]] std::vector<Colour> renderPointMap(const PointMap& map, const PointColours& colours,
                                                 const RowOrder& order, const RowMask* selected, const MapStyle& style,
                                                 const Progress& progress = {});

/// The index of the nearest point to (x, y) within `radius`, preferring those in `order`.
[[nodiscard]] std::optional<Index> findNearestPoint(const PointMap& map, const RowOrder& order, double x, double y,
                                                    double radius);

/// Which of `rowCount` rows have their point inside `polygon`, whose rows are its vertices, by the even-odd rule.
[[nodiscard]] RowMask findRowsInPolygon(const PointMap& map, const Matrix& polygon, Index rowCount);

} // namespace taskscape
