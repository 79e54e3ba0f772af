#pragma once

#include "core/distance/gaussian_embedding.h"
#include "core/distance/landmarks.h"
#include "core/distance/plan_space.h"

namespace taskscape {

/// How well a task fits the label space and the reference.
struct PlacementFit {
    /// The fraction of its label vectors' squared norm that lies outside the landmarks' span or, without landmarks,
    /// `ProjectedTask::residualFraction`.
    double outsideShare = 0;
    /// The cost of its plan from the reference, before any alignment with an original.
    double cost = 0;
    /// The part of the plan's cost that the barycentric projection removes, when a point is sent to several rows.
    double averagedVariance = 0;
};

/// Tasks as WTE vectors, with the label space and the reference that those are relative to.
struct WteEmbedding {
    /// At most one of these two is set. With neither, the label vectors come from the full label distance matrix.
    std::optional<LandmarkSpace> landmarks;
    std::optional<GaussianEmbedding> gaussians;
    Reference reference;
    std::vector<EmbeddedTask> tasks;
    std::vector<PlacementFit> fits;

    [[nodiscard]] Index getLandmarkCount() const { return landmarks ? landmarks->landmarks->classCount() : 0; }

    /// Appends a task that has neither label vectors nor a plan yet.
    void addTask(TaskPtr task)
    {
        tasks.push_back({std::move(task), {}});
        fits.emplace_back();
    }
};

} // namespace taskscape
