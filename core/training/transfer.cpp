#include "core/training/pair_request.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

WorkEstimate estimateProbeWork(const ExperimentTask& task)
{
    return {0, static_cast<double>(task.train.size() + task.test.size())};
}

/// The test error of a new head over the frozen backbone of `network`.
double computeProbeError(TransferExperiment& experiment, Message network, Index target, const Progress& progress)
{
    const ExperimentTask& task = experiment.getTask(target);
    const auto makeRows = [&](const Examples& examples) {
        return labelledRows(examples, experiment.getImageShape(), task.classCount());
    };
    constexpr double maxIterations = 80;
    network.put("rows", makeRows(task.train)).put("test", makeRows(task.test)).put("iterations", maxIterations);
    return 1 - experiment.sendRequest(std::move(network), "probe", progress).number("accuracy");
}

NetworkId makeTransferId(Index task, Index repeat)
{
    return {Protocol::Transfer, {static_cast<std::int32_t>(task)}, repeat};
}

/// Trains on the sources of `request` together, and fine-tunes that network on each of its targets.
Step planForgettingStep(TransferExperiment& experiment, const PairRequest& request)
{
    const NetworkId jointId{Protocol::Transfer, request.sources, request.repeat};
    WorkEstimate work = experiment.estimateTrainingWork(jointId);
    std::vector<TaskPair> cells;
    for (const auto target : request.targets) {
        work = work + experiment.estimateTrainingWork(makeTransferId(target, 0), true);
        for (const auto source : request.sources)
            cells.emplace_back(source, target);
    }
    const auto compute = [=, &experiment](const Progress& progress) {
        const auto announce = [&](Index target) {
            progress.setStage(fmt::format("Forgetting through {}, repeat {} of {}", experiment.getTask(target).name,
                                          request.repeat + 1, experiment.getConfig().getRepeatCount()));
        };
        const auto computeAccuracies = [&](const Message& network) {
            std::vector<double> accuracies;
            for (const auto source : request.sources)
                accuracies.push_back(experiment.computeAccuracy(network, source, progress.silent()));
            return accuracies;
        };
        announce(request.targets.front());
        const std::string title =
            "Training without " +
            (request.targets.size() == 1 ? experiment.getTask(request.targets[0]).name : "the targets");
        const Message joint =
            experiment.trainNetwork(jointId, {title}, work.divide(progress, experiment.estimateTrainingWork(jointId)));
        const std::vector<double> before = computeAccuracies(joint);
        std::vector<PairResult> results;
        for (const auto target : request.targets) {
            announce(target);
            const NetworkId id = makeTransferId(target, request.repeat);
            try {
                const std::vector<double> after = computeAccuracies(
                    experiment.trainNetwork(id, {"Fine-tuning on " + experiment.getTask(target).name},
                                            work.divide(progress, experiment.estimateTrainingWork(id, true)), &joint));
                for (std::size_t k = 0; k < after.size(); ++k)
                    results.push_back({.value = before[k] - after[k],
                                       .details = {{"accuracy_before", before[k]}, {"accuracy_after", after[k]}},
                                       .denominator = experiment.getTask(request.sources[k]).test.size()});
            } catch (const DivergenceError&) {
                results.insert(results.end(), before.size(), makeDivergedResult());
            }
        }
        return results;
    };
    return request.makeCellsStep(work, std::move(cells), compute);
}

} // namespace

// A repeat's baseline is the network that its sources start from.
ExecutionPlan planForwardTransfer(TransferExperiment& experiment, const PairRequest& request)
{
    const Index repeat = request.repeat;
    // `missing` if the baseline diverged.
    const auto baselines = std::make_shared<Vector>(experiment.getTaskCount());
    ExecutionPlan plan{experiment.planSharedNetworks(request.listNetworks(Protocol::Transfer, request.sources)), {}};
    for (const auto target : request.targets) {
        const auto compute = [=, &experiment](const Progress& progress) {
            progress.setStage("Baseline for " + experiment.getTask(target).name);
            try {
                return computeProbeError(experiment, experiment.makeUntrainedNetwork(Protocol::Transfer, repeat),
                                         target, progress);
            } catch (const DivergenceError&) {
                return missing;
            }
        };
        plan[0].push_back(makeStep(estimateProbeWork(experiment.getTask(target)), compute,
                                   [=](double error) { (*baselines)[target] = error; }));
    }
    for (const auto [source, target] : request.listCells(true)) {
        const auto compute = [=, &experiment](const Progress& progress) {
            progress.setStage(fmt::format("Transfer from {}, repeat {} of {}", experiment.getTask(source).name,
                                          repeat + 1, experiment.getConfig().getRepeatCount()));
            const double baseline = (*baselines)[target];
            if (std::isnan(baseline))
                return makeDivergedResult();
            const double error = computeProbeError(
                experiment, experiment.getSharedNetwork(makeTransferId(source, repeat)), target, progress);
            return PairResult{.value = baseline - error,
                              .details = {{"error", error}, {"baseline_error", baseline}},
                              .denominator = experiment.getTask(target).test.size()};
        };
        plan[1].push_back(
            request.makeCellStep(estimateProbeWork(experiment.getTask(target)), {source, target}, compute));
    }
    return plan;
}

ExecutionPlan planForgetting(TransferExperiment& experiment, const PairRequest& request)
{
    // All targets that are not sources start from the same joint network.
    std::map<Indices, Indices> targetsBySources;
    for (const auto target : request.targets) {
        Indices sources = request.sources;
        std::erase(sources, target);
        if (!sources.empty())
            targetsBySources[sources].push_back(target);
    }
    Round round;
    for (const auto& [sources, targets] : targetsBySources)
        round.push_back(planForgettingStep(experiment, {sources, targets, request.repeat, request.report}));
    return {round};
}

Step planSequence(TransferExperiment& experiment, const Indices& order, const std::string& title, Matrix& accuracies)
{
    const auto estimateTaskWork = [&experiment, order](Index index) {
        return experiment.estimateTrainingWork(makeTransferId(order[index], 0), index > 0);
    };
    WorkEstimate work;
    for (Index index = 0; index < std::ssize(order); ++index)
        work = work + estimateTaskWork(index);
    const auto compute = [=, &experiment](const Progress& progress) {
        Matrix table = Matrix::Constant(std::ssize(order), std::ssize(order), missing);
        Message network;
        for (Index index = 0; index < std::ssize(order); ++index) {
            try {
                network = experiment.trainNetwork(makeTransferId(order[index], 0),
                                                  {fmt::format("{}: {}", title, experiment.getTask(order[index]).name)},
                                                  work.divide(progress, estimateTaskWork(index)),
                                                  index > 0 ? &network : nullptr);
                for (Index earlier = 0; earlier <= index; ++earlier)
                    table(index, earlier) = experiment.computeAccuracy(network, order[earlier], progress.silent());
            } catch (const DivergenceError&) {
                break;
            }
        }
        return table;
    };
    return makeStep(work, compute, [&accuracies](Matrix table) { accuracies = std::move(table); });
}

} // namespace taskscape
