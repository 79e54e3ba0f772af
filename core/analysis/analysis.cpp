#include "core/analysis/analysis.h"

#include "core/analysis/advice.h"
#include "core/analysis/choose_encoder.h"
#include "core/analysis/open_experiment.h"
#include "core/analysis/preview.h"
#include "core/analysis/reuse.h"
#include "core/analysis/training_time.h"
#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/kernels/isa.h"
#include "core/measures/measure.h"

namespace taskscape {
namespace {

constexpr std::string_view labelStageKey = "labels";

/// A result with a pending matrix for each requested method, each prerequisite of one, and those derived from them.
Result makePendingResult(TaskSet tasks, const Request& request, const ExecutionContext& context)
{
    Result result;
    result.options = request.options;
    result.selection = request.selection;
    result.inputs.tasks = std::move(tasks.tasks);
    result.inputs.datasets = std::move(tasks.datasets);
    result.inputs.space = std::move(tasks.space);
    result.diagnostics = std::move(tasks.diagnostics);
    result.inputs.isUnlabelled = tasks.isUnlabelled;
    if (tasks.isUnlabelled)
        result.options.weights.labels = 0;
    result.space = result.inputs.space ? result.inputs.space->text() : "a space for each task";
    result.report.isa = isaName(activeIsa());
    result.report.seconds["load"] = context.loadSeconds;
    result.report.pairsByRank.resize(context.cluster ? context.cluster->size() : 0);
    for (const TaskPtr& task : result.inputs.tasks)
        result.tasks.push_back(task->info());
    std::set<Method> methods = request.options.methods;
    for (const Method method : request.options.methods)
        methods.insert(getMethodInfo(method).traits.prerequisite.value_or(method));
    for (const MethodInfo& info : methodInfos) {
        if (info.traits.isDerived && methods.contains(info.traits.prerequisite.value_or(info.method)))
            methods.insert(info.method);
    }
    for (const Method method : methods)
        result.matrices.push_back(result.makePendingMatrix(method));
    return result;
}

/// Substitutes for a learned measure whose matrix is reused, so that no learner starts.
class ReusedMeasure : public Measure {
public:
    using Measure::Measure;

    [[nodiscard]] double estimateCost() const override { return 0; }
    void compute(const Progress& /*progress*/) override {}
};

/// Computes the label distances that the measures require, and then each measure, as timed stages.
class Analysis {
public:
    /// `previous` may be null, and must outlive it.
    Analysis(TaskSet tasks, const Request& request, const ExecutionContext& context,
             std::optional<WteEmbedding> libraryEmbedding = {}, const Result* previous = nullptr)
        : m_result(makePendingResult(std::move(tasks), request, context)),
          m_context(m_result, context, std::move(libraryEmbedding)), m_advises(request.advises),
          m_previous(previous && differsOnlyInWte(m_result, *previous) ? previous : nullptr)
    {
        const std::set<Method> reused = m_previous ? copyReusableMatrices(m_result, *m_previous) : std::set<Method>();
        for (const TaskMatrix& matrix : m_result.matrices) {
            const MethodInfo& info = getMethodInfo(matrix.method);
            const bool isReused = reused.contains(matrix.method);
            std::unique_ptr<Measure> measure = isReused && info.needsNetwork()
                                                   ? std::make_unique<ReusedMeasure>(m_context, matrix.method)
                                                   : info.makeMeasure(m_context, matrix.method);
            MeasureRequirements requirements = measure->getRequirements();
            const double work = isReused ? 0 : measure->estimateCost();
            m_stages.push_back({&info, std::move(measure), std::move(requirements), work, isReused});
            if (isReused)
                copyStageReport(info.key);
        }
    }

    /// The wall time of the measures that train.
    [[nodiscard]] double predictSeconds() const
    {
        double seconds = 0;
        for (const MeasureStage& stage : m_stages)
            seconds += stage.measure->predictSeconds(m_context.execution.progress).value_or(0);
        return seconds;
    }

