#pragma once

#include "core/base/errors.h"
#include "core/figure/figure_spec.h"
#include "core/import/input_table.h"
#include "core/persistence/task_steps.h"

#include <filesystem>

namespace taskscape {

/// A file or a folder, and how to read it.
struct Source {
    std::filesystem::path path;
    ReadOptions reading = {};
    /// Of its content when the project was saved; empty if that is not known.
    std::string hash = {};
    /// If it is one of the catalogue's datasets, which each machine keeps in a place of its own.
    std::string catalogue = {};
    /// Whether its options and hash are those of a project of format version 1. Loading migrates them.
    bool isVersion1 = false;
    /// Its content once it is loaded, so that roles can be inferred again without reading it again.
    InputPtr input = {};
    /// Of the dataset that was last built from it.
    Hash datasetHash = {};

    [[nodiscard]] bool isReadLike(const Source& other) const { return path == other.path && reading == other.reading; }
};

/// How a task is made: from a source, or else by merging others.
struct TaskSpec {
    std::string name;
    Source source = {};
    std::vector<TaskStep> steps = {};
    Orientation orientation = {};
    /// Makes it several tasks when it is loaded.
    std::optional<Division> division = {};
    std::vector<TaskSpec> parts = {};
    bool keepsClassesApart = false;
    /// Of the rows that were used when the project was saved, where a source's hash covers only some rows.
    std::string rowsHash = {};
};

using NamePairs = std::vector<std::pair<std::string, std::string>>;

/// Throws InputError if the result has no task of one of these names.
[[nodiscard]] std::vector<TaskPair> pairsNamed(const Result& result, const NamePairs& names);
[[nodiscard]] NamePairs namesOfPairs(const Result& result, const std::vector<TaskPair>& pairs);

/// Everything that a result and its figures are made from.
struct Project {
    std::string about = {};
    std::vector<TaskSpec> tasks = {};
    /// A task's name, if the others are compared with it alone.
    std::string target = {};
    Options options = {};
    /// The pairs whose estimate is replaced by the exact value.
    NamePairs exact = {};
    /// None stands for all the usual ones.
    std::vector<FigureSpec> figures = {};
};

void forEachSource(std::vector<TaskSpec>& tasks, const std::function<void(Source&)>& visit);

/// A source is not where, or not what, it was when the project was saved.
class SourceError : public InputError {
public:
    SourceError(Source which, bool isMissing, const std::string& message)
        : InputError("{}", message), source(std::move(which)), missing(isMissing)
    {
    }
    Source source;
    bool missing;
};

/// A task, and how to make it again: with no division left, and its sources' hashes.
struct LoadedTask {
    TaskSpec spec;
    DatasetPtr dataset;
    /// The tasks of `spec.parts`. The file rows of a merge are their rows, one task after another.
    std::vector<LoadedTask> parts = {};

    [[nodiscard]] NamedDataset named() const { return {spec.name, dataset, spec.orientation}; }
};

/// Reads each source once, and infers one schema for them all; under `prior`, if there is one.
/// Throws SourceError, or any reader's InputError.
[[nodiscard]] std::vector<LoadedTask> loadTasks(std::vector<TaskSpec> specs, const Progress& progress = {},
                                                const std::optional<Schema>& prior = {});
/// The same, and checks each task's `rowsHash`. Completes the migration of the options of a version 1 project.
[[nodiscard]] std::vector<LoadedTask> loadProject(Project& project, const Progress& progress = {});
/// Loads tasks of whole sources, with the `existing` tasks as further evidence of their columns' roles.
[[nodiscard]] std::vector<LoadedTask>
loadBeside(const std::vector<TaskSpec>& specs, const std::vector<LoadedTask>& existing, const Progress& progress = {});
/// Infers the schema again for these tasks together, and rebuilds those whose datasets change.
[[nodiscard]] std::vector<LoadedTask> reinferTasks(std::vector<LoadedTask> tasks, const Progress& progress = {},
                                                   const std::optional<Schema>& prior = {});
/// Forgets the hashes of the source at `path`, or of every source, so that it is used as it now is.
void acceptChanges(Project& project, const std::optional<std::filesystem::path>& path = {});
/// Sets the `rowsHash` of the project's tasks, which `datasets` are, for the rows that its options sample.
void recordUsedRows(Project& project, const std::vector<NamedDataset>& datasets, const Progress& progress = {});

[[nodiscard]] LoadedTask withSteps(LoadedTask task, const std::vector<TaskStep>& steps);
[[nodiscard]] std::vector<LoadedTask> divided(const LoadedTask& task, const Division& division);
[[nodiscard]] LoadedTask mergedTask(std::string name, const std::vector<LoadedTask>& parts, bool keepsClassesApart,
                                    const Progress& progress = {});

/// Whole classes with all of their rows, or else just the selected samples; from several tasks, merged.
/// Throws InputError unless the result's tasks are among `tasks`.
[[nodiscard]] LoadedTask taskOfSelection(const Result& result, const Selection& selection,
                                         const std::vector<LoadedTask>& tasks, const Progress& progress = {});

/// Points every use of the source at `from` to `to`. With a folder for each, does so for everything in it.
/// Returns whether any was changed.
bool relink(Project& project, const std::filesystem::path& from, const std::filesystem::path& to);

/// Five tasks cut from Fashion-MNIST (Xiao, Rasul and Vollgraf 2017), which Debian's dataset-fashion-mnist installs.
/// Throws InputError if it is not there.
[[nodiscard]] std::vector<TaskSpec> exampleTasks();

} // namespace taskscape
