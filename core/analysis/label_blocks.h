#pragma once

#include "core/analysis/result.h"
#include "core/analysis/stage_runner.h"

namespace taskscape {

/// A pair in the order of the tasks' content, so that the order in which they were given changes no number or key.
[[nodiscard]] TaskPair toContentOrder(const Tasks& tasks, TaskPair pair);

/// The squared label distances, a block for each pair of tasks that needs one. A task with itself is a pair too.
class LabelBlocks {
public:
    LabelBlocks(Tasks tasks, const Options& options);

    /// For the blocks that are not computed yet.
    [[nodiscard]] double estimateWork(const std::vector<TaskPair>& pairs) const;
    /// Computes the blocks that are not there yet, and calls `onBlock` after each.
    void compute(const std::vector<TaskPair>& pairs, const StageRunner& runner, const Progress& progress,
                 const std::function<void()>& onBlock = {});

    /// Takes the blocks of `pairs` that are complete in `squared`, which is `toMatrix` for the same tasks and options.
    /// Returns whether all of them are.
    bool restoreBlocks(const std::vector<TaskPair>& pairs, const Matrix& squared);

    /// Rows are the first task's classes.
    [[nodiscard]] Matrix getBlock(TaskPair pair) const;
    /// The distances between the pair's rows, if its block gave them on the way. Only the first call gets them.
    [[nodiscard]] std::shared_ptr<const ByteDistances> takeRowDistances(TaskPair pair) const;
    /// Over all classes, with `missing` where there is no block.
    [[nodiscard]] Matrix toMatrix() const;

private:
    /// The offset of each task's classes among all classes, and then their total.
    [[nodiscard]] std::vector<Index> computeClassOffsets() const;
    [[nodiscard]] Matrix computeBlock(TaskPair pair, const std::vector<Classes>& classes, const Progress& progress);

    Tasks m_tasks;
    LabelOptions m_options;
    TransportOptions m_transport;
    std::map<TaskPair, Matrix> m_blocks;

    mutable std::mutex m_mutex;
    mutable std::map<TaskPair, std::shared_ptr<const ByteDistances>> m_rowDistances;
    /// The memory left for more of those.
    std::size_t m_spareBytes;
};

} // namespace taskscape
