#include "core/base/stopwatch.h"
#include "core/distance/scores.h"
#include "core/training/pair_request.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// The network outputs that one cell's score can use, all on training rows.
class ScoreInputs {
public:
    ScoreInputs(TransferExperiment& experiment, TaskPair cell, Index repeat, Index maxRows, Progress progress)
        : m_experiment(experiment), m_cell(cell), m_repeat(repeat), m_progress(std::move(progress)), m_maxRows(maxRows),
          m_target(experiment.getTask(cell.second).train.thinned(maxRows))
    {
    }

    [[nodiscard]] const Indices& getLabels() const { return m_target.labels; }
    [[nodiscard]] Matrix computeFeatures() { return applyNetwork(m_cell.first, m_target, "features"); }
    [[nodiscard]] Matrix computeProbabilities()
    {
        return softmaxOfRows(applyNetwork(m_cell.first, m_target, "logits"));
    }
    [[nodiscard]] Matrix computeTargetNetworkFeatures() { return applyNetwork(m_cell.second, m_target, "features"); }

    [[nodiscard]] Otce computeOtceTerms()
    {
        const Examples source = m_experiment.getTask(m_cell.first).train.thinned(m_maxRows);
        return computeOtce(applyNetwork(m_cell.first, source, "features"), source.labels, computeFeatures(),
                           getLabels(), m_progress.silent());
    }

    /// The time spent waiting for the learner, which counts its own.
    double learnerSeconds = 0;

private:
    Matrix applyNetwork(Index task, const Examples& rows, const std::string& output)
    {
        const Stopwatch clock;
        Matrix values = m_experiment.applyNetwork(
            m_experiment.getSharedNetwork({Protocol::Transfer, {static_cast<std::int32_t>(task)}, m_repeat}), task,
            rows, output, m_progress.silent());
        learnerSeconds += clock.seconds();
        return values;
    }

    TransferExperiment& m_experiment;
    TaskPair m_cell;
    Index m_repeat;
    Progress m_progress;
    Index m_maxRows;
    Examples m_target;
};

/// As its authors advise.
constexpr Index maxOtceRows = 1000;
constexpr Index maxScoreRows = 10'000;

ExecutionPlan planScores(TransferExperiment& experiment, const PairRequest& request, Index maxRows,
                         PairResult (*computeScore)(ScoreInputs&))
{
    ExecutionPlan plan{experiment.planSharedNetworks(request.listNetworks(Protocol::Transfer, request.sources)), {}};
    for (const TaskPair& cell : request.listCells(true)) {
        const auto compute = [=, &experiment, repeat = request.repeat](const Progress& progress) {
            progress.setStage(fmt::format("Scoring {} for {}", experiment.getTask(cell.first).name,
                                          experiment.getTask(cell.second).name));
            const Stopwatch clock;
            ScoreInputs inputs(experiment, cell, repeat, maxRows, progress);
            PairResult result = computeScore(inputs);
            experiment.addCost(clock.seconds() - inputs.learnerSeconds);
            return result;
        };
        const Index rowCount = std::min(maxRows, experiment.getTask(cell.second).train.size());
        plan[1].push_back(request.makeCellStep({0, static_cast<double>(rowCount)}, cell, compute));
    }
    return plan;
}

} // namespace

ExecutionPlan planOtce(TransferExperiment& experiment, const PairRequest& request)
{
    return planScores(experiment, request, maxOtceRows, [](ScoreInputs& inputs) {
        const Otce terms = inputs.computeOtceTerms();
        return PairResult{terms.unfitted(), {{"domain", terms.domain}, {"task", terms.task}}};
    });
}

ExecutionPlan planFeatureOtce(TransferExperiment& experiment, const PairRequest& request)
{
    return planScores(experiment, request, maxOtceRows,
                      [](ScoreInputs& inputs) { return PairResult{-inputs.computeOtceTerms().task}; });
}

ExecutionPlan planNce(TransferExperiment& experiment, const PairRequest& request)
{
    return planScores(experiment, request, maxScoreRows, [](ScoreInputs& inputs) {
        return PairResult{computeNce(inputs.computeProbabilities(), inputs.getLabels())};
    });
}

ExecutionPlan planLeep(TransferExperiment& experiment, const PairRequest& request)
{
    return planScores(experiment, request, maxScoreRows, [](ScoreInputs& inputs) {
        return PairResult{computeLeep(inputs.computeProbabilities(), inputs.getLabels())};
    });
}

ExecutionPlan planHScore(TransferExperiment& experiment, const PairRequest& request)
{
    return planScores(experiment, request, maxScoreRows, [](ScoreInputs& inputs) {
        return PairResult{computeHScore(inputs.computeFeatures(), inputs.getLabels())};
    });
}

ExecutionPlan planLogMe(TransferExperiment& experiment, const PairRequest& request)
{
    return planScores(experiment, request, maxScoreRows, [](ScoreInputs& inputs) {
        return PairResult{computeLogMe(inputs.computeFeatures(), inputs.getLabels())};
    });
}

ExecutionPlan planRsa(TransferExperiment& experiment, const PairRequest& request)
{
    ExecutionPlan plan = planScores(experiment, request, rsaRows, [](ScoreInputs& inputs) {
        return PairResult{computeRsa(inputs.computeFeatures(), inputs.computeTargetNetworkFeatures())};
    });
    plan[0].append_range(experiment.planSharedNetworks(request.listNetworks(Protocol::Transfer, request.targets)));
    return plan;
}

} // namespace taskscape
