#pragma once

#include "core/data/dataset.h"

namespace taskscape {

// The hash after these edits depends on the resulting rows and labels, not on the order or the grouping of the edits.
// Both skip the `fileRows` that the dataset has already dropped, and throw InputError for one that its file lacks.

/// Throws InputError if no row would remain.
[[nodiscard]] Dataset removeRows(Dataset dataset, const Indices& fileRows);

/// Throws InputError unless the dataset's labels are classes.
[[nodiscard]] Dataset relabelRows(Dataset dataset, const Indices& fileRows, const std::string& className);

} // namespace taskscape
