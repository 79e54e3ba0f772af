#pragma once

#include "core/embedding/neighbour_graph.h"

namespace taskscape {

/// A distance between points, and the coordinates in which its nearest neighbours are searched.
struct PointMetric {
    MatrixOf<float> reduced;
    RowDistance distance;
    /// Of every point among all the others. It has no columns if there is only one point.
    NeighbourLists neighbours = {};

    /// For every point, its nearest other points among `candidates`, which are ascending and more than `count`.
    [[nodiscard]] NeighbourLists findNeighboursAmong(const Indices& candidates, Index count,
                                                     const Progress& progress) const;
};

/// The coordinates and neighbours that all scores of an audit share. Its points are distinct rows of one matrix.
/// Extreme rows do not affect the centre, the scale or the axes.
struct RowGeometry {
    FeaturesPtr features;
    /// Each point's row of `features`.
    Indices rows;
    /// The root mean square distance of the points from their centre. It is the unit of the members below.
    double scale = 1;
    /// On the leading principal axes. The norm of an extreme point is limited, so that floats resolve the others.
    MatrixOf<float> coordinates = {};
    /// Each point's distance from the centre, and the chord of its angle to the centre.
    Vector radii = {};
    Vector angles = {};
    PointMetric euclidean = {};
    /// Between the points scaled to unit length; nothing for three features or fewer.
    std::optional<PointMetric> angular = {};
    /// The number of dimensions that a typical neighbourhood fills.
    double intrinsicDimension = 1;
    /// Whether most points have nearly the same norm, as normalised embeddings do.
    bool hasEqualNorms = false;

    [[nodiscard]] Index pointCount() const { return std::ssize(rows); }
    [[nodiscard]] Features selectPoints(const Indices& points) const
    {
        return features->selectRows(pick(rows, points));
    }
};

/// `rows` are distinct rows of `features`, and there is at least one.
[[nodiscard]] RowGeometry computeRowGeometry(FeaturesPtr features, Indices rows, const Progress& progress = {});

} // namespace taskscape
