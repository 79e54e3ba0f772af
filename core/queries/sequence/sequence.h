#pragma once

#include "core/queries/query.h"

namespace taskscape {

struct SequenceOptions {
    /// The tasks' names with commas, or "listed", "shortest" or "longest".
    std::string order = "listed";
    /// The number of other orders of the same tasks to train, if there are so many.
    Index randomOrderCount = 3;
};

/// One network, trained through the tasks in turn, with a head for each.
struct TrainedOrder {
    Indices tasks;
    /// Row k has the accuracy of each task so far, in this order, after training on the k-th.
    Matrix accuracies = {};

    /// Over all tasks, at the end.
    [[nodiscard]] double averageAccuracy() const { return accuracies.bottomRows(1).mean(); }
    /// How each task but the last has changed since it was learned, on average (Lopez-Paz and Ranzato 2017).
    [[nodiscard]] double backwardTransfer() const;
};

struct SequenceResult {
    /// The chosen one, and then the random ones.
    std::vector<TrainedOrder> orders;
    /// How the networks were trained.
    std::string note;
};

/// Throws InputError or Cancelled.
[[nodiscard]] SequenceResult trainSequences(const Result& result, const SequenceOptions& options,
                                            const ExecutionContext& context);

/// The wall time in seconds of `trainSequences` with no network cached. It starts the learner and times a few steps.
/// Throws InputError or Cancelled.
[[nodiscard]] double estimateSequenceSeconds(const Result& result, const SequenceOptions& options,
                                             const ExecutionContext& context = {});
/// From the parameters of the view. Throws InputError on an unknown name or a bad value.
[[nodiscard]] SequenceOptions parseSequenceOptions(const ViewParameters& parameters);

[[nodiscard]] Report makeReport(const Result& result, const SequenceResult& sequences);
[[nodiscard]] Figure makeFigure(const Result& result, const SequenceResult& sequences);
[[nodiscard]] QueryInfo defineSequenceQuery();

} // namespace taskscape
