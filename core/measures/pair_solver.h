#pragma once

#include "core/analysis/execution_context.h"
#include "core/analysis/label_blocks.h"

namespace taskscape {

/// The exact transport between two tasks under OTDD's ground cost. Sources are rows of the pair's first task.
struct PairSolution {
    /// OTDD^2.
    double cost = 0;
    /// Sorted by source, then target. The masses sum to 1.
    Plan plan;
    /// sourceDuals[i] + targetDuals[j] <= cost(i, j) for all rows, with equality on the plan.
    Vector sourceDuals;
    Vector targetDuals;
    /// The label term of the ground cost, including its weight: classes of the first task x classes of the second.
    Matrix labelCosts;

    [[nodiscard]] auto getFields(this auto& self)
    {
        return std::tie(self.cost, self.plan, self.sourceDuals, self.targetDuals, self.labelCosts);
    }
};

/// Solves pairs of tasks through the cache, so that OTDD and every query share one solve for each pair, in either
/// direction. One thread may use it at a time.
class PairSolver {
public:
    /// The cache and the communicator of `context` must outlive it.
    PairSolver(Tasks tasks, const Options& options, const ExecutionContext& context);

    /// Runs in this process, without the communicator. Reports to the context's progress unless given another.
    [[nodiscard]] PairSolution solve(TaskPair pair) { return solve(pair, m_progress); }
    [[nodiscard]] PairSolution solve(TaskPair pair, const Progress& progress);

    /// OTDD^2 of each pair, in parallel over threads and ranks. Calls `onCost` from one thread at a time, and returns
    /// the number of pairs that each rank was assigned. The solutions are cached for `solve` if they fit in 64 MB.
    std::vector<Index> computeCosts(const std::vector<TaskPair>& pairs, const Progress& progress,
                                    const std::function<void(TaskPair, double)>& onCost);
    /// The work of solving these pairs, without their label distances.
    [[nodiscard]] double estimateWork(const std::vector<TaskPair>& pairs) const;

    /// The transport problem of a pair whose label block is computed, as it is after `solve`.
    [[nodiscard]] TransportProblem makeProblem(TaskPair pair) const;
    /// Of the pair's tasks and every option that its problem depends on.
    [[nodiscard]] Hash hashProblem(TaskPair pair) const;

    [[nodiscard]] LabelBlocks& getLabelBlocks() { return m_labelBlocks; }
    [[nodiscard]] const StageRunner& getRunner() const { return m_runner; }

private:
    [[nodiscard]] Hash getSolutionKey(TaskPair pair) const;
    [[nodiscard]] PairSolution computeSolution(TaskPair pair, const Progress& progress) const;
    /// Computes the missing label blocks of `pairs`, and returns the fraction of `progress` that is left.
    double prepareLabelBlocks(const std::vector<TaskPair>& pairs, const StageRunner& runner, const Progress& progress);

    Tasks m_tasks;
    Options m_options;
    Progress m_progress;
    StageRunner m_runner;
    StageRunner m_localRunner;
    LabelBlocks m_labelBlocks;
};

} // namespace taskscape
