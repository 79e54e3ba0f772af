#pragma once

#include "core/data/feature_space.h"

namespace taskscape {

// A value is missing if it is empty, not finite or unreadable. Both functions throw InputError, naming the first one's
// row and column, unless the space's policy allows it; otherwise they add to `diagnostics`.

/// Reports the missing values in the space's columns. If the policy drops their rows, it does so here, so that sampling
/// draws from complete rows.
[[nodiscard]] NamedDataset applyMissingPolicy(NamedDataset named, const FeatureSpace& space, Diagnostics& diagnostics);

/// The indices among the dataset's `rows`, as fetched into the space, that are to be dropped.
[[nodiscard]] Indices findRowsToDrop(const Dataset& dataset, const Indices& rows, const FetchedRows& fetched,
                                     const FeatureSpace& space, Diagnostics& diagnostics);

} // namespace taskscape
