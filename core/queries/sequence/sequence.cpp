#include "core/queries/sequence/sequence.h"

#include "core/analysis/open_experiment.h"
#include "core/base/errors.h"
#include "core/queries/order/order.h"
#include "core/training/pair_request.h"

namespace taskscape {
namespace {

Indices parseTaskOrder(const Result& result, const std::string& text, const ExecutionContext& context)
{
    if (text == "listed")
        return firstIndices(result.taskCount());
    if (text == "shortest" || text == "longest")
        return orderTasks(result, {.longest = text == "longest", .groupCount = 1, .resampling = {0}}, context).path;
    Indices order;
    for (const std::string& name : splitText(text, ","))
        order.push_back(static_cast<std::int32_t>(findTask(result, std::string(trimmed(name)))));
    return order;
}

/// The chosen order and the random ones, without accuracies.
SequenceResult drawTrainingOrders(const Result& result, const SequenceOptions& options, const ExecutionContext& context)
{
    const Indices order = parseTaskOrder(result, options.order, context);
    const Index others = options.randomOrderCount;
    if (order.size() < 2 || std::set(order.begin(), order.end()).size() < order.size())
        throw InputError("An order needs two tasks or more, each once.");
    SequenceResult sequences{{{order}}, {}};
    Indices sorted = order;
    std::ranges::sort(sorted);
    Random random(result.options.seed());
    for (Index tries = 0; std::ssize(sequences.orders) <= others && tries < 100 * others; ++tries) {
        Indices drawn = pick(sorted, random.permutation(std::ssize(order)));
        if (!std::ranges::contains(sequences.orders, drawn, &TrainedOrder::tasks))
            sequences.orders.push_back({std::move(drawn)});
    }
    return sequences;
}

struct SequenceTraining {
    std::unique_ptr<TransferExperiment> experiment;
    ExecutionPlan plan;

    [[nodiscard]] double estimateSeconds(const Progress& progress) const
    {
        return experiment->estimateSeconds(plan, experiment->makeUntrainedNetwork(Protocol::Transfer), progress);
    }
};

/// Sets the note of `sequences`, which must outlive the plan: its steps write the accuracies.
SequenceTraining planSequenceTraining(const Result& result, SequenceResult& sequences, const ExecutionContext& context)
{
    Result forTraining = result;
    forTraining.options.methods = {Method::Forgetting};
    Diagnostics notes;
    SequenceTraining training{openExperiment(forTraining, context.cache, context.progress, notes), ExecutionPlan(1)};
    sequences.note = notes.front().message;
    Round& steps = training.plan.front();
    for (TrainedOrder& each : sequences.orders)
        steps.push_back(planSequence(*training.experiment, each.tasks,
                                     steps.empty() ? "The chosen order" : fmt::format("Random order {}", steps.size()),
                                     each.accuracies));
    return training;
}

} // namespace

double TrainedOrder::backwardTransfer() const
{
    const Index last = accuracies.rows() - 1;
    const double mean = (accuracies.row(last).head(last).transpose() - accuracies.diagonal().head(last)).mean();
    // Gains and losses that cancel leave a residue of round-off.
    constexpr double roundOff = 1e-15;
    return std::abs(mean) < roundOff ? 0 : mean;
}

SequenceResult trainSequences(const Result& result, const SequenceOptions& options, const ExecutionContext& context)
{
    SequenceResult sequences = drawTrainingOrders(result, options, context);
    const SequenceTraining training = planSequenceTraining(result, sequences, context);
    if (context.announce && !training.experiment->getConfig().isQuick())
        context.announce(formatTimeEstimate(*training.experiment, training.estimateSeconds(context.progress)));
    runTrainingPlan(*training.experiment, training.plan, context.cluster, context.progress);
    return sequences;
}

double estimateSequenceSeconds(const Result& result, const SequenceOptions& options, const ExecutionContext& context)
{
    SequenceResult sequences = drawTrainingOrders(result, options, context);
    return planSequenceTraining(result, sequences, context).estimateSeconds(context.progress);
}

} // namespace taskscape
