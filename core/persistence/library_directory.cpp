#include "core/persistence/library_directory.h"

#include "core/base/errors.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/persistence/library_files.h"
#include "core/persistence/saved_parts.h"
#include "core/persistence/saved_space.h"
#include "core/store/atomic_file.h"
#include "core/store/file_lock.h"

#include <expected>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

void writeFeatures(Hdf5File& file, const std::string& group, const Features& features)
{
    if (const SparseMatrix* matrix = features.sparse()) {
        file.write(group + "/sparse/indptr", matrix->starts);
        file.write(group + "/sparse/indices", matrix->indices);
        file.write(group + "/sparse/data", matrix->values);
        file.write(group + "/sparse/value_bytes", static_cast<Index>(matrix->valueBytes));
    } else {
        visitDense([&](const auto& matrix) { file.write(group + "/features", matrix); }, features.stored);
    }
    file.write(group + "/scale", features.scale);
    file.write(group + "/offset", features.offset);
}

FeatureStorage readStorage(const Hdf5File& file, const std::string& group, Index rows, Index width)
{
    if (!file.find(group + "/sparse/indptr"))
        return file.features(group + "/features").stored;
    const double valueBytes = file.number(group + "/sparse/value_bytes");
    SparseMatrix matrix{rows, width, file.list<Index>(group + "/sparse/indptr"),
                        file.list<std::int32_t>(group + "/sparse/indices"), file.list<double>(group + "/sparse/data")};
    if (!isConsistent(matrix) || (valueBytes != 1 && valueBytes != sizeof(float) && valueBytes != sizeof(double)))
        file.failAsDamaged(group + "/sparse");
    matrix.valueBytes = static_cast<std::size_t>(valueBytes);
    canonicalise(matrix);
    return matrix;
}

FeaturesPtr readFeatures(const Hdf5File& file, const std::string& group, Index rows, Index width)
{
    Features features{readStorage(file, group, rows, width), file.number(group + "/scale"),
                      file.number(group + "/offset")};
    if (features.rows() != rows || features.width() != width)
        file.failAsDamaged(group + "/features");
    return share(std::move(features));
}

void writeTask(Hdf5File& file, const std::string& group, const Task& task)
{
    writeTaskInfo(file, group, task.info());
    writeFeatures(file, group, *task.features());
    file.write(group + "/weights", task.weights());
    file.write(group + "/checksum", task.hash().hex());
}

TaskPtr readTask(const Hdf5File& file, const std::string& group, Index width)
{
    TaskInfo info = readTaskInfo(file, group);
    FeaturesPtr features = readFeatures(file, group, info.rows(), width);
    auto task =
        std::make_shared<const Task>(std::move(info), std::move(features), file.list<double>(group + "/weights"));
    if (task->hash().hex() != file.text(group + "/checksum"))
        file.failAsDamaged(group + "/features");
    return task;
}

void writeAxes(Hdf5File& file, const std::string& group, const PrincipalComponents& axes)
{
    file.write(group + "/centre", Matrix(axes.centre));
    file.write(group + "/components", axes.components);
}

PrincipalComponents readAxes(const Hdf5File& file, const std::string& group, std::optional<Index> width = {})
{
    PrincipalComponents axes{readShaped(file, group + "/centre", 1, width), file.matrix(group + "/components")};
    axes.accuracy = PcaAccuracy::Fast;
    if (axes.components.cols() != axes.centre.size() || axes.components.rows() > maxGaussianAxisCount)
        file.failAsDamaged(group);
    return axes;
}

std::string frameBytes(const Library& library)
{
    Hdf5File file = Hdf5File::inMemory();
    writeStamp(file, "library");
    writeOptions(file, library.options);
    writeSpace(file, library.space);
    if (const auto& landmarks = library.embedding.landmarks) {
        writeTask(file, "landmarks", *landmarks->landmarks);
        file.write("landmarks/squared", landmarks->squared);
        file.write("landmarks/points", landmarks->points);
    }
    if (const auto& gaussians = library.embedding.gaussians) {
        file.write("gaussians/tail_dimension", gaussians->tailDimension);
        file.write("gaussians/bandwidth", gaussians->bandwidth);
    }
    const Reference& reference = library.embedding.reference;
    if (reference.space) {
        writeAxes(file, "plan_space/features", reference.space->featureAxes);
        writeAxes(file, "plan_space/joint", reference.space->jointAxes);
    }
    writeFeatures(file, "reference", *reference.features);
    file.write("reference/labels", reference.labels);
    file.write("reference/label_vectors", reference.labelVectors);
    file.write("worst_fitted", std::vector{library.worstFitted.outsideShare, library.worstFitted.cost, 0.0});
    file.write("frame", library.frame().hex());
    return file.image();
}

