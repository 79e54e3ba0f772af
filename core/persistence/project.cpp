#include "core/persistence/project.h"

#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/import/build_dataset.h"
#include "core/persistence/version1_sources.h"

#include <set>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

/// Of everything that was read from the source, whatever roles its columns have beside the other sources.
std::string hashSource(const InputTable& input, const Dataset& dataset)
{
    std::vector<Hash> hashes(input.table.columnCount());
    parallelChunks(std::ssize(hashes), 1 + std::ssize(hashes) / 64, [&](Index first, Index count) {
        for (Index index = first; index < first + count; ++index) {
            const TableColumn& column = input.table.columns[index];
            std::string texts = fmt::format("{}", fmt::join(column.texts.names, "\n"));
            for (const StrayCell& cell : column.strayCells)
                texts += fmt::format("\n{} {}", cell.row, cell.text);
            hashes[index] =
                computeHash(column.name, column.numbers ? column.numbers->hash() : Hash(), column.texts.codes, texts);
        }
    });
    return (input.array ? computeHash(hashes, dataset.featureHash, dataset.shapeText()) : computeHash(hashes)).hex();
}

InputPtr loadSource(const Source& source, const Progress& progress)
{
    if (source.input)
        return source.input;
    if (std::error_code ignored; (!source.hash.empty() || !source.catalogue.empty()) && !exists(source.path, ignored))
        throw SourceError(source, true,
                          source.catalogue.empty()
                              ? fmt::format("{} is no longer there.", source.path.string())
                              : fmt::format("The dataset {} has not been downloaded.", source.catalogue));
    return loadInput(source.path, source.isVersion1 ? toVersion1Decoding(source.reading) : source.reading, progress);
}

[[noreturn]] void rejectChangedSource(const Source& source)
{
    throw SourceError(source, false,
                      fmt::format("{} has changed since the project was saved{}, so the numbers would differ.",
                                  source.path.string(), source.isVersion1 ? ", or was misread then" : ""));
}

/// The distinct sources of some tasks, loaded and built under one schema.
class LoadedSources {
public:
    LoadedSources(std::vector<TaskSpec>& specs, const std::optional<Schema>& prior, const Progress& progress)
    {
        forEachSource(specs, [&](const Source& source) {
            if (findIndex(source) == m_requested.size())
                m_requested.push_back(source);
        });
        m_loaded = m_requested;
        for (Source& source : m_loaded) {
            if (const ReadOptions reading = applyReadDefaults(source.reading, prior); reading != source.reading)
                source = {source.path, reading};
        }
        std::vector<InputPtr> inputs(m_loaded.size());
        parallelFor(std::ssize(inputs), [&](Index index) {
            inputs[index] = loadSource(m_loaded[index], progress.silent());
            progress.advance(1 / static_cast<double>(inputs.size()));
        });
        if (std::ranges::any_of(m_loaded, &Source::isVersion1))
            migrate(inputs, progress.silent());
        m_datasets = importDatasets(inputs, prior, progress.silent());
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            Source& source = m_loaded[index];
            if (!source.input || source.hash.empty()) {
                const std::string hash = hashSource(*inputs[index], *m_datasets[index]);
                if (!source.hash.empty() && source.hash != hash)
                    rejectChangedSource(source);
                source.hash = hash;
            }
            source.input = inputs[index];
            source.datasetHash = computeHash(m_datasets[index]->hash, describeRoles(m_datasets[index]->schema));
        }
    }

    [[nodiscard]] LoadedTask makeTask(const std::string& name, const Source& source) const
    {
        return {{name, m_loaded[findIndex(source)]}, m_datasets[findIndex(source)]};
    }

private:
    [[nodiscard]] static std::string describeRoles(const Schema& schema)
    {
        std::string text;
        for (const ColumnSchema& column : schema.columns)
            text.append(toString(column.role)).append(column.sharesUnit ? "," : ";");
        return text;
    }

    [[nodiscard]] std::size_t findIndex(const Source& source) const
    {
        return std::ranges::find_if(
                   m_requested,
                   [&](const Source& other) { return other.isReadLike(source) && other.input == source.input; }) -
               m_requested.begin();
    }

    void migrate(std::vector<InputPtr>& inputs, const Progress& progress)
    {
        Indices indices = firstIndices(std::ssize(inputs));
        std::erase_if(indices, [&](auto index) { return !m_loaded[index].isVersion1; });
        std::vector<InputPtr> migrated = pick(inputs, indices);
        migrateVersion1Roles(migrated, progress);
        for (std::size_t k = 0; k < indices.size(); ++k) {
            Source& source = m_loaded[indices[k]];
            const InputPtr& input = inputs[indices[k]] = migrated[k];
            if (!source.hash.empty() && source.hash != computeVersion1Hash(input, progress))
                rejectChangedSource(source);
            // Loading takes a labels file out of the input's options.
            const std::string labels = source.reading.labels;
            source.reading = input->options;
            source.reading.labels = labels.empty() ? source.reading.labels : labels;
            source.hash.clear();
            source.isVersion1 = false;
        }
    }

    std::vector<Source> m_requested;
    std::vector<Source> m_loaded;
    std::vector<DatasetPtr> m_datasets;
};

