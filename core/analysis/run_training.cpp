#include "core/analysis/open_experiment.h"

namespace taskscape {
namespace {

void runRound(TransferExperiment& experiment, const Round& round, Communicator* communicator, const Progress& progress)
{
    // A failed step stops the others, which could otherwise run for hours before the failure is reported.
    std::stop_source stop;
    const std::stop_callback forwardStop(progress.stopToken(), [&] { stop.request_stop(); });
    std::mutex mutex;
    std::exception_ptr failure;
    std::vector<Job<std::string>> jobs;
    for (const Step& step : round) {
        const auto compute = [&](const Progress& part) {
            try {
                return step.compute(part.stoppedBy(stop.get_token()));
            } catch (...) {
                // The stopped steps throw the first failure too, so that their cancellation does not replace it.
                const std::scoped_lock lock(mutex);
                failure = failure ? failure : std::current_exception();
                stop.request_stop();
                std::rethrow_exception(failure);
            }
        };
        jobs.push_back({computeHash(jobs.size()), step.work.countPasses(), compute, step.deliver, 1});
    }
    // The learner has its own cache. Each job takes one unit of memory, which limits how many run at once.
    const Index maxRunning =
        experiment.assignThreads(divideUp(std::ssize(round), communicator ? communicator->size() : 1));
    StageRunner(nullptr, communicator, maxRunning).run(jobs, progress);
}

} // namespace

TrainingCost runTrainingPlan(TransferExperiment& experiment, const ExecutionPlan& plan, Communicator* communicator,
                             const Progress& progress)
{
    std::ignore = experiment.takeCost();
    for (const Round& round : plan)
        runRound(experiment, round, communicator, estimateWork(plan).divide(progress, estimateWork(round)));
    if (!communicator)
        return experiment.takeCost();
    TrainingCost total;
    for (const std::string& bytes : communicator->exchange(serialize(experiment.takeCost())))
        total.add(deserialize<TrainingCost>(bytes));
    return total;
}

} // namespace taskscape
