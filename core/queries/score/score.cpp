#include "core/queries/score/score.h"

#include "core/analysis/build_tasks.h"
#include "core/distance/scores.h"

namespace taskscape {
namespace {

/// Nothing if the rows are features.
std::optional<Matrix> parsePredictions(const Task& task, const Matrix& values, ModelOutput holds)
{
    if (holds == ModelOutput::Features)
        return std::nullopt;
    if (holds == ModelOutput::Logits)
        return softmaxOfRows(values);
    if (values.cols() == 1 && isWhole(task.features()->column(0))) {
        const Labels predicted = Labels::fromNumbers(values);
        Matrix oneHot = Matrix::Zero(values.rows(), std::ssize(predicted.names));
        for (Index row = 0; row < values.rows(); ++row)
            oneHot(row, predicted.codes[row]) = 1;
        return oneHot;
    }
    // As loose as probabilities that were saved to two decimals need.
    const double tolerance = std::min(0.2, 0.005 * static_cast<double>(values.cols()) + 1e-3);
    const auto sumsToOne = [&](const Matrix& probabilities) {
        return probabilities.minCoeff() >= 0 &&
               (probabilities.rowwise().sum().array() - 1).abs().maxCoeff() <= tolerance;
    };
    // The second is what log_softmax gives.
    for (const Matrix& probabilities : {values, Matrix(values.array().exp())}) {
        if (sumsToOne(probabilities))
            return probabilities.array().colwise() / probabilities.rowwise().sum().array();
    }
    if (holds == ModelOutput::Predictions)
        throw InputError("The rows of {} are neither probabilities that sum to 1 nor one predicted class. For raw "
                         "outputs, use {}.",
                         task.info().source, citeOption("holds", "logits"));
    return std::nullopt;
}

std::map<Method, double> computeScores(const Task& task, ModelOutput holds, const Task* targetModel)
{
    const Matrix values = task.features()->values();
    if (const auto predictions = parsePredictions(task, values, holds))
        return {{Method::Nce, computeNce(*predictions, task.labels())},
                {Method::Leep, computeLeep(*predictions, task.labels())}};
    std::map<Method, double> scores{{Method::HScore, computeHScore(values, task.labels())},
                                    {Method::LogMe, computeLogMe(values, task.labels())}};
    const Indices rows = spreadIndices(task.rows(), rsaRows);
    if (targetModel)
        scores[Method::Rsa] = computeRsa(values(rows, Eigen::all), targetModel->features()->selectRows(rows).values());
    return scores;
}

/// A model's outputs share one unit, and probabilities must keep their values, whatever their columns are named. Every
/// model must be scored on the same rows, which a sample by their values would not give.
Tasks prepareOutputs(const Result& result, const Progress& progress)
{
    requireRows(result);
    Options options = result.options;
    const bool wasScaled =
        options.preprocess.scaling == Scaling::Auto &&
        std::ranges::any_of(result.inputs.datasets, [](const auto& named) { return named.dataset->schema.isTable; });
    const bool wasSampled =
        std::ranges::any_of(result.tasks, [](const TaskInfo& task) { return task.rows() < task.totalRows; });
    if (result.inputs.datasets.empty() || !(wasScaled || wasSampled))
        return result.inputs.tasks;
    options.preprocess.scaling = wasScaled ? Scaling::None : options.preprocess.scaling;
    options.sampling.key = SamplingKey::Position;
    return buildTasks(result.inputs.datasets, options, {}, progress).tasks;
}

void requireOneTarget(const Tasks& tasks, bool needsSameRows)
{
    const TaskInfo& first = tasks.front()->info();
    for (const TaskPtr& rows : tasks) {
        const TaskInfo& task = rows->info();
        if (task.classCount() < 2)
            throw InputError(
                "{} has no labels, or one class. Save the target's labels in it, or name their file with {}.",
                task.source, citeOption("labels"));
        if (task.classCounts != first.classCounts || (needsSameRows && task.sourceRows != first.sourceRows))
            throw InputError("{} and {} do not have the same labelled rows. Each file must hold one model's outputs "
                             "for the same target{}.",
                             first.source, task.source, needsSameRows ? ", in the same order" : "");
    }
}

} // namespace

ScoreResult scoreModels(const Result& result, const ScoreOptions& options, const ExecutionContext& context)
{
    const auto targetModel =
        options.targetModel.empty() ? std::nullopt : std::optional(findTask(result, options.targetModel));
    const Tasks rows = prepareOutputs(result, context.progress.silent());
    requireOneTarget(rows, targetModel.has_value());
    ScoreResult scored;
    for (Index task = 0; task < result.taskCount(); ++task) {
        if (task != targetModel)
            scored.models.push_back(
                {task, computeScores(*rows[task], options.holds, targetModel ? rows[*targetModel].get() : nullptr)});
        context.progress.advance(1 / static_cast<double>(result.taskCount()));
    }
    if (scored.models.empty())
        throw InputError("There is no source model to score. Add a file for each.");
    return scored;
}

} // namespace taskscape
