#pragma once

#include "core/analysis/analysis.h"
#include "core/base/diagnostic.h"
#include "core/measures/wte_embedder.h"

namespace taskscape {

/// Tasks embedded against a frozen reference and label space, so that one more costs one solve and moves no other.
struct Library {
    Options options;
    FeatureSpace space;
    WteEmbedding embedding;
    /// The worst fit to expect of a task like those that it was fitted to.
    PlacementFit worstFitted;
    /// Warnings about its files, such as a damaged task that was left out.
    Diagnostics diagnostics = {};

    [[nodiscard]] Index size() const { return std::ssize(embedding.tasks); }
    [[nodiscard]] const TaskInfo& info(Index task) const { return embedding.tasks[task].task->info(); }
    [[nodiscard]] std::optional<Index> find(std::string_view name) const;
    /// Of what every placement is relative to.
    [[nodiscard]] Hash frame() const;
};

[[nodiscard]] Library createLibrary(const std::vector<NamedDataset>& datasets, const Options& options,
                                    const ExecutionContext& context = {});

/// Chooses the landmarks and the reference anew from all of its tasks, and places them all again.
[[nodiscard]] Library refitted(const Library& library, const ExecutionContext& context = {});

/// Appends and places the datasets, and any task that lacks a placement. Returns each dataset's index.
/// One that is there already, by name and content, is not added twice; other content under a used name is refused.
/// `loadNearCopies` searches the library's tasks that are not in `library`.
std::vector<Index> placeInLibrary(Library& library, const std::vector<NamedDataset>& datasets,
                                  const ExecutionContext& context = {}, const NearCopyLoader& loadNearCopies = {});

/// Places a dataset that is not to be saved, under a name that no other task has. Returns its index.
Index embedQueryTask(Library& library, NamedDataset queryTask, const ExecutionContext& context = {});

/// Compares its tasks, all with all or with one target. WTE needs no solve. The last `queryTaskCount`
/// tasks are not members of the library.
[[nodiscard]] ResultPtr compareLibrary(const Library& library, const std::set<Method>& methods,
                                       std::optional<Index> target, const ExecutionContext& context = {},
                                       Index queryTaskCount = 0);

/// Whether the task lies much farther from the landmarks or the reference than any that they were fitted to.
[[nodiscard]] bool fitsPoorly(const Library& library, Index task);
/// Why a refit is due, if it is: when a tenth of the tasks fit poorly, besides the last `queryTaskCount`.
[[nodiscard]] std::optional<std::string> refitAdvice(const Library& library, Index queryTaskCount = 0);

} // namespace taskscape
