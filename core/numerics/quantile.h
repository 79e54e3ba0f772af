#pragma once

#include <algorithm>
#include <vector>

namespace taskscape {

/// The value that has `fraction` of the values, of which there is at least one, below it.
template <typename Range>
[[nodiscard]] auto quantile(const Range& range, double fraction)
{
    std::vector values(range.begin(), range.end());
    const auto rank =
        std::min(static_cast<std::size_t>(fraction * static_cast<double>(values.size())), values.size() - 1);
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[rank];
}

} // namespace taskscape