/// Null if it is unreadable. The run then does not use it, and reports that.
DatasetPtr tryReadTestSplit(const Dataset& dataset, const Progress& progress)
try {
    return dataset.testSplit(progress);
} catch (const InputError&) {
    return nullptr;
}

/// "ROWS:VALUES", the digests of the sampled row numbers and of those rows. Empty if the source's hash covers every
/// row. With `hashesDenseForm`, sparse rows are hashed as projects did before they were held sparse.
std::string hashUsedRows(const TaskSpec& spec, const Dataset& dataset, const Options& options, Index rowsPerClass,
                         const Progress& progress, bool hashesDenseForm = false)
{
    // A merged task holds all rows of its parts.
    if (!spec.parts.empty())
        return fmt::format("{}:{}", computeHash(dataset.fileRowCount(), dataset.width()).hex(),
                           dataset.featureHash.hex());
    std::vector<Hash> rowHashes;
    std::vector<Hash> valueHashes;
    const auto add = [&](const Dataset& split) {
        const Indices rows = sampleRows(split, options.sampling, rowsPerClass);
        rowHashes.push_back(computeHash(split.fileRows(rows)));
        const Features features = split.fetch(rows, progress).features;
        const bool isDensified = hashesDenseForm && !isTooLargeToDensify(features);
        valueHashes.push_back(computeHash(split.hash, isDensified ? toDense(features).hash() : features.hash()));
    };
    if (dataset.deferred && !dataset.deferred->isFullyHashed)
        add(dataset);
    if (dataset.testSplit &&
        std::ranges::any_of(options.methods, [](Method method) { return getMethodInfo(method).isExperiment(); })) {
        if (const DatasetPtr test = tryReadTestSplit(dataset, progress))
            add(*test);
    }
    return rowHashes.empty() ? "" : fmt::format("{}:{}", computeHash(rowHashes).hex(), computeHash(valueHashes).hex());
}

std::vector<LoadedTask> assemble(const std::vector<TaskSpec>& specs, const LoadedSources& sources,
                                 const Progress& progress)
{
    std::vector<LoadedTask> tasks;
    for (const TaskSpec& spec : specs) {
        progress.throwIfCancelled();
        LoadedTask task = withSteps(spec.parts.empty() ? sources.makeTask(spec.name, spec.source)
                                                       : mergedTask(spec.name, assemble(spec.parts, sources, progress),
                                                                    spec.keepsClassesApart, progress),
                                    spec.steps);
        task.spec.orientation = spec.orientation;
        task.spec.rowsHash = spec.division ? "" : spec.rowsHash;
        if (spec.division)
            std::ranges::move(divided(task, *spec.division), std::back_inserter(tasks));
        else
            tasks.push_back(std::move(task));
    }
    return tasks;
}

} // namespace

std::vector<TaskPair> pairsNamed(const Result& result, const NamePairs& names)
{
    const auto indexOf = [&](const std::string& name) {
        const auto found = std::ranges::find(result.tasks, name, &TaskInfo::name);
        if (found == result.tasks.end())
            throw InputError("An exact pair names \"{}\", which is not among the tasks. Use a name such as \"{}\".",
                             name, result.tasks.front().name);
        return found - result.tasks.begin();
    };
    std::vector<TaskPair> pairs;
    pairs.reserve(names.size());
    for (const auto& [a, b] : names)
        pairs.emplace_back(indexOf(a), indexOf(b));
    return pairs;
}

NamePairs namesOfPairs(const Result& result, const std::vector<TaskPair>& pairs)
{
    NamePairs names;
    for (const auto& [a, b] : pairs)
        names.emplace_back(result.tasks[a].name, result.tasks[b].name);
    return names;
}

void forEachSource(std::vector<TaskSpec>& tasks, const std::function<void(Source&)>& visit)
{
    for (TaskSpec& task : tasks) {
        if (task.parts.empty())
            visit(task.source);
        forEachSource(task.parts, visit);
    }
}

