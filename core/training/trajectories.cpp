#include "core/base/stopwatch.h"
#include "core/numerics/crossing.h"
#include "core/training/coupling.h"
#include "core/training/pair_request.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

constexpr Index maxHeldOutPairs = 200;

/// `maxTestRows` is more where the value is read off the accuracy, and not only illustrated by it.
struct TrajectorySettings {
    TrajectoryPlan plan;
    Index maxTestRows = 500;
};

TrajectorySettings getTrajectorySettings(const TransferExperiment& experiment, TaskPair cell)
{
    return {experiment.getConfig().planTrajectory(
        std::min(experiment.getTask(cell.first).train.size(), experiment.getTask(cell.second).train.size()))};
}

TrajectorySettings getFineTuningSettings(const TransferExperiment& experiment, TaskPair cell)
{
    constexpr Index minCheckpointCount = 40;
    TrajectoryPlan plan = getTrajectorySettings(experiment, cell).plan;
    plan.checkpointCount =
        std::clamp<Index>(std::ssize(plan.schedule.rates), 1, std::max(plan.checkpointCount, minCheckpointCount));
    return {std::move(plan), 2000};
}

/// The network and the rows that every trajectory from one source to one target starts from, in one repeat.
class TrajectoryStart {
public:
    TrajectoryStart(TransferExperiment& experiment, TaskPair cell, Index repeat, TrajectorySettings settings)
        : plan(std::move(settings.plan)), m_experiment(experiment), m_cell(cell), m_repeat(repeat),
          m_request(
              experiment.getSharedNetwork({Protocol::Trajectory, {static_cast<std::int32_t>(cell.first)}, repeat}))
    {
        const ExperimentTask& from = experiment.getTask(cell.first);
        const ExperimentTask& to = experiment.getTask(cell.second);
        // Each draw has its own stream, so that a target has the same rows for every source, and the reverse.
        const auto drawRows = [&](const Examples& examples, Index count, int stream) {
            Random random(computeHash(experiment.getSeed(repeat), stream).low);
            return balancedRows(examples.labels, count, random);
        };
        sourceRows = drawRows(from.train, plan.rowCount, 0);
        targetRows = drawRows(to.train, plan.rowCount, 1);
        source = from.train.subset(sourceRows);
        target = to.train.subset(targetRows);
        const Index pairCount = std::min({from.test.size(), to.test.size(), maxHeldOutPairs});
        const Examples heldOutSource = from.test.subset(drawRows(from.test, pairCount, 2));
        const Examples heldOutTarget = to.test.subset(drawRows(to.test, pairCount, 3));

        m_outputCount = from.classCount();
        for (const std::string& name : to.classNames) {
            const auto same = std::ranges::find(from.classNames, name);
            const bool isShared = experiment.getConfig().getOptions().sharesLabels && same != from.classNames.end();
            m_targetOutputs.push_back(
                static_cast<std::int32_t>(isShared ? same - from.classNames.begin() : m_outputCount++));
        }
        m_request.put("source", makeSourceRows(source)).put("held-out-source", makeSourceRows(heldOutSource));
        m_request.put("target", makeTargetRows(target))
            .put("test", makeTargetRows(to.test.thinned(settings.maxTestRows)));
        m_request.put("held-out-target", makeTargetRows(heldOutTarget.subset(assignInBlocks(
                                             heldOutSource.features, heldOutTarget.features, plan.blockSize))));
        putSchedule(m_request, plan.schedule).put("checkpoints", static_cast<double>(plan.checkpointCount));
        widenHead(from.classCount());
    }

    [[nodiscard]] Message makeRequest() const { return m_request; }

    /// `getFraction` gives the target's fraction of a step from its time in [0, 1).
    [[nodiscard]] Message run(const std::string& kind, Message request,
                              const std::function<double(double)>& getFraction, const Progress& progress) const
    {
        std::vector<double> fractions(plan.schedule.rates.size());
        for (std::size_t step = 0; step < fractions.size(); ++step)
            fractions[step] = getFraction(static_cast<double>(step) / static_cast<double>(fractions.size()));
        request.put("walk", kind).put("shares", fractions);
        const std::string title =
            fmt::format("{} → {}, {}", m_experiment.getTask(m_cell.first).name,
                        m_experiment.getTask(m_cell.second).name, kind == "finetune" ? "fine-tuning" : kind);
        progress.setStage(
            fmt::format("{}, repeat {} of {}", title, m_repeat + 1, m_experiment.getConfig().getRepeatCount()));
        return m_experiment.sendRequest(std::move(request), "walk", progress, {m_repeat == 0 ? title : ""});
    }

    TrajectoryPlan plan;
    /// Indices into the tasks' training rows.
    Indices sourceRows;
    Indices targetRows;
    Examples source;
    Examples target;

private:
    [[nodiscard]] Message makeSourceRows(const Examples& rows) const
    {
        return m_experiment.makeRows(m_cell.first, rows).put("outputs", static_cast<double>(m_outputCount));
    }

    [[nodiscard]] Message makeTargetRows(const Examples& rows) const
    {
        return makeSourceRows({rows.features, pick(m_targetOutputs, rows.labels)});
    }

