#pragma once

#include "core/base/view.h"

#include <span>

namespace taskscape {

inline constexpr Index bitPlaneWordMultiple = 4;
inline constexpr std::size_t maxBitPlaneRowCount = 15;

/// Counts the set bits of some rows of `bits`, position by position. Read as bytes, `sums` has eight planes of a row's
/// size, and byte k of plane s gains the number of rows in whose byte k bit s is set. It must stay below 256.
/// The width of `bits` is a multiple of `bitPlaneWordMultiple`, and there are at most `maxBitPlaneRowCount` rows.
void addBitPlanes(View<const std::uint64_t> bits, std::span<const std::int32_t> rows, std::uint64_t* sums);

} // namespace taskscape