std::string taskBytes(const EmbeddedTask& placed, const PlacementFit& fit, const Hash& frame)
{
    Hdf5File file = Hdf5File::inMemory();
    writeStamp(file, "library task");
    writeTask(file, "task", *placed.task);
    file.write("frame", frame.hex());
    file.write("label_vectors", placed.labelVectors);
    file.write("fit", std::vector{fit.outsideShare, fit.cost, fit.averagedVariance});
    const auto column = [&]<typename T>(T PlanEntry::* member) {
        std::vector<T> values(placed.plan.size());
        std::ranges::transform(placed.plan, values.begin(), member);
        return values;
    };
    file.write("plan/reference_points", column(&PlanEntry::source));
    file.write("plan/rows", column(&PlanEntry::target));
    file.write("plan/masses", column(&PlanEntry::mass));
    return file.image();
}

PlacementFit readFit(const Hdf5File& file, const std::string& path)
{
    const Matrix values = readShaped(file, path, 3, 1);
    return {values(0, 0), values(1, 0), values(2, 0)};
}

struct SavedTask {
    /// Without label vectors or a plan if it was saved against another frame.
    EmbeddedTask embedded;
    PlacementFit fit = {};
};

SavedTask readSavedTask(const Hdf5File& file, const Library& library, const Hash& frame)
{
    SavedTask saved{{readTask(file, "task", library.space.finalWidth()), {}}};
    if (file.text("frame") != frame.hex())
        return saved;
    const Reference& reference = library.embedding.reference;
    EmbeddedTask& embedded = saved.embedded;
    embedded.labelVectors = readShaped(file, "label_vectors", embedded.task->classCount(), reference.getLabelWidth());
    saved.fit = readFit(file, "fit");
    const Indices sources = readIndices(file, "plan/reference_points", reference.size());
    const Indices targets = readIndices(file, "plan/rows", embedded.task->rows());
    const Matrix masses = readShaped(file, "plan/masses", std::ssize(sources), 1);
    if (targets.size() != sources.size() || !std::ranges::is_sorted(sources) || !(std::abs(masses.sum() - 1) < 1e-9))
        file.failAsDamaged("plan");
    for (Index entry = 0; entry < masses.rows(); ++entry)
        embedded.plan.push_back({sources[entry], targets[entry], masses(entry, 0)});
    return saved;
}

bool hasLaterFormatVersion(const fs::path& path)
try {
    return readIndex(*Hdf5File::open(path), "taskscape/format_version") > formatVersion;
} catch (const InputError&) {
    return false;
}

/// The task, or why it cannot be read. Throws InputError if a later release wrote it, since that is not damage.
std::expected<SavedTask, std::string> tryReadTask(const fs::path& path, const Library& library, const Hash& frame)
try {
    return readSavedTask(*openStamped(path, "library task"), library, frame);
} catch (const InputError& error) {
    if (hasLaterFormatVersion(path))
        throw;
    return std::unexpected(error.getMessage());
}

/// The saved tasks that one of the detectors matches. Damaged tasks are skipped, since `read` reports them.
std::vector<EmbeddedTask> loadNearCopies(const fs::path& directory, const Library& library,
                                         const std::vector<NearCopyDetector>& detectors, const Progress& progress)
{
    const Hash frame = library.frame();
    std::vector<EmbeddedTask> matches;
    for (const LibraryTaskFiles& files : LibraryTaskFiles::listAll(directory)) {
        progress.throwIfCancelled();
        try {
            const auto file = openStamped(files.getDataPath(), "library task");
            if (file->text("frame") != frame.hex())
                continue;
            const Matrix labelVectors = file->matrix("label_vectors");
            if (labelVectors.rows() == 0 || labelVectors.cols() != library.embedding.reference.getLabelWidth() ||
                std::ranges::none_of(detectors, [&](const auto& each) { return each.matchesLabels(labelVectors); }))
                continue;
            EmbeddedTask saved = readSavedTask(*file, library, frame).embedded;
            if (std::ranges::any_of(detectors, [&](const auto& each) { return each.matchTask(saved).has_value(); }))
                matches.push_back(std::move(saved));
        } catch (const InputError&) {
            continue;
        }
    }
    return matches;
}

void appendTask(Library& library, SavedTask saved)
{
    library.embedding.tasks.push_back(std::move(saved.embedded));
    library.embedding.fits.push_back(saved.fit);
}

