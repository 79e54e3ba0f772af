#pragma once

#include "core/data/dataset.h"

#include <map>

namespace taskscape {

/// One step from a file's dataset towards a task.
struct TaskStep {
    enum class Kind {
        /// Keeps the classes in `values`.
        Keep,
        /// Keeps the rows whose `attribute` is one of `values`.
        Where,
        /// Takes `attribute` as the classes.
        LabelBy,
        /// Classes that get the same name become one.
        Rename,
        /// Keeps the first `rows`.
        First,
        /// Keeps the rows with these numbers in the file.
        Rows,
        /// Drops the rows whose numbers in the file are in `fileRows`.
        Remove,
        /// Gives the rows whose numbers in the file are in `fileRows` the class `values[0]`, which may be new.
        Relabel,
    };
    Kind kind = Kind::Keep;
    std::string attribute = {};
    std::vector<std::string> values = {};
    std::map<std::string, std::string> names = {};
    Index rows = 0;
    Indices fileRows = {};

    bool operator==(const TaskStep&) const = default;
    /// Row edits leave the test split as it is, and skip the rows that earlier steps dropped.
    [[nodiscard]] bool isRowEdit() const { return kind == Kind::Remove || kind == Kind::Relabel; }
};

/// Shares the features, and keeps the file's row numbers. A value may be a range such as "0-4".
/// Throws InputError if a step names what the dataset lacks.
[[nodiscard]] DatasetPtr afterSteps(DatasetPtr dataset, const std::vector<TaskStep>& steps);

/// Replaces each run of row edits with one Relabel step per class and one Remove step, whose `fileRows` are sorted.
/// The result gives the same dataset, with the same hash.
[[nodiscard]] std::vector<TaskStep> foldSteps(const std::vector<TaskStep>& steps);

/// A way to make several tasks of one.
struct Division {
    enum class Kind {
        /// `tasks` of `classes` each, as in Split-CIFAR100. Either may be 0, for as many as there is room for.
        Classes,
        /// One for each value of `attribute`.
        By,
        /// One for each label of a multi-label set.
        EachAttribute,
    };
    Kind kind = Kind::Classes;
    Index tasks = 0;
    Index classes = 0;
    /// Without one, the classes are taken in order.
    std::optional<std::uint64_t> seed = {};
    std::string attribute = {};
};

/// For each part, what its name ends with and the step that makes it. Throws InputError if it cannot be done.
[[nodiscard]] std::vector<std::pair<std::string, TaskStep>> getParts(const Dataset& dataset, const Division& division);

/// All the rows of the tasks, in one space. Classes of the same name become one, unless they are kept apart.
[[nodiscard]] DatasetPtr merged(const std::vector<NamedDataset>& tasks, bool keepsClassesApart,
                                const Progress& progress = {});

} // namespace taskscape