std::vector<LoadedTask> loadTasks(std::vector<TaskSpec> specs, const Progress& progress,
                                  const std::optional<Schema>& prior)
{
    std::vector<LoadedTask> tasks = assemble(specs, LoadedSources(specs, prior, progress), progress);
    std::set<std::string> names;
    for (const LoadedTask& task : tasks) {
        if (!names.insert(task.spec.name).second)
            throw InputError("Two tasks are named \"{}\". Give each a name of its own.", task.spec.name);
    }
    return tasks;
}

std::vector<LoadedTask> loadProject(Project& project, const Progress& progress)
{
    bool isVersion1 = false;
    forEachSource(project.tasks, [&](const Source& source) { isVersion1 |= source.isVersion1; });
    std::vector<LoadedTask> tasks = loadTasks(project.tasks, progress);
    std::vector<NamedDataset> datasets(tasks.size());
    std::ranges::transform(tasks, datasets.begin(), &LoadedTask::named);

    // In version 1, large image files reached an encoder at the size at which the datasets present them.
    Options& options = project.options;
    if (isVersion1 && options.encoder.isNamed() && options.space.imageSize == 0 &&
        std::ranges::any_of(
            datasets, [](const NamedDataset& named) { return named.dataset->imageOrigin.fileShape.has_value(); })) {
        const ImageShape shape = chooseSpace(datasets, options.space).image.value();
        options.space.imageSize = std::min(std::max(shape.height, shape.width), options.encoder.getImageSize());
    }

    const Index rowsPerClass = matchedRowsPerClass(datasets, options.sampling);
    for (LoadedTask& task : tasks) {
        const std::string stored = std::exchange(task.spec.rowsHash, {});
        const std::string current =
            stored.empty() ? "" : hashUsedRows(task.spec, *task.dataset, options, rowsPerClass, progress.silent());
        // If the file's options were edited, it samples other rows, of which nothing was recorded.
        if (stored == current || !stored.starts_with(current.substr(0, current.find(':'))) || current.empty())
            continue;
        if (task.dataset->features->sparse() &&
            stored == hashUsedRows(task.spec, *task.dataset, options, rowsPerClass, progress.silent(), true))
            continue;
        const TaskSpec* part = &task.spec;
        while (!part->parts.empty())
            part = &part->parts.front();
        if (part != &task.spec)
            throw SourceError(
                part->source, false,
                fmt::format("A source of {} has changed since the project was saved, so the numbers would differ.",
                            task.spec.name));
        rejectChangedSource(part->source);
    }
    return tasks;
}

std::vector<LoadedTask> loadBeside(const std::vector<TaskSpec>& specs, const std::vector<LoadedTask>& existing,
                                   const Progress& progress)
{
    std::vector<TaskSpec> all;
    for (const LoadedTask& task : existing) {
        if (task.dataset->schema.isTable)
            all.push_back(task.spec);
    }
    all.append_range(specs);
    return assemble(specs, LoadedSources(all, {}, progress), progress);
}

std::vector<LoadedTask> reinferTasks(std::vector<LoadedTask> tasks, const Progress& progress,
                                     const std::optional<Schema>& prior)
{
    std::vector<TaskSpec> specs(tasks.size());
    std::ranges::transform(tasks, specs.begin(), &LoadedTask::spec);
    const LoadedSources sources(specs, prior, progress);
    for (LoadedTask& task : tasks) {
        std::vector spec{task.spec};
        bool hasChanged = false;
        forEachSource(spec, [&](const Source& source) {
            hasChanged |= source.datasetHash != sources.makeTask({}, source).spec.source.datasetHash;
        });
        if (hasChanged)
            task = assemble(spec, sources, progress).front();
    }
    return tasks;
}

void recordUsedRows(Project& project, const std::vector<NamedDataset>& datasets, const Progress& progress)
{
    const Index rowsPerClass = matchedRowsPerClass(datasets, project.options.sampling);
    for (std::size_t index = 0; index < datasets.size(); ++index)
        project.tasks[index].rowsHash =
            hashUsedRows(project.tasks[index], *datasets[index].dataset, project.options, rowsPerClass, progress);
}

void acceptChanges(Project& project, const std::optional<fs::path>& path)
{
    for (TaskSpec& task : project.tasks) {
        std::vector spec{task};
        forEachSource(spec, [&](Source& source) {
            if (source.path == path.value_or(source.path)) {
                source.hash.clear();
                spec.front().rowsHash.clear();
            }
        });
        task = spec.front();
    }
}

LoadedTask withSteps(LoadedTask task, const std::vector<TaskStep>& steps)
{
    task.dataset = afterSteps(task.dataset, foldSteps(steps));
    task.spec.steps.append_range(steps);
    task.spec.steps = foldSteps(task.spec.steps);
    return task;
}

