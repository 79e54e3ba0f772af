#pragma once

#include "core/transport/auction.h"

#include <optional>

namespace taskscape {

/// Prices for the auction to start from, and an epsilon to match their error. They come from an auction on a
/// fifth of the rows and columns, recursively, so most rows of the full problem need only one or two scans.
[[nodiscard]] Prices<float> computeInitialPrices(const ApproximateCostMatrix& costs, const Marginals& marginals,
                                                 const Progress& progress);

/// The same from a dual for each column, in the units of the exact costs. It scans every row of `lists`, which must be
/// empty. If the duals are too far from optimal to save time, it clears `lists` and returns nothing.
[[nodiscard]] std::optional<Prices<float>> convertDualsToPrices(const Vector& columnDuals, CandidateLists<float>& lists,
                                                                const Progress& progress);

} // namespace taskscape
