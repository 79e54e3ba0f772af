#pragma once

#include "core/data/task.h"
#include "core/numerics/mds.h"

namespace taskscape {

/// A label space frozen on a few landmark classes, in which any class is placed without moving another.
struct LandmarkSpace {
    /// The landmarks' rows, as one task.
    TaskPtr landmarks;
    /// Squared label distances between them.
    Matrix squared;
    /// Their classical MDS, without the axes that are no stronger than the table's departure from Euclidean.
    Matrix points;
};

/// At most `count` distinct classes, spread out by farthest-point sampling on their means and spreads.
[[nodiscard]] TaskPtr chooseLandmarks(const Tasks& tasks, Index count, const Progress& progress = {});

[[nodiscard]] LandmarkSpace landmarkSpace(TaskPtr landmarks, Matrix squared, Index dimensions = 0);

/// The share that lies outside for a class like the landmarks: that of each landmark against the others.
[[nodiscard]] double defaultOutsideShare(const LandmarkSpace& space);

struct LandmarkPlacement {
    Matrix labelVectors;
    /// The share of the classes' squared distance from the landmarks' centre that lies outside their span.
    double outsideShare = 0;

    [[nodiscard]] auto getFields(this auto& self) { return std::tie(self.labelVectors, self.outsideShare); }
};

/// Landmark MDS (de Silva and Tenenbaum), and more: it would drop the part of a class that lies outside the
/// landmarks' span, and so bring unrelated classes too close. Here that part keeps its length, along the direction
/// in which the class's mean differs from the mean that its coordinates predict.
[[nodiscard]] LandmarkPlacement placeClasses(const LandmarkSpace& space, const Task& task,
                                             const Matrix& squaredToLandmarks);

} // namespace taskscape
