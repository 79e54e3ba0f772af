#pragma once

#include "core/base/progress.h"
#include "core/data/task.h"
#include "core/numerics/bures.h"
#include "core/transport/problem.h"

namespace taskscape {

enum class LabelDistance {
    /// Bures-Wasserstein between the classes' Gaussians (WTE paper, Eq. 10).
    Gaussian,
    /// The same with diagonal covariances.
    Diagonal,
    /// Between the means alone.
    Means,
    /// Exact transport between the classes' rows.
    Exact,
};

struct LabelOptions {
    LabelDistance distance = LabelDistance::Gaussian;
    Divisor divisor = Divisor::N;
    /// From 0 to 1: how far each covariance moves towards the multiple of I with the same trace.
    double shrinkage = 0;

    [[nodiscard]] Hash hash() const { return computeHash(distance, divisor, shrinkage); }
};

using Classes = std::vector<GaussianPtr>;

/// The means and, for `LabelDistance::Diagonal`, the standard deviations, in which those two distances are Euclidean.
[[nodiscard]] RowVector computeEuclideanSummary(const Moments& moments, const LabelOptions& options);

[[nodiscard]] ClassRows rowsOfClass(const Task& task, Index label);
[[nodiscard]] GaussianPtr summariseClass(ClassRows rows, const LabelOptions& options);
[[nodiscard]] Classes listClasses(const Task& task, const LabelOptions& options, const Progress& progress = {});

/// Passing one list twice computes half of the table. Classes with the same rows are at exactly 0.
[[nodiscard]] Matrix squaredLabelDistances(const Classes& rows, const Classes& columns, const LabelOptions& options,
                                           const TransportOptions& transport = {}, const Progress& progress = {},
                                           const ProductObserver& observer = {});

} // namespace taskscape
