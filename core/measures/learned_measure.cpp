#include "core/analysis/open_experiment.h"
#include "core/measures/measure.h"
#include "core/training/pair_request.h"

namespace taskscape {
namespace {

void storeLossCurve(MeasureContext& context, const LossCurve& curve)
{
    constexpr std::size_t maxCurves = 400;
    const std::scoped_lock lock(context.resultMutex);
    std::vector<LossCurve>& curves = context.result.curves;
    if (const auto found = std::ranges::find(curves, curve.title, &LossCurve::title); found != curves.end())
        *found = curve;
    else
        curves.push_back(curve);
    if (curves.size() > maxCurves)
        curves.erase(curves.begin() + maxCurves / 2);
    context.publishIfDue();
}

/// A matrix whose cells are means over repeats.
class RepeatedMeasure : public Measure {
public:
    using Measure::Measure;

protected:
    void storeMean(TaskPair pair, PairResult mean)
    {
        const std::scoped_lock lock(getContext().resultMutex);
        TaskMatrix& matrix = getMatrix();
        matrix.set(pair, mean.value, mean.isUsable ? Cell::Done : Cell::NotConverged);
        for (const auto& [name, value] : mean.details)
            matrix.setDetail(name, pair, value);
        matrix.traces[pair] = std::make_shared<const Traces>(std::move(mean.traces));
        getContext().publishIfDue();
    }
};

/// Runs the plans that the method's `planTraining` makes, in the experiment that all such measures share.
class LearnedMeasure : public RepeatedMeasure {
public:
    LearnedMeasure(MeasureContext& context, Method method) : RepeatedMeasure(context, method)
    {
        Result& result = context.result;
        if (!context.experiment) {
            const ExecutionContext& execution = context.execution;
            execution.progress.setStage("Starting the learner");
            context.experiment = openExperiment(result, execution.cache, execution.progress, result.diagnostics);
            context.experiment->onCurve = [&context](const LossCurve& curve) { storeLossCurve(context, curve); };
        }
        // The repeats share their rounds, so that all of them run concurrently.
        for (Index repeat = 0; repeat < getRepeatCount(); ++repeat) {
            const ExecutionPlan plan = getInfo().traits.planTraining(
                *context.experiment,
                {result.getSourceTasks(), result.getTargetTasks(), repeat,
                 [this, repeat](TaskPair pair, PairResult output) { addRepeat(pair, repeat, std::move(output)); }});
            m_plan.resize(plan.size());
            for (std::size_t round = 0; round < plan.size(); ++round)
                m_plan[round].append_range(plan[round]);
        }
    }

    [[nodiscard]] double estimateCost() const override
    {
        constexpr double quickPassWork = 2e6;
        const bool isQuick =
            getContext().experiment->getConfig().getBudget(getProtocol(getInfo().method)) == Budget::Quick;
        return estimateWork(m_plan).countPasses() * quickPassWork * (isQuick ? 1 : 50);
    }

    [[nodiscard]] std::optional<double> predictSeconds(const Progress& progress) const override
    {
        TransferExperiment& experiment = *getContext().experiment;
        progress.setStage("Timing a few steps");
        Message network = experiment.makeUntrainedNetwork(getProtocol(getInfo().method));
        // A ResNet at ImageNet's size substitutes for a pretrained probe, which is not downloaded yet.
        if (getInfo().traits.usesProbe && !experiment.getConfig().getProbeNetwork().empty())
            network.put("model", "resnet34").put("side", 224.0);
        return experiment.estimateSeconds(m_plan, network, progress);
    }

    void compute(const Progress& progress) override
    {
        MeasureContext& context = getContext();
        Communicator* communicator = context.execution.cluster;
        const TrainingCost cost = runTrainingPlan(*context.experiment, m_plan, communicator, progress);
        context.result.report.costs[std::string(getInfo().key)] = cost.getTotalSeconds();
        if (cost.usedCache)
            context.result.report.cached.emplace_back(getInfo().key);
        if (!communicator)
            return;
        for (const std::string& bytes : communicator->exchange(serialize(context.result.curves))) {
            for (const LossCurve& curve : deserialize<std::vector<LossCurve>>(bytes))
                storeLossCurve(context, curve);
        }
    }

private:
    [[nodiscard]] Index getRepeatCount() const { return getContext().experiment->getConfig().getRepeatCount(); }

    void addRepeat(TaskPair pair, Index repeat, PairResult output)
    {
        std::map<Index, PairResult>& repeats = m_pendingRepeats[pair];
        repeats[repeat] = std::move(output);
        if (std::ssize(repeats) < getRepeatCount())
            return;
        storeMean(pair, averageRepeats(repeats | std::views::values | std::views::as_rvalue |
                                       std::ranges::to<std::vector>()));
        m_pendingRepeats.erase(pair);
    }

    ExecutionPlan m_plan;
    std::map<TaskPair, std::map<Index, PairResult>> m_pendingRepeats;
};

/// Divides forward transfer by the baseline's mean error. A mean of each repeat's ratio could have the other sign.
class RelativeTransferMeasure : public RepeatedMeasure {
public:
    using RepeatedMeasure::RepeatedMeasure;

    [[nodiscard]] double estimateCost() const override { return 0; }

    void compute(const Progress& /*progress*/) override
    {
        Result& result = getContext().result;
        TaskMatrix& forward = result.at(Method::Forward);
        for (const auto& [pair, traces] : forward.traces) {
            const double baseline = forward.details.at("baseline_error")(pair.first, pair.second);
            std::vector<PairResult> repeats;
            for (const double drop : traces->at(repeatsTrace).reshaped())
                repeats.push_back(std::isnan(drop) ? makeDivergedResult() : PairResult{drop / baseline});
            PairResult mean = averageRepeats(repeats);
            // A sum of rounded ratios would break the ties between sources.
            if (std::isfinite(mean.value))
                mean.value = forward.values(pair.first, pair.second) / baseline;
            storeMean(pair, std::move(mean));
            forward.setDetail("relative", pair, getMatrix().values(pair.first, pair.second));
        }
        std::map<std::string, double>& costs = result.report.costs;
        if (const auto cost = costs.find(std::string(getMethodInfo(Method::Forward).key)); cost != costs.end())
            costs[std::string(getInfo().key)] = cost->second;
    }
};

} // namespace

std::unique_ptr<Measure> makeLearnedMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<LearnedMeasure>(context, method);
}

std::unique_ptr<Measure> makeRelativeTransferMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<RelativeTransferMeasure>(context, method);
}

} // namespace taskscape
