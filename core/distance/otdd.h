#pragma once

#include "core/data/task.h"
#include "core/transport/problem.h"

namespace taskscape {

/// The ground cost is features * |x - x'|^2 + labels * label distance^2.
struct CostWeights {
    double features = 1;
    double labels = 1;

    [[nodiscard]] Hash hash() const { return computeHash(features, labels); }
};

/// The task's rows, grouped by class.
[[nodiscard]] inline Points labelledPoints(const Task& task)
{
    Points points = Points::all(task.features(), task.labels());
    points.weights = task.weights();
    return points;
}

/// The transport problem whose least cost is OTDD^2 (WTE paper, Eqs. 8 and 9).
[[nodiscard]] inline TransportProblem otddProblem(const Task& a, const Task& b, const Matrix& squaredLabelDistances,
                                                  const CostWeights& weights = {})
{
    return {labelledPoints(a), labelledPoints(b), weights.labels * squaredLabelDistances, weights.features};
}

/// The same without the labels.
[[nodiscard]] inline TransportProblem featureProblem(const Task& a, const Task& b)
{
    TransportProblem problem{labelledPoints(a), labelledPoints(b)};
    std::ranges::fill(problem.source.groups, 0);
    std::ranges::fill(problem.target.groups, 0);
    return problem;
}

} // namespace taskscape
