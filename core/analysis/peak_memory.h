#pragma once

#include "core/analysis/options.h"

namespace taskscape {

/// An upper estimate of the peak resident memory of a process that reads `datasets` and compares them with the calling
/// thread's `threadCount()`. `taskBytes` is the size of the sampled rows in `space`. It excludes figures and queries.
[[nodiscard]] double estimatePeakBytes(const std::vector<NamedDataset>& datasets, const FeatureSpace& space,
                                       const Options& options, double taskBytes);

} // namespace taskscape
