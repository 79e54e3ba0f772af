#pragma once

#include "core/base/progress.h"
#include "core/data/features.h"

namespace taskscape {

/// The best of four runs of Lloyd's iteration from seeded greedy k-means++ starts, each until no row changes its
/// cluster. Returns each row's cluster. Clusters are numbered in order of first appearance, and none is empty, so there
/// are fewer than asked if there are fewer distinct rows.
[[nodiscard]] Indices kMeans(const Features& features, Index clusters, std::uint64_t seed,
                             const Progress& progress = {});

} // namespace taskscape
