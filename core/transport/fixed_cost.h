#pragma once

#include <cstdint>

namespace taskscape {

/// A cost in fixed point. With 128 bits the simplex never rounds, even when costs differ by 10^16.
__extension__ using FixedCost = __int128;

/// Leaves 30 bits for sums of costs along the tree's paths.
inline constexpr double fixedPerUnit = 0x1p96;

[[nodiscard]] inline FixedCost toFixed(double units)
{
    // In two halves, since the compiler's own conversion is a slow library call.
    const auto high = static_cast<std::int64_t>(units * (fixedPerUnit / 0x1p62));
    return (FixedCost{high} << 62) +
           static_cast<std::int64_t>(units * fixedPerUnit - static_cast<double>(high) * 0x1p62);
}

[[nodiscard]] inline double toUnits(FixedCost cost)
{
    return static_cast<double>(cost) / fixedPerUnit;
}

} // namespace taskscape
