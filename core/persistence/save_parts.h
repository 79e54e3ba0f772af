#pragma once

#include "core/persistence/project.h"

namespace taskscape {

/// The rows that a saved task has from one source. A merge has several parts.
struct SavePart {
    /// The source's dataset with only those rows, and with the schema and the labels of the saved task. The orientation
    /// includes that of every merge above it, and the transpose of a source that is stored transposed.
    NamedDataset task;
    /// Null for a dataset that was not read from an input.
    InputPtr input;
    /// Whether steps or a merge have changed labels from those of the source's label columns.
    bool hasEditedLabels = false;
};

/// The parts of all `tasks`, in the order of their rows. None is empty.
[[nodiscard]] std::vector<SavePart> getSaveParts(const std::vector<LoadedTask>& tasks);

} // namespace taskscape
