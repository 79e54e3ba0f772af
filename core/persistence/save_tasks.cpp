#include "core/persistence/save_tasks.h"

#include "core/import/schema_inference.h"
#include "core/persistence/save_writers.h"
#include "core/store/atomic_file.h"
#include "core/store/staging_directory.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

/// Returns the parts of `tasks`.
std::vector<SavePart> checkSave(const std::vector<LoadedTask>& tasks, const fs::path& path, const Progress& progress)
{
    if (tasks.empty() || path.empty())
        throw InputError("A save needs {}.", tasks.empty() ? "at least one task" : "a path");
    const SaveFormat format = getSaveFormat(path);
    checkInputsAreSpared(tasks, path, progress);
    std::error_code ignored;
    if ((format == SaveFormat::Csv || format == SaveFormat::Tsv) && exists(getSchemaPath(path), ignored))
        checkInputsAreSpared(tasks, getSchemaPath(path), progress);
    if (format != SaveFormat::ImageDirectory)
        const AtomicFile trial(path);
    else if (exists(path, ignored) && !(is_directory(path, ignored) && is_empty(path, ignored)))
        throw InputError("Cannot save an image directory at {}: it {}. Choose a new name, or one that ends in .npz, "
                         ".csv, .tsv or .parquet.",
                         path.string(), is_directory(path, ignored) ? "is not empty" : "is a file");
    if (format == SaveFormat::Parquet)
        std::ignore = findParquetWriter();
    std::vector<SavePart> parts = getSaveParts(tasks);
    checkFeaturesFit(parts, format);
    return parts;
}

/// Whether inference alone gives the table at `path` the features, the label and the weights of `saved`.
bool isSchemaInferred(const fs::path& path, const SavedSchema& saved, const Progress& progress)
try {
    constexpr std::uintmax_t maxTestedBytes = 256 << 20;
    if (!saved.shape.empty() || file_size(path) > maxTestedBytes)
        return false;
    const InputPtr input = loadInput(path, {}, progress);
    const Schema schema = inferSchemas({input}, {}, progress).front();
    const auto isUsed = [](ColumnRole role) {
        return isFeatureRole(role) || role == ColumnRole::Label || role == ColumnRole::Weight;
    };
    if (schema.columns.size() != saved.columns.size() ||
        toString(schema.target.kind) != (saved.labelKind.empty() ? "none" : saved.labelKind))
        return false;
    return std::ranges::all_of(
        std::views::zip(saved.columns, schema.columns, input->table.columns), [&](const auto& columns) {
            const auto& [entry, inferred, column] = columns;
            if (!isUsed(entry.role))
                return !isUsed(inferred.role);
            // Reading asks what the class -1 means.
            const bool hasMinusOne = entry.role == ColumnRole::Label && schema.target.kind == LabelKind::Classes &&
                                     column.type != ColumnType::Vector &&
                                     std::ranges::contains(column.toLabels().names, "-1");
            return inferred.role == entry.role && entry.type.value_or(column.type) == column.type && !hasMinusOne;
        });
} catch (const InputError&) {
    return false;
}

/// The schema goes into a second file only if reading needs it. That of an earlier save is removed otherwise.
void saveDelimited(const SavePlan& plan, const StagingDirectory& staging, const fs::path& path, char separator,
                   const Progress& progress)
{
    const SavedSchema schema = writeDelimited(plan, staging.getStagedPath(), separator, progress);
    const fs::path schemaPath = getSchemaPath(path);
    std::optional<AtomicFile> schemaFile;
    if (!isSchemaInferred(staging.getStagedPath(), schema, progress.silent()))
        schemaFile.emplace(schemaPath, AtomicFile::Cleanup::Skip).write(formatSavedSchema(schema));
    progress.throwIfCancelled();
    staging.commit();
    if (std::error_code ignored; schemaFile)
        schemaFile->commit();
    else if (is_regular_file(schemaPath, ignored) && parseSavedSchema(Input::ofFile(schemaPath).whole({}).bytes))
        remove(schemaPath);
}

} // namespace

void checkSaveDestination(const std::vector<LoadedTask>& tasks, const fs::path& path)
{
    std::ignore = checkSave(tasks, path, {});
    const StagingDirectory trial(path);
}

Diagnostics saveTasks(const std::vector<LoadedTask>& tasks, const fs::path& path, const Progress& progress)
try {
    progress.setStage("Saving " + path.filename().string());
    std::vector<SavePart> parts = checkSave(tasks, path, progress);
    const SaveFormat format = getSaveFormat(path);
    const StagingDirectory staging(path);
    SavePlan plan = makeSavePlan(std::move(parts), format, progress.silent());
    if (format == SaveFormat::Csv || format == SaveFormat::Tsv) {
        saveDelimited(plan, staging, path, format == SaveFormat::Csv ? ',' : '\t', progress);
        return plan.warnings;
    }
    if (format == SaveFormat::Npz)
        writeNpz(plan, staging.getStagedPath(), progress);
    else if (format == SaveFormat::Parquet)
        writeParquet(plan, staging.getStagedPath(), progress);
    else
        writeImageDirectory(plan, staging.getStagedPath(), progress);
    progress.throwIfCancelled();
    staging.commit();
    return plan.warnings;
} catch (const std::system_error& error) {
    throwWriteError(path, error.code());
}

} // namespace taskscape