void saveTasks(const fs::path& directory, const Library& library)
{
    LibraryTaskFiles::prepareDirectories(directory);
    const Hash frame = library.frame();
    for (Index task = 0; task < library.size(); ++task) {
        const std::string& name = library.info(task).name;
        LibraryTaskFiles::fromName(directory, name)
            .save(name, taskBytes(library.embedding.tasks[task], library.embedding.fits[task], frame));
    }
}

/// Throws InputError if another process has saved other content under one of the names in `library`.
void requireUnclaimedNames(const fs::path& directory, const Library& library)
{
    const Hash frame = library.frame();
    for (const EmbeddedTask& embedded : library.embedding.tasks) {
        const TaskInfo& info = embedded.task->info();
        const fs::path path = LibraryTaskFiles::fromName(directory, info.name).getDataPath();
        if (!exists(path))
            continue;
        const auto saved = tryReadTask(path, library, frame);
        if (saved && saved->embedded.task->hash() != embedded.task->hash())
            throw InputError("The library already has another task named \"{}\", which another process has just added. "
                             "Give {} a different name.",
                             info.name, info.source);
    }
}

/// The lock file and the temporary files of saves do not count.
void requireEmptyDirectory(const fs::path& directory)
{
    const auto isContent = [](const fs::directory_entry& entry) {
        return !entry.path().filename().string().starts_with(".taskscape");
    };
    if (std::error_code ignored;
        exists(directory, ignored) &&
        (!is_directory(directory) || std::ranges::any_of(fs::directory_iterator(directory), isContent)))
        throw InputError("{} already exists and is not an empty folder. Choose a new name, or add to that library.",
                         directory.string());
}

void onFirstRank(const ExecutionContext& context, const std::function<void()>& write)
{
    failTogether(context.cluster, [&] {
        if (!context.cluster || context.cluster->rank() == 0)
            write();
    });
}

} // namespace

bool LibraryDirectory::exists() const
{
    std::error_code ignored;
    return fs::exists(framePath(), ignored);
}

Library LibraryDirectory::readFrame() const
{
    if (!exists())
        throw InputError("{} is not a library: it has no library.h5. Check the name, or create the library first.",
                         m_directory.string());
    const auto opened = openStamped(framePath(), "library");
    const Hdf5File& file = *opened;
    Library library{readOptions(file), {}, {}, readFit(file, "worst_fitted")};
    // Alignment changes no saved plan, so a library from before that option can use it for the tasks that come later.
    if (!file.has("settings/near-copies") && library.options.reference == ReferenceKind::Drawn)
        library.options.nearCopies = NearCopyPolicy::Aligned;
    // A library is used on other machines than the one that fitted it.
    if (!library.options.encoder.isNamed())
        library.options.learning.device = Options().learning.device;
    library.space = readSpace(file, library.options);
    Reference& reference = library.embedding.reference;
    if (file.has("plan_space/joint/centre"))
        reference.space = std::make_shared<const PlanSpace>(
            readAxes(file, "plan_space/features", library.space.finalWidth()), readAxes(file, "plan_space/joint"));
    if (reference.space && file.has("gaussians/bandwidth")) {
        library.embedding.gaussians = {file.number("gaussians/tail_dimension"), file.number("gaussians/bandwidth")};
    } else {
        const TaskPtr landmarks = readTask(file, "landmarks", library.space.finalWidth());
        library.embedding.landmarks = {
            landmarks, readShaped(file, "landmarks/squared", landmarks->classCount(), landmarks->classCount()),
            readShaped(file, "landmarks/points", landmarks->classCount())};
    }
    reference.labelVectors = file.matrix("reference/label_vectors");
    reference.labels = readIndices(file, "reference/labels", reference.labelVectors.rows());
    reference.features =
        readFeatures(file, "reference", std::ssize(reference.labels),
                     reference.space ? reference.space->jointAxes.components.rows() : library.space.finalWidth());
    if (library.frame().hex() != file.text("frame"))
        file.failAsDamaged("reference");
    return library;
}

Library LibraryDirectory::create(const std::vector<NamedDataset>& datasets, const Options& options,
                                 const ExecutionContext& context) const
{
    requireEmptyDirectory(m_directory);
    checkDirectoryIsWritable(m_directory);
    Library library = createLibrary(datasets, options, context);
    onFirstRank(context, [&] {
        createDirectories(m_directory);
        const DirectoryLock lock(m_directory, context.progress);
        requireEmptyDirectory(m_directory);
        saveAtomically(framePath(), frameBytes(library));
        saveTasks(m_directory, library);
    });
    return library;
}

