#pragma once

#include "core/base/view.h"

#include <algorithm>

namespace taskscape {

/// The value at index `rank` in sorted order. It partitions without branches, since they would be unpredictable.
/// Overwrites `values`.
template <typename Real>
[[nodiscard]] Real selectByRank(Real* values, Index count, Index rank)
{
    while (count > 1) {
        const Real pivot = std::max(std::min(values[0], values[count - 1]),
                                    std::min(std::max(values[0], values[count - 1]), values[count / 2]));
        Index below = 0;
        Index equal = 0;
        for (Index k = 0; k < count; ++k) {
            below += values[k] < pivot;
            equal += values[k] == pivot;
        }
        if (rank >= below && rank < below + equal)
            return pivot;
        const Real sign = rank < below ? 1 : -1;
        rank -= rank < below ? 0 : below + equal;
        Index keptCount = 0;
        for (Index k = 0; k < count; ++k) {
            values[keptCount] = values[k];
            keptCount += sign * values[k] < sign * pivot;
        }
        count = keptCount;
    }
    return values[0];
}

} // namespace taskscape
