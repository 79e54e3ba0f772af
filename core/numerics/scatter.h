#pragma once

#include "core/base/progress.h"
#include "core/data/features.h"

#include <functional>

namespace taskscape {

// A scatter matrix is the sum of (x - centre)(x - centre)' over rows x. Only its upper triangle is written.

/// `factor` times the covariance of consecutive byte rows, from integer sums that have no rounding error.
/// Runs on the calling thread. Returns the rows' mean.
RowVector writeByteCovariance(const Features& features, Index firstRow, Index rowCount, double factor,
                              View<double> upper);

/// The scatter matrix of `rowCount` rows, on the calling thread. `writeRows(first, out)` supplies them, centred.
void writeScatter(Index rowCount, const std::function<void(Index, View<double>)>& writeRows, View<double> upper,
                  bool accumulate = false);

/// Of the rows of all parts, in parallel. The entries below the diagonal are unspecified.
[[nodiscard]] Matrix computeScatter(const std::vector<const Features*>& parts, const RowVector& centre,
                                    const Progress& progress);

} // namespace taskscape