    /// The spare output's probability is divided among the target's new classes, which leaves the source's
    /// probabilities unchanged. So one source network serves every target.
    void widenHead(Index sourceClassCount)
    {
        Indices from = firstIndices(m_outputCount);
        std::fill(from.begin() + sourceClassCount, from.end(), sourceClassCount);
        const std::string name = "weights/" + m_request.text("source/head");
        const MatrixOf<float> weight = makeMatrix(m_request.at(name + ".weight"))(from, Eigen::all).cast<float>();
        Matrix bias = makeMatrix(m_request.at(name + ".bias"))(from, Eigen::all);
        bias.bottomRows(m_outputCount - sourceClassCount).array() -= std::log(m_outputCount - sourceClassCount);
        m_request.put(name + ".weight", weight.data(), {weight.rows(), weight.cols()});
        m_request.put(name + ".bias", MatrixOf<float>(bias.cast<float>()).data(), {m_outputCount});
    }

    TransferExperiment& m_experiment;
    TaskPair m_cell;
    Index m_repeat;
    Message m_request;
    Index m_outputCount = 0;
    /// The output of each of the target's classes.
    Indices m_targetOutputs;
};

double getLength(const Matrix& path)
{
    return path(path.rows() - 1, PathLength);
}

PairResult makeLengthResult(const Matrix& path)
{
    return {getLength(path),
            {{"scaled", getLength(path) / (std::numbers::sqrt2 * static_cast<double>(path.rows() - 1))},
             {"accuracy", path(path.rows() - 1, PathAccuracy)}},
            {{"path", path}}};
}

/// Gao and Chaudhari's Theorem 7 at 95%. Cross-entropy is unbounded, so the largest observed loss stands for its bound.
void addGeneralisationGap(PairResult& result, const Matrix& path)
{
    const auto steps = path.bottomRows(path.rows() - 1);
    result.details["gap"] = (steps.col(PathHeldOutLoss) - steps.col(PathTrainingLoss)).mean();
    result.details["gap_bound"] =
        2 * steps.col(PathLossChange).mean() +
        steps.col(PathLargestLoss).maxCoeff() * std::sqrt(std::log(20.0) / (2 * static_cast<double>(steps.rows())));
}

Matrix computeFirstCoupling(TransferExperiment& experiment, const TrajectoryStart& start, const Progress& progress)
{
    const std::string name = experiment.getConfig().getCouplingNetwork();
    const auto getFeatures = [&](const Examples& rows) {
        if (name.empty())
            return rows.features;
        // As in the authors' code, the images are neither enlarged nor normalised, and the cost is the cosine.
        const Message network = Message(experiment.getPretrainedNetwork(name, progress)).put("side", 0.0);
        return Features{
            Matrix(experiment.applyNetwork(network, 0, rows, "features", progress.silent()).rowwise().normalized())};
    };
    return computeCoupling(
        assignInBlocks(getFeatures(start.source), getFeatures(start.target), start.plan.blockSize, progress),
        start.plan.blockSize);
}

WorkEstimate estimateTrajectoryWork(const TrajectorySettings& settings, Index passesPerRow)
{
    const TrajectoryPlan& plan = settings.plan;
    return {plan.schedule.countRows(),
            static_cast<double>(plan.checkpointCount * (plan.rowCount * passesPerRow + settings.maxTestRows))};
}

/// The last iteration updates nothing, so it needs the cost only where the coupling has mass.
WorkEstimate estimateIterationWork(const TrajectoryPlan& plan, Index iteration)
{
    return estimateTrajectoryWork({plan}, 2 + 2 * (iteration + 1 < plan.maxIterations ? plan.blockSize : 2));
}

WorkEstimate estimateCoupledWork(const TrajectoryPlan& plan)
{
    return estimateIterationWork(plan, 0) * static_cast<double>(plan.maxIterations - 1) +
           estimateIterationWork(plan, plan.maxIterations - 1);
}

