#pragma once

#include "core/analysis/library.h"

#include <filesystem>

namespace taskscape {

/// The task that a library's tasks are ranked for.
struct LibraryTarget {
    /// If no file has this path, it may name one of the library's tasks, which is then the target.
    std::string nameOrPath;
    /// Otherwise, reads the target under the library's schema. It is not added to the library.
    std::function<NamedDataset(const Schema&)> load;
};

/// A library on disk: one file for what is frozen, and one for each task, so that adding a task rewrites no other.
/// Every file is saved atomically, under a lock on the directory. Each call throws InputError if library.h5 is missing
/// or damaged. A damaged task is left out, with a warning in `Library::diagnostics`.
class LibraryDirectory {
public:
    explicit LibraryDirectory(std::filesystem::path directory) : m_directory(std::move(directory)) {}

    [[nodiscard]] bool exists() const;

    /// Refuses a directory that holds anything.
    Library create(const std::vector<NamedDataset>& datasets, const Options& options,
                   const ExecutionContext& context = {}) const;
    /// Places and saves the datasets, and returns a library of these alone. Of the other tasks, it reads only the label
    /// vectors, and the rows of those that a dataset may be a near-copy of. A damaged task of the same name is
    /// replaced.
    Library add(const std::vector<NamedDataset>& datasets, const ExecutionContext& context = {}) const;
    /// Removes none unless all are there. A task's file name can stand for its name.
    void remove(const std::vector<std::string>& names, const ExecutionContext& context = {}) const;
    Library refit(const ExecutionContext& context = {}) const;

    /// In the natural order of the names. A task that an interrupted refit left behind is placed again.
    [[nodiscard]] Library read(const ExecutionContext& context = {}) const;
    /// Reads the library and compares its tasks: with `target`, or all with all.
    [[nodiscard]] ResultPtr compare(const std::set<Method>& methods, const std::optional<LibraryTarget>& target,
                                    const ExecutionContext& context = {}) const;
    /// The schema under which the inputs that are added or ranked must be read.
    [[nodiscard]] Schema readSchema() const { return readFrame().space.schema; }

private:
    [[nodiscard]] std::filesystem::path framePath() const { return m_directory / "library.h5"; }
    [[nodiscard]] Library readFrame() const;

    std::filesystem::path m_directory;
};

} // namespace taskscape