    ResultPtr run()
    {
        const ExecutionContext& execution = m_context.execution;
        LabelBlocks& labelBlocks = m_context.solver.getLabelBlocks();
        const std::vector<TaskPair> blocks = listRequiredBlocks();
        const bool reusesLabels = m_previous && restoreLabels(blocks);
        const double labelWork = labelBlocks.estimateWork(blocks);
        m_totalWork = 1 + labelWork;
        double previewedWork = labelWork;
        for (const MeasureStage& stage : m_stages) {
            m_totalWork += stage.work;
            previewedWork += stage.info->method == Method::Otdd ? stage.work : 0;
        }
        announceDuration();
        m_context.publish();
        if (execution.publish && !m_isFromLibrary && !m_previous && isPreviewWorthwhile(m_result, previewedWork)) {
            m_result.preview = computePreview(m_result, execution.progress.silent());
            m_context.publish();
        }

        runMeasures(false);
        if (reusesLabels)
            storeLabelMatrix();
        else
            runStage(labelStageKey, "Label distances", labelWork, [&](const Progress& progress) {
                labelBlocks.compute(blocks, m_context.solver.getRunner(), progress, [&] {
                    if (m_context.isPublishDue()) {
                        storeLabelMatrix();
                        m_context.publish();
                    }
                });
                storeLabelMatrix();
            });
        runMeasures(true);
        for (const MeasureStage& stage : m_stages) {
            if (!stage.isReused)
                recordCost(stage);
        }
        if (m_advises && !m_stages.empty()) {
            for (const MeasureStage& stage : m_stages)
                m_result.diagnostics.append_range(stage.measure->diagnose());
            m_result.diagnostics.append_range(diagnoseSampleSizes(m_result, execution.progress));
        }
        m_result.report.seconds["total"] = execution.loadSeconds + m_clock.seconds();
        m_result.report.finished = true;
        execution.progress.finish();
        return std::make_shared<const Result>(std::move(m_result));
    }

private:
    struct MeasureStage {
        const MethodInfo* info = nullptr;
        std::unique_ptr<Measure> measure;
        MeasureRequirements requirements;
        double work = 0;
        bool isReused = false;
    };

    /// Runs the measures that come after the label distances, or else those that come before.
    void runMeasures(bool readsLabelBlocks)
    {
        for (const MeasureStage& stage : m_stages) {
            if (!stage.isReused && stage.requirements.readsLabelBlocks == readsLabelBlocks)
                runStage(stage.info->key, stage.info->title, stage.work,
                         [&](const Progress& progress) { stage.measure->compute(progress); });
        }
    }

    [[nodiscard]] std::vector<TaskPair> listRequiredBlocks() const
    {
        if (m_result.options.keepsLabelMatrix) {
            if (!m_keepsLabelMatrix)
                throw InputError("The label distance matrix is limited to {} classes, but the tasks have {}. Use {}.",
                                 withCommas(maxLabelMatrixClasses), withCommas(m_result.getClassOffsets().back()),
                                 citeOption("label-matrix", "auto"));
            return listAllBlocks(m_result.taskCount());
        }
        std::set<TaskPair> blocks;
        for (const MeasureStage& stage : m_stages) {
            // A reused measure's blocks only serve the label distance matrix.
            if (!stage.isReused || m_keepsLabelMatrix)
                blocks.insert_range(stage.requirements.labelBlocks);
        }
        // A single task has no pairs, so its result is the distances between its own classes.
        if (m_result.taskCount() == 1 &&
            std::ranges::none_of(m_stages, [](const MeasureStage& stage) { return stage.requirements.embedsLabels; }))
            blocks.emplace(0, 0);
        return {blocks.begin(), blocks.end()};
    }

    /// Takes the blocks that the previous result has. Returns whether it has all of them.
    bool restoreLabels(const std::vector<TaskPair>& blocks)
    {
        const bool isComplete = m_context.solver.getLabelBlocks().restoreBlocks(blocks, m_previous->labels->squared);
        storeLabelMatrix();
        if (isComplete)
            copyStageReport(labelStageKey);
        return isComplete;
    }