PairResult computeCoupledDistance(TransferExperiment& experiment, TaskPair cell, Index repeat, const Progress& progress)
{
    constexpr double tolerance = 0.02;
    const TrajectoryStart start(experiment, cell, repeat, getTrajectorySettings(experiment, cell));
    const TrajectoryPlan& plan = start.plan;
    const bool isRandom = experiment.getConfig().getOptions().mixing == Mixing::Beta;
    // The cost is measured at the expected mixture, which adds no noise.
    std::vector<double> checkpointFractions;
    for (Index checkpoint = 0; checkpoint <= plan.checkpointCount; ++checkpoint) {
        const double time = static_cast<double>(checkpoint) / static_cast<double>(plan.checkpointCount);
        checkpointFractions.push_back(isRandom ? time : computeMixingFraction(time));
    }
    Matrix coupling = computeFirstCoupling(experiment, start, progress);
    std::vector<double> distances;
    for (Index iteration = 0;; ++iteration) {
        const bool isLast = iteration + 1 == plan.maxIterations;
        Random random(experiment.getSeed(repeat));
        const Message reply = start.run(
            "coupled",
            start.makeRequest()
                .put("coupling", coupling.data(), {plan.rowCount, plan.blockSize})
                .put("checkpoint-fractions", checkpointFractions)
                .put("dense", isLast ? 0.0 : 1.0),
            [&](double time) { return isRandom ? drawMixingFraction(time, random) : computeMixingFraction(time); },
            estimateCoupledWork(plan).divide(progress, estimateIterationWork(plan, iteration)));
        const Matrix path = makeMatrix(reply.at("path"));
        const double change = distances.empty() ? HUGE_VAL : std::abs(getLength(path) - distances.back());
        distances.push_back(getLength(path));
        if (isLast || change <= tolerance * distances.back()) {
            PairResult result = makeLengthResult(path);
            addGeneralisationGap(result, path);
            result.details["iterations"] = static_cast<double>(distances.size());
            result.traces["iterations"] = Vector::Map(distances.data(), std::ssize(distances));
            result.traces["coupling"] = coupling;
            Matrix& rows = result.traces["rows"] = Matrix(plan.rowCount, 2);
            for (Index k = 0; k < plan.rowCount; ++k)
                rows.row(k) << experiment.getTask(cell.first).trainRows[start.sourceRows[k]],
                    experiment.getTask(cell.second).trainRows[start.targetRows[k]];
            return result;
        }
        // The published stiffness is for costs divided by sqrt(2) and by the number of checkpoints.
        const Stopwatch clock;
        coupling = updatedCoupling(
            coupling, makeMatrix(reply.at("cost")),
            0.05 * std::pow(5, iteration) * std::numbers::sqrt2 * static_cast<double>(plan.checkpointCount), progress);
        experiment.addCost(clock.seconds());
    }
}

PairResult computeUncoupledDistance(TransferExperiment& experiment, TaskPair cell, Index repeat,
                                    const Progress& progress)
{
    const TrajectoryStart start(experiment, cell, repeat, getTrajectorySettings(experiment, cell));
    return makeLengthResult(
        makeMatrix(start.run("uncoupled", start.makeRequest(), std::identity(), progress).at("path")));
}

PairResult computeFineTuningDistance(TransferExperiment& experiment, TaskPair cell, Index repeat,
                                     const Progress& progress)
{
    const TrajectoryStart start(experiment, cell, repeat, getFineTuningSettings(experiment, cell));
    const Message reply = start.run("finetune", start.makeRequest(), [](double) { return 1.0; }, progress);
    const Matrix path = makeMatrix(reply.at("path"));
    // One checkpoint's accuracy is noisy, so the final accuracy is the mean over the last fifth.
    const double accuracy = path.col(PathAccuracy).tail(std::max<Index>(path.rows() / 5, 1)).mean();
    const RowVector crossing = interpolateCrossing(path, PathAccuracy, 0.95 * accuracy);
    return {crossing[PathTravel],
            {{"fisher_rao", crossing[PathLength]},
             {"steps", crossing[PathTime] * static_cast<double>(start.plan.schedule.rates.size())},
             {"accuracy", accuracy},
             {"displacement", reply.number("displacement")}},
            {{"path", path}}};
}

using TrajectoryMeasure = PairResult(TransferExperiment&, TaskPair cell, Index repeat, const Progress&);

ExecutionPlan planTrajectories(TransferExperiment& experiment, const PairRequest& request,
                               const std::function<WorkEstimate(TaskPair)>& estimateCellWork,
                               TrajectoryMeasure* measure)
{
    ExecutionPlan plan{experiment.planSharedNetworks(request.listNetworks(Protocol::Trajectory, request.sources)), {}};
    for (const TaskPair& cell : request.listCells(false)) {
        const auto compute = [=, &experiment, repeat = request.repeat](const Progress& progress) {
            PairResult result = measure(experiment, cell, repeat, progress);
            // A network that ends at chance has not reached the target, however short its trajectory.
            result.isUsable =
                result.details.at("accuracy") * static_cast<double>(experiment.getTask(cell.second).classCount()) > 1;
            return result;
        };
        plan[1].push_back(request.makeCellStep(estimateCellWork(cell), cell, compute));
    }
    return plan;
}

} // namespace

ExecutionPlan planCoupledDistance(TransferExperiment& experiment, const PairRequest& request)
{
    return planTrajectories(
        experiment, request,
        [&](TaskPair cell) { return estimateCoupledWork(getTrajectorySettings(experiment, cell).plan); },
        computeCoupledDistance);
}

ExecutionPlan planUncoupledDistance(TransferExperiment& experiment, const PairRequest& request)
{
    return planTrajectories(
        experiment, request,
        [&](TaskPair cell) { return estimateTrajectoryWork(getTrajectorySettings(experiment, cell), 1) * 2; },
        computeUncoupledDistance);
}

ExecutionPlan planFineTuningDistance(TransferExperiment& experiment, const PairRequest& request)
{
    return planTrajectories(
        experiment, request,
        [&](TaskPair cell) { return estimateTrajectoryWork(getFineTuningSettings(experiment, cell), 1); },
        computeFineTuningDistance);
}

} // namespace taskscape
