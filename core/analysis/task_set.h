#pragma once

#include "core/data/feature_space.h"
#include "core/data/task.h"

namespace taskscape {

/// The sampled rows of a run's tasks, and the datasets that they were drawn from.
struct TaskSet {
    Tasks tasks;
    /// Nothing if each task is in a space of its own, which few methods allow.
    std::optional<FeatureSpace> space;
    Diagnostics diagnostics = {};
    std::vector<NamedDataset> datasets = {};
    /// Whether the run is without labels, because an input has none. The cost then has no label term.
    bool isUnlabelled = false;
};

} // namespace taskscape