Library LibraryDirectory::add(const std::vector<NamedDataset>& datasets, const ExecutionContext& context) const
{
    Library library = readFrame();
    checkDirectoryIsWritable(m_directory / "tasks");
    const Hash frame = library.frame();
    for (const NamedDataset& named : datasets) {
        const fs::path path = LibraryTaskFiles::fromName(m_directory, named.name).getDataPath();
        if (!fs::exists(path))
            continue;
        // A file that this user may not read is not damaged.
        std::ignore = Input::ofFile(path);
        if (auto saved = tryReadTask(path, library, frame))
            appendTask(library, std::move(*saved));
        else
            library.diagnostics.push_back(
                makeWarning("library-task-replaced", fmt::format("The damaged task \"{}\" was replaced.", named.name)));
    }
    // The solves run without the lock, so that several processes can add at once.
    placeInLibrary(library, datasets, context, [&](const std::vector<NearCopyDetector>& detectors) {
        return loadNearCopies(m_directory, library, detectors, context.progress);
    });
    onFirstRank(context, [&] {
        const DirectoryLock lock(m_directory, context.progress);
        requireUnclaimedNames(m_directory, library);
        saveTasks(m_directory, library);
    });
    return library;
}

void LibraryDirectory::remove(const std::vector<std::string>& names, const ExecutionContext& context) const
{
    onFirstRank(context, [&] {
        std::vector<LibraryTaskFiles> tasks;
        tasks.reserve(names.size());
        for (const std::string& name : names)
            tasks.push_back(LibraryTaskFiles::findExisting(m_directory, name));
        checkDirectoryIsWritable(m_directory / "tasks");
        const DirectoryLock lock(m_directory, context.progress);
        std::ranges::for_each(tasks, &LibraryTaskFiles::remove);
    });
}

Library LibraryDirectory::refit(const ExecutionContext& context) const
{
    // Locked from the read on, or the save would restore a task that was removed or replaced meanwhile.
    std::optional<DirectoryLock> lock;
    onFirstRank(context, [&] {
        if (exists())
            lock.emplace(m_directory, context.progress);
    });
    ExecutionContext quiet = context;
    quiet.progress = context.progress.silent();
    const Library previous = read(quiet);
    Library library = refitted(previous, context);
    library.diagnostics.append_range(previous.diagnostics);
    onFirstRank(context, [&] {
        saveAtomically(framePath(), frameBytes(library));
        saveTasks(m_directory, library);
    });
    return library;
}

Library LibraryDirectory::read(const ExecutionContext& context) const
{
    Library library = readFrame();
    const Hash frame = library.frame();
    std::vector<SavedTask> tasks;
    for (const LibraryTaskFiles& files : LibraryTaskFiles::listAll(m_directory)) {
        context.progress.throwIfCancelled();
        if (auto saved = tryReadTask(files.getDataPath(), library, frame))
            tasks.push_back(std::move(*saved));
        else if (fs::exists(files.getDataPath()))
            library.diagnostics.push_back(
                makeWarning("library-task-damaged",
                            fmt::format("The task \"{}\" is left out until it is added again or removed. {}",
                                        files.recoverName(), saved.error())));
    }
    std::ranges::sort(tasks, naturalLess, [](const SavedTask& saved) { return saved.embedded.task->info().name; });
    for (SavedTask& saved : tasks)
        appendTask(library, std::move(saved));
    ExecutionContext quiet = context;
    quiet.progress = context.progress.silent();
    placeInLibrary(library, {}, quiet);
    return library;
}

ResultPtr LibraryDirectory::compare(const std::set<Method>& methods, const std::optional<LibraryTarget>& target,
                                    const ExecutionContext& context) const
{
    const Stopwatch clock;
    Library library = read(context);
    std::error_code ignored;
    std::optional<Index> targetIndex;
    if (target && !target->nameOrPath.empty() && !fs::is_regular_file(target->nameOrPath, ignored))
        targetIndex = library.find(target->nameOrPath);
    const bool isQuery = target && !targetIndex;
    const double embeddingFraction = isQuery ? 0.3 : 0;
    if (isQuery)
        targetIndex = embedQueryTask(library, target->load(library.space.schema), context.part(embeddingFraction));
    ExecutionContext afterLoading = context.part(1 - embeddingFraction);
    afterLoading.loadSeconds = clock.seconds();
    return compareLibrary(library, methods, targetIndex, afterLoading, isQuery ? 1 : 0);
}

} // namespace taskscape
