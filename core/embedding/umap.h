#pragma once

#include "core/base/progress.h"
#include "core/data/features.h"

namespace taskscape {

struct UmapOptions {
    /// The size of each row's neighbourhood, including the row itself, as in umap-learn. At least 2.
    Index neighbourCount = 15;
    std::uint64_t seed = 0;
};

/// UMAP (McInnes, Healy and Melville 2018) of finite rows into two columns, with Euclidean distances and a minimum
/// distance of 0.1. The thread count does not change the result. Throws Cancelled.
[[nodiscard]] MatrixOf<float> computeUmap(const Features& features, const UmapOptions& options = {},
                                          const Progress& progress = {});

} // namespace taskscape