    /// A reused stage keeps the time and the cost of the run that computed it.
    void copyStageReport(std::string_view key)
    {
        const std::string name(key);
        const RunReport& previous = m_previous->report;
        const double seconds = previous.seconds.contains(name) ? previous.seconds.at(name) : 0;
        m_result.report.seconds[name] = seconds;
        if (previous.costs.contains(name))
            m_result.report.costs[name] = previous.costs.at(name);
        if (std::ranges::contains(previous.cached, name))
            m_result.report.cached.push_back(name);
        else
            m_stageCosts[key] = seconds * threadCount();
    }

    void announceDuration()
    {
        const ExecutionContext& execution = m_context.execution;
        if (!m_context.experiment || m_context.experiment->getConfig().isQuick())
            return;
        std::string message = formatTimeEstimate(
            *m_context.experiment, predictSeconds() / (execution.cluster ? execution.cluster->size() : 1));
        if (execution.announce)
            execution.announce(message);
        else
            m_result.diagnostics.push_back(makeWarning("time-estimate", std::move(message)));
    }

    void runStage(std::string_view key, std::string_view title, double work,
                  const std::function<void(const Progress&)>& body)
    {
        const Stopwatch clock;
        const Progress progress = m_context.execution.progress.part(work / m_totalWork);
        progress.setStage(std::string(title));
        body(progress);
        progress.finish();
        const double seconds = clock.seconds();
        m_result.report.seconds[std::string(key)] = seconds;
        // OTDD is the last stage that a preview stands for.
        if (key == getMethodInfo(Method::Otdd).key)
            m_result.preview.reset();

        // The cost of a stage that used the cache is that of the first run of the same jobs, if there was one.
        const JobStatistics statistics = m_context.solver.getRunner().takeStatistics();
        const Hash costKey = computeHash("stage cost", key, statistics.keyDigest);
        const StageCache* cache = m_context.execution.cache;
        if (statistics.cacheHitCount == 0) {
            m_stageCosts[key] = seconds * threadCount();
            if (cache && statistics.keyDigest != Hash())
                cache->storeBytes(costKey, serialize(m_stageCosts[key]));
        } else {
            m_result.report.cached.emplace_back(key);
            if (const std::optional<std::string> bytes = cache->findBytes(costKey))
                m_stageCosts[key] = deserialize<double>(*bytes);
        }
        m_context.publish();
    }

    /// Sums the costs of the stages that the measure depends on, unless it reported its own or one is unknown.
    void recordCost(const MeasureStage& stage)
    {
        const MethodTraits& traits = stage.info->traits;
        std::vector keys{stage.info->key};
        if (traits.prerequisite)
            keys.push_back(getMethodInfo(*traits.prerequisite).key);
        if (stage.requirements.readsLabelBlocks && (traits.usesLabelCost || !stage.requirements.labelBlocks.empty()))
            keys.push_back(labelStageKey);
        double cost = 0;
        for (const std::string_view key : keys) {
            if (!m_stageCosts.contains(key))
                return;
            cost += m_stageCosts.at(key);
        }
        m_result.report.costs.try_emplace(std::string(stage.info->key), cost);
    }

    void storeLabelMatrix()
    {
        if (!m_keepsLabelMatrix)
            return;
        LabelResult labels = *m_result.labels;
        labels.squared = m_context.solver.getLabelBlocks().toMatrix();
        if (labels.isProjected && labels.squared.allFinite())
            labels.stress = computeStress(labels.squared, labels.vectors);
        m_result.labels = std::make_shared<const LabelResult>(std::move(labels));
    }

