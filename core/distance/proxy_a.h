#pragma once

#include "core/base/progress.h"
#include "core/data/task.h"

namespace taskscape {

/// Ben-David et al.'s proxy A-distance, 2 (1 - 2 error) and at least 0, where the error is that of a logistic
/// regression telling the tasks apart: trained on four fifths of each, with both weighing the same.
/// Throws InputError if a task has a single row.
[[nodiscard]] double proxyADistance(const TaskPtr& a, const TaskPtr& b, std::uint64_t seed,
                                    const Progress& progress = {});

} // namespace taskscape
