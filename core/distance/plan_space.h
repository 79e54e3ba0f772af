#pragma once

#include "core/base/progress.h"
#include "core/distance/wte.h"

namespace taskscape {

/// A task's rows on the feature axes.
struct ProjectedRows {
    FeaturesPtr coordinates;
    /// The weighted mean of the rows' squared distances from the span of the axes.
    double residual = 0;
};
/// The coordinates are in double.
[[nodiscard]] ProjectedRows projectTask(const Task& task, const PrincipalComponents& featureAxes);
/// The same in half of the memory, at any scale.
[[nodiscard]] ProjectedRows narrowToFloat(const ProjectedRows& rows);

/// The leading principal axes of about a thousand rows, drawn evenly from `tasks`.
[[nodiscard]] PrincipalComponents fitFeatureAxes(const Tasks& tasks, const Progress& progress);

/// Fits the joint axes to the tasks `taskIndices`, which have their label vectors.
[[nodiscard]] PlanSpace fitPlanSpace(PrincipalComponents featureAxes, const std::vector<EmbeddedTask>& tasks,
                                     const Indices& taskIndices, Index jointAxisCount, const CostWeights& weights,
                                     const Progress& progress);

/// A task in a `PlanSpace`.
struct ProjectedTask {
    /// It has the same rows, classes and weights, and label vectors without coordinates. Its ground cost is the squared
    /// distance between its features, without cost weights.
    EmbeddedTask embedded;
    /// The mean ground cost from a row of the original to its projection.
    double residual = 0;
    /// The residual as a fraction of the mean ground cost from a row to the space's centre.
    double residualFraction = 0;
};
[[nodiscard]] ProjectedTask projectToPlanSpace(const EmbeddedTask& embedded, const ProjectedRows& rows,
                                               const PlanSpace& space, const CostWeights& weights);

} // namespace taskscape
