#include "core/analysis/build_tasks.h"

#include "core/analysis/choose_encoder.h"
#include "core/analysis/missing_values.h"
#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/encode/encoder.h"
#include "core/numerics/kmeans.h"

namespace taskscape {
namespace {

constexpr const char* unlabelledClassName = "all";

struct Draft {
    TaskInfo info;
    Features features;
    std::vector<double> weights;
};

bool usesWeights(const Dataset& dataset, const Options& options)
{
    return options.weighting == Weighting::Given ||
           (options.weighting == Weighting::Auto && !dataset.weights.empty() && !dataset.areWeightsOptional);
}

bool needsLabels(const Options& options)
{
    return options.methods.empty() ||
           std::ranges::any_of(options.methods, [](Method method) { return getMethodInfo(method).traits.needsLabels; });
}

/// Whether sparse rows stay sparse: other methods, encoders and images take dense ones.
bool keepsSparseRows(const FeatureSpace& space, const Options& options)
{
    constexpr std::array sparseMethods{Method::Wte,      Method::Otdd, Method::Estimate, Method::Wasserstein,
                                       Method::Sinkhorn, Method::Mmd,  Method::Size};
    const auto takesSparseRows = [&](Method method) { return std::ranges::contains(sparseMethods, method); };
    return !space.image && !space.encoding &&
           (options.preprocess.components > 0 || std::ranges::all_of(options.methods, takesSparseRows));
}

/// A warning if the run must go without labels, because a dataset has none and k-means is not to supply them.
/// Throws InputError if the methods or a library cannot.
std::optional<Diagnostic> checkLabels(const std::vector<NamedDataset>& datasets, const Options& options, bool isFrozen)
{
    std::vector<std::string> unlabelled;
    for (const NamedDataset& named : datasets) {
        if (!named.dataset->isLabelled())
            unlabelled.push_back(named.name);
    }
    if (unlabelled.empty() || options.clusters > 0 || (unlabelled.size() == datasets.size() && !needsLabels(options)))
        return std::nullopt;
    const std::string remedy = fmt::format("Name a label with {} or {}, or make classes by k-means with {}.",
                                           citeOption("label-column"), citeOption("labels"), citeOption("clusters"));
    if (isFrozen && options.weights.labels != 0)
        throw InputError("{} has no labels, and the other tasks have them. {}", unlabelled.front(), remedy);
    if (std::ranges::any_of(options.methods, [](Method method) {
            return getMethodInfo(method).isExperiment() && getMethodInfo(method).traits.needsLabels;
        }))
        throw InputError("{} has no labels, which training needs. {}", unlabelled.front(), remedy);
    return makeWarning(
        "no-labels",
        fmt::format("{} {} no labels, so the tasks are compared without labels, by their features alone. {}",
                    listed(unlabelled, 4), unlabelled.size() == 1 ? "has" : "have", remedy));
}

void removeLabels(NamedDataset& named)
{
    Dataset dataset = *named.dataset;
    dataset.labels = {};
    named.dataset = std::make_shared<const Dataset>(std::move(dataset));
}

void mergeClasses(TaskPtr& task)
{
    TaskInfo info = task->info();
    info.classNames = {unlabelledClassName};
    info.classCounts = {task->rows()};
    task = std::make_shared<const Task>(std::move(info), task->features(), task->weights());
}

void checkWeights(const Dataset& dataset, const Options& options)
{
    if (!usesWeights(dataset, options))
        return;
    if (dataset.weights.empty())
        throw InputError("{} has no sample weights. Save them in it as \"sample_weight\", one a row, or use {}.",
                         dataset.source, citeOption("weights", "auto"));
    const auto bad =
        std::ranges::find_if(dataset.weights, [](double weight) { return !std::isfinite(weight) || weight < 0; });
    if (bad != dataset.weights.end())
        throw InputError("{}: the weight of row {} (counting from 0) is {}. Weights must be finite and not negative. "
                         "To ignore them, use {}.",
                         dataset.source, bad - dataset.weights.begin(), *bad, citeOption("weights", "uniform"));
}

/// Throws InputError if the encoder's width was set before, to another value.
void setEncodedWidth(FeatureSpace& space, const Features& features)
{
    if (space.encoding && space.encoding->width == 0)
        space.encoding->width = features.width() - space.encodedWidth();
    if (space.encoding && space.encodedWidth() != features.width())
        throw InputError("{} gives {} features for one task and {} for another.", space.encoding->title,
                         space.encodedWidth(), features.width());
}

/// With no encoder, text cannot be compared.
void reportUnusedText(const Dataset& dataset, const FeatureSpace& space, Diagnostics& diagnostics)
{
    if (!space.hasTextColumn() || space.encoding)
        return;
    if (space.width == 0)
        throw InputError("{} holds only text, which needs an encoder. Use {}, or {} to download nothing.",
                         dataset.source, citeOption("encoder", "auto"), citeOption("encoder", "hashed"));
    diagnostics.push_back(makeWarning("unused-text", "Its text is not compared, since there is no encoder."));
}

/// Metadata such as a source's name can separate tasks whose texts are alike.
Diagnostic reportColumnsBesideText(const FeatureSpace& space)
{
    DiagnosticValues values;
    for (const Column& column : space.tableEncoding.columns) {
        if (!column.isText)
            values.columns.push_back(column.name);
    }
    return makeWarning("columns-beside-text",
                       fmt::format("Compared beside the text: {}. To leave a column out, use {}.",
                                   listed(values.columns, 6), citeOption("exclude")),
                       values);
}

Labels clusterLabels(const Features& features, const FeatureSpace& common, const Options& options,
                     const Progress& progress)
{
    std::vector<std::string> names(options.clusters);
    for (std::size_t cluster = 0; cluster < names.size(); ++cluster)
        names[cluster] = fmt::format("cluster {}", cluster);
    // The preprocessing of all tasks together comes later, so here a task's own will do.
    FeatureSpace space;
    space.missing = common.missing;
    space.hasTables = common.hasTables;
    space.width = common.width;
    space.tableEncoding = common.tableEncoding;
    space.encoding = common.encoding;
    setEncodedWidth(space, features);
    PreprocessOptions steps = options.preprocess;
    steps.components = 0;
    Features prepared = features;
    fitAndApply(space, steps, {&prepared}, progress);
    return Labels::fromCodes(kMeans(prepared, options.clusters, options.seed(), progress), names);
}

Indices byClass(const Labels& labels)
{
    Indices order = firstIndices(std::ssize(labels.codes));
    std::ranges::stable_sort(order, {}, [&](auto row) { return labels.codes[row]; });
    return order;
}

Draft draftTask(const NamedDataset& named, const FeatureSpace& space, const Options& options, Indices rows,
                const Encoder* encoder, const Progress& progress)
{
    const Dataset& dataset = *named.dataset;
    const bool isWeighted = usesWeights(dataset, options);
    const auto weightlessCount =
        static_cast<Index>(std::erase_if(rows, [&](auto row) { return isWeighted && dataset.weights[row] == 0; }));
    if (rows.empty())
        throw InputError("{}: every row that is used has a weight of 0. Give some a positive weight.", dataset.source);
    if (dataset.isLabelled())
        rows = pick(rows, byClass(dataset.labels.ofRows(rows)));

    Draft draft{
        {named.name, dataset.source, dataset.hash.hex(), dataset.rows(), {}, {}, {}, dataset.diagnostics}, {}, {}};
    TaskInfo& info = draft.info;
    if (isWeighted)
        info.diagnostics.push_back(makeInfo("sample-weights", "rows weighted by its sample weights"));
    else if (!dataset.weights.empty())
        info.diagnostics.push_back(
            makeWarning("unused-weights", fmt::format("Its sample weights are not used. To use them, give {}.",
                                                      citeOption("weights", "given"))));
    if (weightlessCount > 0)
        info.diagnostics.push_back(makeWarning(
            "zero-weights", fmt::format("Left out {} with a weight of 0.", counted(weightlessCount, "row", "rows")),
            {.rowCount = weightlessCount}));
    reportUnusedText(dataset, space, info.diagnostics);
    FetchedRows fetched = encoder ? encoder->encodeRows(named, rows, space, info.diagnostics, progress)
                                  : intoSpace(named, rows, space, info.diagnostics, progress.silent());
    const Indices dropped = findRowsToDrop(dataset, rows, fetched, space, info.diagnostics);
    draft.features =
        keepsSparseRows(space, options) ? std::move(fetched.features) : toDense(std::move(fetched.features));
    const auto keep = [&](const Indices& positions) {
        rows = pick(rows, positions);
        draft.features = draft.features.selectRows(positions);
    };
    if (!dropped.empty())
        keep(indicesBesides(std::ssize(rows), dropped));
    if (dataset.deferred)
        info.inputHash = computeHash(dataset.hash, draft.features.hash()).hex();

    Labels labels{Indices(rows.size(), 0), {unlabelledClassName}};
    if (dataset.isLabelled()) {
        labels = dataset.labels.ofRows(rows);
        if (labels.names.size() < dataset.labels.names.size())
            info.diagnostics.push_back(
                makeInfo("sampled-classes", fmt::format("the rows used hold {} of its {} classes", labels.names.size(),
                                                        dataset.labels.names.size())));
    } else if (options.clusters > 0) {
        labels = clusterLabels(draft.features, space, options, progress.silent());
        keep(byClass(labels));
        info.diagnostics.push_back(
            makeInfo("clusters", fmt::format("labelled by k-means, with {}",
                                             counted(std::ssize(labels.names), "cluster", "clusters"))));
    }
    info.sourceRows = dataset.fileRows(rows);
    info.classNames = labels.names;
    info.classCounts = labels.counts();

    if (isWeighted)
        draft.weights = pick(dataset.weights, rows);
    for (std::size_t label = 0; options.weighting == Weighting::Balanced && label < info.classCounts.size(); ++label)
        draft.weights.insert(draft.weights.end(), info.classCounts[label],
                             1 / static_cast<double>(info.classCounts[label]));
    if (std::ranges::adjacent_find(draft.weights, std::not_equal_to()) == draft.weights.end())
        draft.weights.clear();
    return draft;
}

/// Equal width does not make a common space, and values of unlike size are the usual sign.
std::optional<std::string> rangeWarning(const std::vector<NamedDataset>& datasets, const FeatureSpace& space)
{
    constexpr double notableRatio = 50;
    const auto size = [&](const NamedDataset& named) {
        const Dataset& dataset = *named.dataset;
        return std::max(-dataset.minimum, dataset.maximum) * space.byteScale.value_or(dataset.features->scale);
    };
    const auto [small, large] = std::ranges::minmax(datasets, {}, size);
    if (space.image || space.hasTextColumn() || size(small) == 0 || size(large) < notableRatio * size(small))
        return std::nullopt;
    return fmt::format("The values of {} reach {} and those of {} only {}. Check that they are in the same units, and "
                       "from the same encoder.",
                       large.name, shortNumber(size(large), 3), small.name, shortNumber(size(small), 3));
}

/// Bytes beside [0, 1] are a matter of storage. Any other rescaling may hide a change in brightness or contrast.
std::optional<std::string> pixelWarning(const std::vector<NamedDataset>& datasets, const FeatureSpace& space)
{
    if (!space.image || space.pixels == Pixels::Raw || space.pixels == Pixels::Stored)
        return std::nullopt;
    std::vector<std::string> rescaled;
    for (const NamedDataset& named : datasets) {
        const PixelRange range = getPixelRange(named, space.sharedRange);
        if (range != PixelRange{} && range != PixelRange{0, 255} && !named.dataset->features->bytes())
            rescaled.push_back(fmt::format("{} from {}", named.name, range.text()));
    }
    if (rescaled.empty())
        return std::nullopt;
    return fmt::format("Pixels were rescaled to [0, 1]: {}. To compare the values as they are, use {}.",
                       listed(rescaled, 4), citeOption("pixels", "raw"));
}

/// A library's space is frozen, so a later table can have more columns than it.
void reportExtraColumns(const Dataset& dataset, const FeatureSpace& space, Diagnostics& diagnostics)
{
    if (space.image || !dataset.schema.isTable)
        return;
    Indices used = locateColumns(space.columns, dataset);
    std::ranges::sort(used);
    std::vector<std::string> names;
    for (const auto index : indicesBesides(std::ssize(dataset.columns), used))
        names.push_back(dataset.columns[index].name);
    if (!names.empty())
        diagnostics.push_back(
            makeWarning("unshared-columns",
                        fmt::format("Left out the columns that the other tasks lack: {}.", listed(names, 6)), {names}));
}

TaskSet buildInOneSpace(std::vector<NamedDataset> datasets, const Options& options,
                        const std::optional<FeatureSpace>& frozen, std::optional<Index> perClass,
                        const Encoder* encoder, const Progress& progress)
{
    FeatureSpace space = frozen    ? (encoder ? encoder->restoreSpace(*frozen, options.space) : *frozen)
                         : encoder ? encoder->chooseSpace(datasets, options.space)
                                   : chooseSpace(datasets, options.space);
    // An encoder takes the tasks one at a time, and shares out each one's rows itself.
    const Index atOnce = encoder ? 1 : std::ssize(datasets);
    const auto count = static_cast<double>(datasets.size());
    const bool hasSparseRows =
        std::ranges::any_of(datasets, [](const NamedDataset& named) { return named.dataset->features->sparse(); });
    requireMemory(estimateTaskBytes(datasets, space, options), fmt::format("Comparing these tasks as {}", space.text()),
                  fmt::format("Use fewer rows ({}){}.", citeOption("samples"),
                              space.image     ? " or smaller images (" + citeOption("image-size") + ")"
                              : hasSparseRows ? ", or fewer columns (" + citeOption("pca") +
                                                    "): not every method and option keeps sparse rows sparse"
                                              : ""));
    // An encoder takes the rows before any value is filled in.
    if (encoder && !space.encodesText() && (space.missing == MissingPolicy::Auto && space.hasTables))
        space.missing = MissingPolicy::Drop;
    std::vector<Diagnostics> rowDiagnostics(datasets.size());
    for (std::size_t k = 0; k < datasets.size(); ++k) {
        datasets[k] = applyMissingPolicy(datasets[k], space, rowDiagnostics[k]);
        if (frozen)
            reportExtraColumns(*datasets[k].dataset, space, rowDiagnostics[k]);
    }
    std::vector<Indices> samples = sampleDatasets(datasets, space, options.sampling,
                                                  perClass.value_or(matchedRowsPerClass(datasets, options.sampling)));

    std::vector<Draft> drafts(datasets.size());
    std::vector<Features*> parts(datasets.size());
    parallelFor(
        std::ssize(datasets),
        [&](Index k) {
            progress.throwIfCancelled();
            drafts[k] =
                draftTask(datasets[k], space, options, std::move(samples[k]), encoder, progress.part(1 / count));
            parts[k] = &drafts[k].features;
            if (encoder)
                setEncodedWidth(space, drafts[k].features);
            if (frozen)
                applyFitted(space, drafts[k].features);
        },
        atOnce);
    if (!frozen)
        fitAndApply(space, options.preprocess, parts, progress);

    Diagnostics diagnostics = space.columns.diagnostics;
    if (space.encodesText() && space.width > 0)
        diagnostics.push_back(reportColumnsBesideText(space));
    for (std::size_t k = 0; k < datasets.size(); ++k) {
        const NamedDataset& named = datasets[k];
        Diagnostics& local = drafts[k].info.diagnostics;
        local.append_range(rowDiagnostics[k]);
        if (named.dataset->isStoredTransposed && !named.getOrientation(!space.keepsStoredOrientation).transposed)
            local.push_back(makeWarning(
                "stored-transposed",
                fmt::format("It is compared as stored, with each image on its side. To set them upright, use {}.",
                            citeOption("emnist", "upright"))));
        if (const auto bitDepth = space.image ? diagnoseBitDepth(named, space.sharedRange) : std::nullopt)
            local.push_back(*bitDepth);
        addTaskWarnings(diagnostics, local, named.name);
    }
    if (const auto warning = rangeWarning(datasets, space))
        diagnostics.push_back(makeWarning("value-ranges", *warning));
    if (const auto warning = pixelWarning(datasets, space))
        diagnostics.push_back(makeWarning("pixels-rescaled", *warning));

    Tasks tasks(datasets.size());
    parallelFor(std::ssize(datasets), [&](Index k) {
        tasks[k] = std::make_shared<const Task>(std::move(drafts[k].info), share(std::move(drafts[k].features)),
                                                std::move(drafts[k].weights));
    });
    return {std::move(tasks), std::move(space), std::move(diagnostics)};
}

} // namespace

TaskSet buildTasks(std::vector<NamedDataset> datasets, const Options& options,
                   const std::optional<FeatureSpace>& frozen, const Progress& progress, const StageCache* cache)
{
    if (datasets.empty())
        throw InputError("There is nothing to compare. Add at least one dataset.");
    for (const NamedDataset& named : datasets)
        checkWeights(*named.dataset, options);
    const std::optional<Diagnostic> noLabels = checkLabels(datasets, options, frozen.has_value());
    // Methods that use no labels still sample each labelled dataset by its classes.
    if (noLabels && needsLabels(options))
        std::ranges::for_each(datasets, removeLabels);
    const auto encoder = openEncoder(datasets, options, frozen, cache, progress.part(0));
    TaskSet tasks;
    if (frozen || options.methods.empty() || std::ranges::any_of(options.methods, [](Method method) {
            return getMethodInfo(method).traits.needsCommonSpace;
        })) {
        tasks = buildInOneSpace(datasets, options, frozen, {}, encoder.get(), progress);
    } else {
        for (const NamedDataset& named : datasets) {
            const TaskSet alone =
                buildInOneSpace({named}, options, {}, matchedRowsPerClass(datasets, options.sampling), encoder.get(),
                                progress.part(1 / static_cast<double>(datasets.size())));
            tasks.tasks.push_back(alone.tasks.front());
            tasks.diagnostics.append_range(alone.diagnostics);
        }
    }
    tasks.isUnlabelled = noLabels.has_value();
    if (noLabels) {
        std::ranges::for_each(tasks.tasks, mergeClasses);
        tasks.diagnostics.insert(tasks.diagnostics.begin(), *noLabels);
    }
    return tasks;
}

double estimateTaskBytes(const std::vector<NamedDataset>& datasets, const FeatureSpace& space, const Options& options)
{
    const PreprocessOptions& steps = options.preprocess;
    const bool isWidened =
        (steps.scaling == Scaling::Auto ? std::ranges::any_of(space.tableEncoding.columns, &Column::hasOwnUnit)
                                        : steps.scaling != Scaling::None) ||
        steps.unitLength || (space.pixels == Pixels::Standard && space.image && space.image->channels > 1);
    const auto width = static_cast<double>(space.encodedWidth());
    const double finalWidth = steps.components > 0 ? std::min(width, static_cast<double>(steps.components)) : width;
    const Index perClass = matchedRowsPerClass(datasets, options.sampling);
    double features = 0;
    for (const NamedDataset& named : datasets) {
        const Dataset& dataset = *named.dataset;
        const auto rows = static_cast<double>(sampledCount(dataset, options.sampling, perClass));
        const auto classes = static_cast<double>(std::max<std::size_t>(dataset.labels.names.size(), 1));
        const bool isFilled = steps.unitLength && steps.scaling == Scaling::Standard;
        if (dataset.features->sparse() && keepsSparseRows(space, options) && !isFilled) {
            const double sparseBytes = rows * dataset.features->getRowBytes();
            // The rows, their transpose and any coordinates; and each class's dense mean and variances.
            features += 2 * sparseBytes + (steps.components > 0 ? rows * finalWidth * sizeof(double) : 0) +
                        2 * classes * finalWidth * sizeof(double);
            continue;
        }
        features += rows * width *
                    static_cast<double>(
                        std::max<std::size_t>(dataset.features->valueBytes(), isWidened || space.encoding ? 4 : 1));
    }
    return features;
}

} // namespace taskscape
