#pragma once

#include "core/base/progress.h"
#include "core/data/features.h"

namespace taskscape {

enum class PcaAccuracy {
    High,
    /// Beyond four times as many features as components, one step of subspace iteration. Rows of bytes or floats are
    /// projected in float, unless their residuals are requested.
    Fast,
};

struct PrincipalComponents {
    RowVector centre;
    /// One a row, orthonormal, by descending variance.
    Matrix components;
    double explainedShare = 1;
    PcaAccuracy accuracy = PcaAccuracy::High;
};

/// Each row's squared distance from `centre`. For sparse rows, rounding can make it slightly negative.
[[nodiscard]] Vector computeCentredSquaredNorms(const Features& features, const RowVector& centre);

/// Of the rows of all parts together: at most `count`, and none without variance. Up to 1,024 features, or twice
/// `count`, they are exact; wider rows get eight steps of subspace iteration from a fixed start.
[[nodiscard]] PrincipalComponents principalComponents(const std::vector<const Features*>& parts, Index count,
                                                      const Progress& progress = {},
                                                      PcaAccuracy accuracy = PcaAccuracy::High);

/// The rows' coordinates on the components. `residuals`, if given, gets each row's squared distance from their span.
[[nodiscard]] Matrix projectRows(const Features& features, const PrincipalComponents& axes,
                                 Vector* residuals = nullptr);

} // namespace taskscape
