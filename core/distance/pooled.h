#pragma once

#include "core/data/task.h"

namespace taskscape {

/// The moments of all tasks together, each weighing the same. Measures that need a scale take it from here.
struct PooledMoments {
    RowVector mean;
    RowVector variances;

    /// The mean squared distance between two rows, or 1 if all rows are the same.
    [[nodiscard]] double scale() const { return variances.sum() > 0 ? 2 * variances.sum() : 1; }
};

[[nodiscard]] PooledMoments pooledMoments(const Tasks& tasks);

/// The task's weights, summing to 1.
[[nodiscard]] Vector rowWeights(const Task& task);

} // namespace taskscape
