#pragma once

#include "core/base/progress.h"
#include "core/data/task.h"

namespace taskscape {

struct SlicedOptions {
    Index projections = 10000;
    /// How many moments of a class stand for its label. With 0 this is the sliced Wasserstein distance.
    Index moments = 5;
};

/// Sliced OTDD squared (Nguyen, Nguyen, Pham and Ho) for each pair, with the same draws for all tasks.
/// The features are centred and scaled jointly, since high moments would overflow; the result is in their units.
[[nodiscard]] std::vector<double> squaredSlicedOtdd(const Tasks& tasks, const std::vector<TaskPair>& pairs,
                                                    const SlicedOptions& options, std::uint64_t seed,
                                                    const Progress& progress = {});

} // namespace taskscape
