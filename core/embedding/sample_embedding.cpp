#include "core/embedding/sample_embedding.h"

#include "core/embedding/umap.h"
#include "core/kernels/rows.h"

namespace taskscape {

SampleEmbedding embedSamples(const Tasks& tasks, const std::optional<PrincipalComponents>& plane,
                             const Progress& progress)
{
    Index totalRowCount = 0;
    for (const TaskPtr& task : tasks)
        totalRowCount += task->rows();
    SampleEmbedding embedding;
    std::vector<Features> parts;
    for (std::int32_t task = 0; task < std::ssize(tasks); ++task) {
        progress.throwIfCancelled();
        const Index rowCount = tasks[task]->rows();
        const Indices rows = spreadIndices(rowCount, divideUp(rowCount * maxEmbeddedRowCount, totalRowCount));
        for (const auto row : rows)
            embedding.rows.push_back({task, row});
        Features part = tasks[task]->features()->selectRows(rows);
        parts.push_back(plane ? Features{projectRows(part, *plane)} : std::move(part));
    }
    const Features features = stackRows(std::exchange(parts, {}));
    if (plane) {
        embedding.points.setZero(features.rows(), 2);
        // Clamped, since a double may exceed the range of a float.
        embedding.points.leftCols(features.width()) = features.values().cwiseMax(-1e30).cwiseMin(1e30).cast<float>();
    } else {
        embedding.points = computeUmap(features, {}, progress);
    }
    return embedding;
}

std::vector<RowNeighbour> findNearestRows(const Tasks& tasks, const RowVector& query, Index count,
                                          const std::function<bool(TaskRow)>& isEligible, const Progress& progress)
{
    std::vector<RowNeighbour> nearest;
    Matrix values(1, query.size());
    for (std::int32_t task = 0; task < std::ssize(tasks); ++task) {
        const Features& features = *tasks[task]->features();
        for (std::int32_t row = 0; features.width() == query.size() && row < features.rows(); ++row) {
            if (row % 256 == 0)
                progress.throwIfCancelled();
            if (!isEligible({task, row}))
                continue;
            features.centreRows(row, query, 1, makeView(values));
            const double distance = std::sqrt(dotProduct(values.data(), values.data(), values.size()));
            nearest.insert(std::ranges::upper_bound(nearest, distance, {}, &RowNeighbour::distance),
                           {{task, row}, distance});
            nearest.resize(std::min(std::ssize(nearest), count));
        }
    }
    return nearest;
}

} // namespace taskscape