std::vector<LoadedTask> divided(const LoadedTask& task, const Division& division)
{
    std::vector<LoadedTask> tasks;
    for (const auto& [ending, step] : getParts(*task.dataset, division))
        tasks.emplace_back(withSteps(task, {step})).spec.name += "-" + ending;
    return tasks;
}

LoadedTask mergedTask(std::string name, const std::vector<LoadedTask>& parts, bool keepsClassesApart,
                      const Progress& progress)
{
    LoadedTask task{{std::move(name)}, {}, parts};
    task.spec.keepsClassesApart = keepsClassesApart;
    std::vector<NamedDataset> named;
    for (const LoadedTask& part : parts) {
        task.spec.parts.push_back(part.spec);
        named.push_back(part.named());
    }
    task.dataset = merged(named, keepsClassesApart, progress);
    return task;
}

LoadedTask taskOfSelection(const Result& result, const Selection& selection, const std::vector<LoadedTask>& tasks,
                           const Progress& progress)
{
    std::map<Index, Selection> byTask;
    for (const Item& item : selection)
        byTask[item.task].push_back(item);
    std::vector<LoadedTask> parts;
    for (const auto& [index, items] : byTask) {
        const TaskInfo& info = result.tasks[index];
        const auto task = std::ranges::find(tasks, info.name, [](const LoadedTask& each) { return each.spec.name; });
        if (task == tasks.end() || result.inputs.datasets.empty() ||
            result.inputs.datasets[index].dataset->hash != task->dataset->hash)
            throw InputError("{} is not among the tasks as it was when this result was made. Run them again first.",
                             info.name);
        const bool hasSamples = !task->dataset->isLabelled() ||
                                std::ranges::any_of(items, [](const Item& item) { return item.row.has_value(); });
        TaskStep step{hasSamples ? TaskStep::Kind::Rows : TaskStep::Kind::Keep};
        for (const Item& item : items) {
            const auto [first, count] = getRows(result, item);
            if (hasSamples)
                step.fileRows.insert(step.fileRows.end(), info.sourceRows.begin() + first,
                                     info.sourceRows.begin() + first + count);
            else if (item.label)
                step.values.push_back(info.classNames[*item.label]);
        }
        std::ranges::sort(step.fileRows);
        parts.push_back(hasSamples || step.values.size() == items.size() ? withSteps(*task, {step}) : *task);
    }
    LoadedTask made = parts.size() == 1 ? parts.front() : mergedTask({}, parts, true, progress);
    made.spec.name = "selection";
    return made;
}

bool relink(Project& project, const fs::path& from, const fs::path& to)
{
    const auto plain = [](const fs::path& path) { return (fs::absolute(path) / "").lexically_normal().parent_path(); };
    bool isChanged = false;
    const auto move = [&](fs::path& path) {
        const fs::path within = plain(path).lexically_relative(plain(from));
        const bool isWithin = !within.empty() && *within.begin() != "..";
        if (isWithin || path.filename() == from)
            path = isWithin && within != "." ? to / within : to;
        return isWithin || path == to;
    };
    forEachSource(project.tasks, [&](Source& source) {
        if (!source.catalogue.empty() && source.catalogue == from) {
            source = {.path = to, .isVersion1 = source.isVersion1};
            isChanged = true;
        } else if (move(source.path)) {
            source.catalogue.clear();
            isChanged = true;
        }
        if (fs::path labels = source.reading.labels; labels.is_absolute() && move(labels))
            source.reading.labels = labels.string();
    });
    return isChanged;
}

std::vector<TaskSpec> exampleTasks()
{
    const fs::path directory = "/usr/share/datasets/fashion-mnist";
    if (!exists(directory))
        throw InputError("The example needs {}. Install the package dataset-fashion-mnist.", directory.string());
    TaskStep naming{TaskStep::Kind::Rename};
    for (const char* name :
         {"T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"})
        naming.names.emplace(std::to_string(naming.names.size()), name);
    const auto garments = [&](const char* name, const std::string& split, const std::vector<std::string>& classes) {
        TaskSpec spec{name,
                      {directory / (split + "-images-idx3-ubyte.gz")},
                      {naming, {.kind = TaskStep::Kind::First, .rows = 3000}}};
        if (!classes.empty())
            spec.steps.insert(spec.steps.begin() + 1, {TaskStep::Kind::Keep, {}, classes});
        return spec;
    };
    return {garments("train", "train", {}), garments("test", "t10k", {}),
            garments("tops", "train", {"T-shirt", "pullover", "coat", "shirt"}),
            garments("shoes", "train", {"sandal", "sneaker", "boot"}),
            garments("others", "train", {"trouser", "dress", "bag"})};
}

} // namespace taskscape
