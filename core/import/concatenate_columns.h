#pragma once

#include "core/data/features.h"

namespace taskscape {

/// The columns of all parts side by side, in the widest of their types. The parts have equal row counts and no scale.
/// Throws InputError, naming `source`, if the result does not fit in memory.
[[nodiscard]] Features concatenateColumns(const std::vector<FeaturesPtr>& parts, const std::string& source);

} // namespace taskscape
