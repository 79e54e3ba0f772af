#pragma once

#include "core/analysis/options.h"
#include "core/store/hdf5.h"

namespace taskscape {

// A library's frozen feature space. docs/files.md describes the layout.

void writeSpace(Hdf5File& file, const FeatureSpace& space);
/// Throws InputError if it is damaged.
[[nodiscard]] FeatureSpace readSpace(const Hdf5File& file, const Options& options);

} // namespace taskscape
