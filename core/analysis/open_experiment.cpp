#include "core/analysis/open_experiment.h"

#include "core/analysis/build_tasks.h"
#include "core/base/errors.h"
#include "core/base/text.h"

namespace taskscape {
namespace {

/// The file's own test split in the tasks' space, without any class that the task's rows lack. Adds a warning if the
/// file has one that cannot be used.
std::optional<Examples> loadTestSplit(const Result& result, Index task, const StageCache* cache,
                                      const Progress& progress, Diagnostics& diagnostics)
{
    constexpr const char* code = "unusable-test-split";
    if (result.inputs.datasets.empty() || !result.inputs.datasets[task].dataset->testSplit)
        return std::nullopt;
    NamedDataset named = result.inputs.datasets[task];
    const auto addWarning = [&](std::string message) {
        addTaskWarnings(diagnostics, {makeWarning(code, std::move(message))}, named.name);
    };
    try {
        named.dataset = named.dataset->testSplit(progress);
    } catch (const InputError& error) {
        addWarning("Its test split cannot be read, so a fifth of its training rows is held out instead. " +
                   error.getMessage());
        return std::nullopt;
    }
    if (!named.dataset)
        return std::nullopt;
    if (const Diagnostic* replaced = findDiagnostic(named.dataset->diagnostics, code))
        addWarning(replaced->message);
    Options options = result.options;
    options.weighting = Weighting::Uniform;
    const TaskPtr test = buildTasks({named}, options, result.inputs.space, progress, cache).tasks.front();
    const std::vector<std::string>& known = result.tasks[task].classNames;
    Examples examples;
    Indices rows;
    for (std::int32_t row = 0; row < test->rows(); ++row) {
        const auto found = std::ranges::find(known, test->info().classNames[test->labels()[row]]);
        if (found != known.end()) {
            rows.push_back(row);
            examples.labels.push_back(static_cast<std::int32_t>(found - known.begin()));
        }
    }
    examples.features = test->features()->selectRows(rows);
    if (!rows.empty())
        return examples;
    addWarning("Its test split has none of its classes, so a fifth of its training rows is held out instead.");
    return std::nullopt;
}

ExperimentTask makeExperimentTask(const Task& task, std::optional<Examples> test, std::uint64_t seed)
{
    const TaskInfo& info = task.info();
    if (task.classCount() < 2)
        throw InputError("{} has one class, so a network has nothing to learn from it. Leave it out.", info.name);
    const Examples whole{*task.features(), task.labels()};
    const Indices held = test ? Indices() : heldOutRows(task, seed);
    if (!test && held.empty())
        throw InputError("{} has too few rows to hold any out for testing. Give it three or more a class.", info.name);
    Indices rows = indicesBesides(task.rows(), held);
    return {info.name, info.classNames, whole.subset(rows), test ? std::move(*test) : whole.subset(held),
            std::move(rows)};
}

/// Columns of unlike size would not train. The test rows take no part in the fit.
void standardiseColumns(std::vector<ExperimentTask>& tasks, const Progress& progress)
{
    std::vector<Features*> parts(tasks.size());
    std::ranges::transform(tasks, parts.begin(), [](ExperimentTask& task) { return &task.train.features; });
    FeatureSpace space;
    fitAndApply(space, {.scaling = Scaling::Standard}, parts, progress);
    for (ExperimentTask& task : tasks)
        applyFitted(space, task.test.features);
}

ImageShape shrinkImages(std::vector<ExperimentTask>& tasks, const ImageShape& from, Index side)
{
    const Index longer = std::max({from.height, from.width, side});
    const ImageShape to{divideUp(from.height * side, longer), divideUp(from.width * side, longer), from.channels};
    for (std::size_t k = 0; k < tasks.size() && to != from; ++k) {
        for (Examples* examples : {&tasks[k].train, &tasks[k].test})
            examples->features = redrawImages(examples->features, from, {to});
    }
    return to;
}

} // namespace

std::unique_ptr<TransferExperiment> openExperiment(const Result& result, const StageCache* cache,
                                                   const Progress& progress, Diagnostics& diagnostics)
{
    constexpr Index quickSide = 32;
    if (result.inputs.tasks.empty() || !result.inputs.space)
        throw InputError(
            "Training needs the tasks' rows, in one space. Add the datasets, or open their project, and run them.");
    const Options& options = result.options;
    const FeatureSpace& space = *result.inputs.space;
    std::optional<ImageShape> image = space.finalImage();
    const TrainingConfig config(options.learning, image);
    const bool isPretrained =
        (options.wants(Method::Coupled) && !config.getCouplingNetwork().empty()) ||
        (std::ranges::any_of(options.methods, [](Method method) { return getMethodInfo(method).traits.usesProbe; }) &&
         !config.getProbeNetwork().empty());
    if (isPretrained && (!image || space.pixels != Pixels::Unit || !space.transform.steps.empty()))
        throw InputError(
            "A pretrained probe or coupling start takes images in [0, 1], and these tasks are {}. Use images, the "
            "pixels unit, with no scaling.",
            space.text());

    std::vector<ExperimentTask> tasks;
    std::vector<std::string> withSplit;
    for (Index task = 0; task < result.taskCount(); ++task) {
        std::optional<Examples> test = loadTestSplit(result, task, cache, progress.part(0), diagnostics);
        if (test)
            withSplit.push_back(result.tasks[task].name);
        tasks.push_back(makeExperimentTask(*result.inputs.tasks[task], std::move(test), options.seed()));
    }
    if (!image)
        standardiseColumns(tasks, progress.silent());
    else if (!config.isPaper() && options.space.imageSize == 0)
        image = shrinkImages(tasks, *image, quickSide);

    auto experiment = std::make_unique<TransferExperiment>(std::move(tasks), image, options.learning, options.seed(),
                                                           cache, progress);
    std::set<std::string_view> models;
    for (const Method method : options.methods) {
        if (getMethodInfo(method).needsNetwork())
            models.insert(modelKeys.at(static_cast<std::size_t>(config.getModel(getProtocol(method)))));
    }
    diagnostics.push_back(makeWarning(
        "training", fmt::format("Networks were trained at the {} budget: the model {}{}, with {}. {}",
                                optionSpec("budget").get(options), fmt::join(models, " and "),
                                image ? fmt::format(" on {} images", image->text()) : " on standardised features",
                                experiment->getEngine(),
                                withSplit.empty() ? "A fifth of each task was held out for testing."
                                                  : fmt::format("{} had a test split{}.", listed(withSplit),
                                                                std::ssize(withSplit) < result.taskCount()
                                                                    ? "; of each other task, a fifth was held out"
                                                                    : ""))));
    return experiment;
}

} // namespace taskscape
