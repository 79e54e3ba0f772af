#pragma once

#include "core/audit/row_geometry.h"
#include "core/data/image.h"

namespace taskscape {

/// A higher score is flagged. Distances to neighbours vary more in fewer dimensions, so it is higher there.
[[nodiscard]] inline double getOutlierThreshold(const RowGeometry& geometry)
{
    return 2.1 + 6 / geometry.intrinsicDimension;
}

/// For each of the first `scoredCount` points, a soft maximum of several robust z-scores, so 0 is typical. They compare
/// it with the typical points, and with `referencePoints`, which are ascending and may be none. `image` is the shape of
/// the features, if they are pixels. With too few points to compare, every score is 0.
[[nodiscard]] Vector scoreOutliers(const RowGeometry& geometry, Index scoredCount, const Indices& referencePoints,
                                   const std::optional<ImageShape>& image, const Progress& progress = {});

} // namespace taskscape
