#pragma once

#include "core/analysis/options.h"
#include "core/analysis/task_set.h"
#include "core/store/stage_cache.h"

namespace taskscape {

/// Samples each dataset, brings it into the common space, labels it if need be, and sorts its rows by class.
/// With `frozen`, that is the space. Only an encoder advances `progress`, or uses the cache.
/// Throws InputError if a dataset does not suit the others or the methods.
[[nodiscard]] TaskSet buildTasks(std::vector<NamedDataset> datasets, const Options& options,
                                 const std::optional<FeatureSpace>& frozen = {}, const Progress& progress = {},
                                 const StageCache* cache = nullptr);

/// The memory of the tasks' rows alone. A run that cannot have this much is refused before it starts.
[[nodiscard]] double estimateTaskBytes(const std::vector<NamedDataset>& datasets, const FeatureSpace& space,
                                       const Options& options);

} // namespace taskscape
