#pragma once

#include <QStringList>

namespace taskscape {

struct Ticks {
    QList<double> values;
    /// All in one notation, and with the same number of decimals.
    QStringList labels;
};

/// Round values in [minimum, maximum]: at most `maxCount` if that leaves two, and otherwise the fewest from two up.
/// With `isInteger` they are integers, and may be fewer than two. There are none if the range is empty or not finite.
[[nodiscard]] Ticks computeTicks(double minimum, double maximum, int maxCount, bool isInteger = false);

} // namespace taskscape
