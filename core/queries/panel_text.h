#pragma once

#include "core/figure/selection.h"

namespace taskscape {

/// `shortNumber`, with a plus sign if `value` is positive.
[[nodiscard]] std::string formatSigned(double value, int digits = 4);

/// ": top 12 of 40" for the title of a truncated list; empty if all `totalCount` entries are shown.
[[nodiscard]] std::string formatTruncation(Index maxCount, Index totalCount);

/// Names tasks and classes where space is short: without the prefix that all tasks' names share.
class CompactNames {
public:
    /// `result` must outlive it.
    explicit CompactNames(const Result& result);

    /// "3", "3/apple"
    [[nodiscard]] std::string formatItem(const Item& item) const;
    /// "task 3", "task 3/apple": with a noun if only a number remains of the task's name.
    [[nodiscard]] std::string formatTitle(const Item& item) const;
    /// "3 × 7", or "3 → 7" if it is directed.
    [[nodiscard]] std::string formatPair(const Item& first, const Item& second, bool isDirected = false) const;

private:
    const Result& m_result;
    std::size_t m_prefixLength = 0;
};

} // namespace taskscape
