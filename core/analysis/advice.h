#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// Warnings for a finished result that is biased by unequal task sizes or small classes, or unstable from heavy tails.
[[nodiscard]] Diagnostics diagnoseSampleSizes(const Result& result, const Progress& progress = {});

} // namespace taskscape
