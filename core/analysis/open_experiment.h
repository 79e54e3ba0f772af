#pragma once

#include "core/analysis/execution_context.h"
#include "core/training/transfer_experiment.h"

namespace taskscape {

[[nodiscard]] constexpr Protocol getProtocol(Method method)
{
    return getMethodInfo(method).traits.usesTrajectory ? Protocol::Trajectory : Protocol::Transfer;
}

/// The result's tasks, each with rows to train on and rows to test on, and a learner for them. Adds a diagnostic on the
/// budget, the model and the test rows. Throws InputError if a task cannot be learned.
[[nodiscard]] std::unique_ptr<TransferExperiment> openExperiment(const Result& result, const StageCache* cache,
                                                                 const Progress& progress, Diagnostics& diagnostics);

/// Runs the steps over the threads and over the ranks of `communicator`, which may be null. Returns their total cost.
TrainingCost runTrainingPlan(TransferExperiment& experiment, const ExecutionPlan& plan, Communicator* communicator,
                             const Progress& progress);

} // namespace taskscape
