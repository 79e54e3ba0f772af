#include "core/distance/scores.h"
#include "core/training/pair_request.h"

namespace taskscape {
namespace {

/// A task's embedding, layer by layer. It is empty if the probe diverged.
using Layers = std::vector<Vector>;

Vector concatenateLayers(const Layers& layers)
{
    std::vector<double> values;
    for (const Vector& layer : layers)
        values.append_range(layer);
    return Vector::Map(values.data(), std::ssize(values));
}

struct ProbeEmbedding {
    std::function<WorkEstimate(const ExperimentTask&)> estimateWork;
    std::function<Layers(Message probe, Index task, const Progress&)> embedTask;
    std::function<double(const Layers&, const Layers&)> computeDistance;
};

/// Embeddings from different probes cannot be compared, so one serves all tasks of a repeat.
ExecutionPlan planProbeDistance(TransferExperiment& experiment, const PairRequest& request,
                                const ProbeEmbedding& embedding)
{
    const std::string name = experiment.getConfig().getProbeNetwork();
    if (name.empty() && experiment.getConfig().getModel(Protocol::Transfer) == Model::Linear)
        throw InputError("Task2Vec and the Gram distance look into a network's hidden layers, and the model linear has "
                         "none. Use another.");
    const NetworkId pooled{Protocol::Transfer, request.listTasks(), request.repeat};
    const auto embeddings = std::make_shared<std::vector<Layers>>(experiment.getTaskCount());
    ExecutionPlan plan{name.empty() ? experiment.planSharedNetworks({pooled}) : Round(), {}};
    for (const auto task : pooled.tasks) {
        const auto compute = [=, &experiment](const Progress& progress) {
            try {
                Message probe = name.empty() ? experiment.getSharedNetwork(pooled)
                                             : experiment.getPretrainedNetwork(name, progress);
                progress.setStage("Embedding " + experiment.getTask(task).name);
                return embedding.embedTask(probe.put("seed", static_cast<double>(experiment.getSeed(pooled.repeat))),
                                           task, progress);
            } catch (const DivergenceError&) {
                return Layers();
            }
        };
        plan[1].push_back(makeStep(embedding.estimateWork(experiment.getTask(task)), compute,
                                   [=](Layers layers) { (*embeddings)[task] = std::move(layers); }));
    }
    const std::vector<TaskPair> cells = request.listCells(false);
    plan.push_back({request.makeCellsStep({}, cells, [=](const Progress&) {
        std::vector<PairResult> results;
        for (const TaskPair& cell : cells) {
            const Layers& source = (*embeddings)[cell.first];
            const Layers& target = (*embeddings)[cell.second];
            results.push_back(source.empty() || target.empty() ? makeDivergedResult()
                                                               : PairResult{embedding.computeDistance(source, target)});
        }
        return results;
    })});
    return plan;
}

ExecutionPlan planFisherDistance(TransferExperiment& experiment, const PairRequest& request, double alpha)
{
    static constexpr Index maxDraws = 10'000;
    const auto countDraws = [isPaper = experiment.getConfig().isPaper()](const ExperimentTask& task) {
        return static_cast<double>(isPaper ? maxDraws : std::min(maxDraws, 20 * task.train.size()));
    };
    const auto embedTask = [=, &experiment](Message probe, Index index, const Progress& progress) {
        const ExperimentTask& task = experiment.getTask(index);
        probe.put("rows", labelledRows(task.train, experiment.getImageShape(), task.classCount()));
        const Message fisher =
            experiment.sendRequest(probe.put("draws", countDraws(task)), "fisher", progress).inner("fisher");
        Layers layers;
        for (const auto& entry : fisher.blocks())
            layers.emplace_back(makeMatrix(entry.second));
        return layers;
    };
    const auto computeDistance = [alpha](const Layers& source, const Layers& target) {
        Layers trivial = source;
        std::ranges::for_each(trivial, [](Vector& layer) { layer.fill(layer.mean()); });
        const Vector fisher = concatenateLayers(source);
        return fisherDistance(fisher, concatenateLayers(target)) -
               alpha * fisherDistance(fisher, concatenateLayers(trivial));
    };
    return planProbeDistance(experiment, request,
                             {[=](const ExperimentTask& task) {
                                  return WorkEstimate{countDraws(task), static_cast<double>(task.train.size())};
                              },
                              embedTask, computeDistance});
}

} // namespace

ExecutionPlan planTask2Vec(TransferExperiment& experiment, const PairRequest& request)
{
    return planFisherDistance(experiment, request, 0);
}

ExecutionPlan planAsymmetricTask2Vec(TransferExperiment& experiment, const PairRequest& request)
{
    return planFisherDistance(experiment, request, 0.15);
}

ExecutionPlan planGramDistance(TransferExperiment& experiment, const PairRequest& request)
{
    return planProbeDistance(
        experiment, request,
        {[](const ExperimentTask& task) { return WorkEstimate{0, static_cast<double>(task.train.size())}; },
         [&experiment](Message probe, Index task, const Progress& progress) {
             return Layers{
                 experiment.applyNetwork(std::move(probe), task, experiment.getTask(task).train, "gram", progress)};
         },
         [](const Layers& a, const Layers& b) { return cosineDistance(a.front(), b.front()); }});
}

} // namespace taskscape
