#pragma once

#include "core/data/task.h"
#include "core/numerics/pca.h"

namespace taskscape {

inline constexpr Index maxEmbeddedRowCount = 200'000;

/// One of a task's sampled rows.
struct TaskRow {
    std::int32_t task = 0;
    std::int32_t row = 0;

    auto operator<=>(const TaskRow&) const = default;
};

/// Rows of tasks in the plane.
struct SampleEmbedding {
    /// Ascending.
    std::vector<TaskRow> rows;
    /// Two coordinates for each of `rows`.
    MatrixOf<float> points;
};

/// Projects the rows of `tasks`, which share a space, onto `plane`, or without one embeds them by UMAP. Beyond
/// `maxEmbeddedRowCount` rows in total, each task contributes an evenly spread part of its rows.
[[nodiscard]] SampleEmbedding embedSamples(const Tasks& tasks, const std::optional<PrincipalComponents>& plane,
                                           const Progress& progress = {});

struct RowNeighbour {
    TaskRow row;
    double distance = 0;
};

/// The `count` rows of `tasks` that are nearest to `query` and pass `isEligible`, exactly, by ascending distance.
[[nodiscard]] std::vector<RowNeighbour> findNearestRows(const Tasks& tasks, const RowVector& query, Index count,
                                                        const std::function<bool(TaskRow)>& isEligible,
                                                        const Progress& progress = {});

} // namespace taskscape
