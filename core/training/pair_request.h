#pragma once

#include "core/training/pair_result.h"
#include "core/training/transfer_experiment.h"

namespace taskscape {

/// One repeat of the cells from every source to every target.
struct PairRequest {
    Indices sources;
    Indices targets;
    Index repeat = 0;
    std::function<void(TaskPair, PairResult)> report = {};

    /// This repeat's network of each of `tasks` alone.
    [[nodiscard]] std::vector<NetworkId> listNetworks(Protocol protocol, const Indices& tasks) const;
    /// The sources and the targets, ascending.
    [[nodiscard]] Indices listTasks() const;
    [[nodiscard]] std::vector<TaskPair> listCells(bool includesDiagonal) const;

    /// A step that reports what `compute` returns for `cells`, or that all of them diverged.
    [[nodiscard]] Step makeCellsStep(WorkEstimate work, std::vector<TaskPair> cells,
                                     std::function<std::vector<PairResult>(const Progress&)> compute) const;
    [[nodiscard]] Step makeCellStep(WorkEstimate work, TaskPair cell,
                                    std::function<PairResult(const Progress&)> compute) const;
};

/// Trains one network on the tasks of `order` in turn. Row k of `accuracies` gets each task's accuracy after the k-th.
/// It is `missing` for a later task, and once the network has diverged.
[[nodiscard]] Step planSequence(TransferExperiment& experiment, const Indices& order, const std::string& title,
                                Matrix& accuracies);

} // namespace taskscape