    Result m_result;
    MeasureContext m_context;
    bool m_advises;
    bool m_isFromLibrary = m_context.libraryEmbedding.has_value();
    /// Null unless its matrices and label distances are valid for this run.
    const Result* m_previous;
    bool m_keepsLabelMatrix = m_result.getClassOffsets().back() <= maxLabelMatrixClasses;
    std::vector<MeasureStage> m_stages;
    /// In processor seconds, by stage key.
    std::map<std::string_view, double> m_stageCosts;
    double m_totalWork = 1;
    Stopwatch m_clock;
};

/// Adds the tasks that the option `targets` names to the selection.
Request resolveTargets(Request request, const std::vector<NamedDataset>& datasets)
{
    std::set targets(std::from_range, request.selection.targets);
    const std::vector<std::string> names = splitText(request.options.targets, ",");
    for (const std::string& name : names)
        targets.insert(static_cast<std::int32_t>(findTask(datasets, std::string(trimmed(name)))));
    if (!names.empty() && targets.size() == datasets.size())
        throw InputError(
            "Every task is a target, which leaves no source. Name fewer, or none to compare all with all.");
    request.selection.targets.assign_range(targets);
    return request;
}

ResultPtr analyseDatasets(const std::vector<NamedDataset>& datasets, const Request& request,
                          const ExecutionContext& context, const Result* previous)
{
    const Stopwatch clock;
    const Request resolved = resolveTargets(request, datasets);
    context.progress.setStage("Preparing the tasks");
    const double encodingFraction = chooseEncoder(datasets, request.options).empty() ? 0 : 0.8;
    TaskSet tasks = buildTasks(datasets, request.options, {}, context.progress.part(encodingFraction), context.cache);
    tasks.datasets = datasets;
    ExecutionContext afterLoading = context.part(1 - encodingFraction);
    afterLoading.loadSeconds += clock.seconds();
    ResultPtr result = Analysis(std::move(tasks), resolved, afterLoading, {}, previous).run();
    context.progress.finish();
    return result;
}

} // namespace

ResultPtr runAnalysis(const std::vector<NamedDataset>& datasets, const Request& request,
                      const ExecutionContext& context)
{
    return analyseDatasets(datasets, request, context, nullptr);
}

ResultPtr runAnalysis(const std::vector<NamedDataset>& datasets, const Request& request,
                      const ExecutionContext& context, const Result& previous)
{
    return analyseDatasets(datasets, request, context, &previous);
}

double estimateTrainingSeconds(const std::vector<NamedDataset>& datasets, const Request& request,
                               const ExecutionContext& context)
{
    Request learned = resolveTargets(request, datasets);
    if (std::ranges::none_of(learned.options.methods,
                             [](Method method) { return getMethodInfo(method).needsNetwork(); }))
        return 0;
    std::erase_if(learned.options.methods, [](Method method) { return !getMethodInfo(method).needsNetwork(); });
    TaskSet tasks = buildTasks(datasets, learned.options, {}, context.progress.silent(), context.cache);
    tasks.datasets = datasets;
    return Analysis(std::move(tasks), learned, context).predictSeconds();
}

ResultPtr analyseTasks(TaskSet tasks, const Request& request, const ExecutionContext& context,
                       std::optional<WteEmbedding> libraryEmbedding)
{
    return Analysis(std::move(tasks), request, context, std::move(libraryEmbedding)).run();
}

ResultPtr withExactCells(const Result& result, const std::vector<TaskPair>& pairs, const ExecutionContext& context)
{
    Result updated = result;
    const auto found = std::ranges::find_if(
        updated.matrices, [](const TaskMatrix& matrix) { return getMethodInfo(matrix.method).traits.estimatesOtdd; });
    if (result.inputs.tasks.empty() || found == updated.matrices.end())
        throw InputError("Exact values replace cells of an estimate whose rows are at hand. Run the method estimate on "
                         "the datasets first.");
    TaskMatrix& matrix = *found;
    context.progress.setStage("Exact OTDD²");
    PairSolver(result.inputs.tasks, result.options, context)
        .computeCosts(pairs, context.progress, [&](TaskPair pair, double cost) { matrix.setExact(pair, cost); });
    return std::make_shared<const Result>(std::move(updated));
}

} // namespace taskscape
