#include "core/analysis/library.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace taskscape {
namespace {

Library fitLibrary(const TaskSet& tasks, const Options& options, const ExecutionContext& context)
{
    Library library{options, tasks.space.value(), {}, {}};
    for (const TaskPtr& task : tasks.tasks)
        library.embedding.addTask(task);
    const StageRunner runner = context.runner(options);
    WteEmbedder embedder(library.embedding, options, runner, /*isLibrary=*/true);
    const Progress& progress = context.progress;
    progress.setStage("Label space");
    const WteStrategy strategy = embedder.chooseStrategy(progress.silent());
    if (strategy.projectsLabels)
        embedder.fitGaussianEmbedding(progress.part(0.1));
    else
        embedder.fitLandmarks(options.landmarks > 0 ? options.landmarks : defaultLandmarkCount, progress.part(0.1));
    embedder.embedLabels(progress.part(0.5));
    progress.setStage("Placing the tasks");
    embedder.fitReference(library.space.finalImage(), strategy.projectsPlans, progress.part(0.1));
    embedder.embedTasks(progress.part(0.3));
    const std::vector<PlacementFit>& fits = library.embedding.fits;
    // A fitted task gave the landmarks some of its classes and the reference its share of rows. A new one has neither.
    const auto count = static_cast<double>(fits.size());
    library.worstFitted = {std::max(std::ranges::max(fits, {}, &PlacementFit::outsideShare).outsideShare,
                                    library.embedding.landmarks.transform(defaultOutsideShare).value_or(0)),
                           std::ranges::max(fits, {}, &PlacementFit::cost).cost * count / std::max(count - 1, 1.0)};
    return library;
}

TaskSet makeTasks(const Library& library)
{
    TaskSet tasks{Tasks(library.size()), library.space, library.diagnostics};
    std::ranges::transform(library.embedding.tasks, tasks.tasks.begin(), &EmbeddedTask::task);
    return tasks;
}

} // namespace

std::optional<Index> Library::find(std::string_view name) const
{
    for (Index task = 0; task < size(); ++task) {
        if (info(task).name == name)
            return task;
    }
    return std::nullopt;
}

Hash Library::frame() const
{
    const Reference& reference = embedding.reference;
    const Hash hash = embedding.gaussians ? computeHash(reference.hash(), embedding.gaussians->tailDimension,
                                                        embedding.gaussians->bandwidth)
                                          : computeHash(reference.hash(), embedding.landmarks.value().points);
    return reference.space ? computeHash(hash, reference.space->hash()) : hash;
}

Library createLibrary(const std::vector<NamedDataset>& datasets, const Options& options,
                      const ExecutionContext& context)
{
    if (options.encoder.model)
        throw InputError(
            "A library cannot save a function as its encoder. Give a model's name, directory or ONNX file.");
    Options libraryOptions = options;
    libraryOptions.methods = {Method::Wte};
    // A moved reference favours the tasks that moved it over those that come later.
    libraryOptions.referenceSteps = std::max<Index>(options.referenceSteps, 0);
    // A task must get the same sample whichever tasks it is added with.
    if (options.sampling.key == SamplingKey::Auto)
        libraryOptions.sampling.key = SamplingKey::Values;
    libraryOptions.encoder.isTrusted = false;
    const TaskSet tasks = buildTasks(datasets, libraryOptions, {}, context.progress.part(0), context.cache);
    if (tasks.isUnlabelled)
        libraryOptions.weights.labels = 0;
    Library library = fitLibrary(tasks, libraryOptions, context);
    library.diagnostics = tasks.diagnostics;
    return library;
}

Library refitted(const Library& library, const ExecutionContext& context)
{
    if (library.size() == 0)
        throw InputError("The library has no tasks to fit to. Add some first.");
    return fitLibrary(makeTasks(library), library.options, context);
}

std::vector<Index> placeInLibrary(Library& library, const std::vector<NamedDataset>& datasets,
                                  const ExecutionContext& context, const NearCopyLoader& loadNearCopies)
{
    std::vector<Index> taskIndices;
    const TaskSet added = datasets.empty() ? TaskSet()
                                           : buildTasks(datasets, library.options, library.space,
                                                        context.progress.part(0), context.cache);
    library.diagnostics.append_range(added.diagnostics);
    for (const TaskPtr& task : added.tasks) {
        const auto known = library.find(task->info().name);
        if (known && library.embedding.tasks[*known].task->hash() != task->hash())
            throw InputError("The library already has another task named \"{}\". Give {} a different name, or remove "
                             "that task first.",
                             task->info().name, task->info().source);
        taskIndices.push_back(known.value_or(library.size()));
        if (!known)
            library.embedding.addTask(task);
    }
    const StageRunner runner = context.runner(library.options);
    WteEmbedder embedder(library.embedding, library.options, runner, /*isLibrary=*/true);
    context.progress.setStage("Placing the tasks");
    embedder.embedLabels(context.progress.part(0.6));
    embedder.embedTasks(context.progress.part(0.4), {}, loadNearCopies);
    return taskIndices;
}

Index embedQueryTask(Library& library, NamedDataset queryTask, const ExecutionContext& context)
{
    while (library.find(queryTask.name))
        queryTask.name += " (new)";
    return placeInLibrary(library, {queryTask}, context).front();
}

ResultPtr compareLibrary(const Library& library, const std::set<Method>& methods, std::optional<Index> target,
                         const ExecutionContext& context, Index queryTaskCount)
{
    if (library.size() == 0)
        throw InputError("The library has no tasks. Add some first.");
    Request request{library.options, target};
    request.options.methods = methods;
    Result result = *analyseTasks(makeTasks(library), request, context, library.embedding);
    if (target && result.find(Method::Wte) && fitsPoorly(library, *target))
        result.diagnostics.push_back(makeWarning(
            "poor-fit", fmt::format("{} is unlike the tasks that the library was fitted to, so its WTE distances are "
                                    "less exact. Check the nearest with OTDD, or add it and refit.",
                                    library.info(*target).name)));
    else if (auto advice = refitAdvice(library, queryTaskCount))
        result.diagnostics.push_back(makeWarning("refit-due", std::move(*advice)));
    return std::make_shared<const Result>(std::move(result));
}

bool fitsPoorly(const Library& library, Index task)
{
    const PlacementFit& fit = library.embedding.fits[task];
    return fit.outsideShare > library.worstFitted.outsideShare + 0.25 || fit.cost > 1.25 * library.worstFitted.cost;
}

std::optional<std::string> refitAdvice(const Library& library, Index queryTaskCount)
{
    const Index taskCount = library.size() - queryTaskCount;
    const Index poorFitCount =
        std::ranges::count_if(firstIndices(taskCount), [&](Index task) { return fitsPoorly(library, task); });
    if (poorFitCount == 0 || 10 * poorFitCount < taskCount)
        return std::nullopt;
    return fmt::format("A refit is due: the reference and the label space suit {} of the library's {} poorly.",
                       withCommas(poorFitCount), counted(taskCount, "task", "tasks"));
}

} // namespace taskscape
