#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// The expected correlation between a matrix and one from other seeds with as many repeats.
struct Reliability {
    /// Cronbach's alpha, clamped to [0, 1]. It is `missing` with one repeat, with fewer than three cells, or if no
    /// value varies.
    double value = 1;
    /// Of the F-test that the cells do not differ.
    double p = 0;

    static constexpr double minValue = 0.5;

    /// Whether the differences between the cells are established well enough to rank anything by them.
    [[nodiscard]] bool isSufficient() const { return value >= minValue && p <= 0.05; }
};

/// `repeats` has a row for each cell and a column for each repeat. The cells were centred in `groupCount` groups.
[[nodiscard]] Reliability computeReliability(const Matrix& repeats, Index groupCount = 1);

/// Over the usable cells between different tasks. It is 1 for a method that does not train.
[[nodiscard]] Reliability computeReliability(const TaskMatrix& matrix);

/// The same for the differences between the sources of one target, with every target weighted equally.
[[nodiscard]] Reliability computeReliabilityWithinTargets(const TaskMatrix& matrix);

/// The largest correlation to expect between two matrices whose noise is independent.
[[nodiscard]] double computeCeiling(const Reliability& first, const Reliability& second);

/// "reliability 0.93", or "reliability unknown"
[[nodiscard]] std::string formatReliability(const Reliability& reliability);

/// " (ceiling 0.93)", to follow a correlation.
[[nodiscard]] std::string formatCeiling(double ceiling);

/// A sentence on why `subject` cannot be ranked by, with the remedy. Requires an insufficient reliability.
[[nodiscard]] std::string describeUnreliability(std::string_view subject, const Reliability& reliability);

} // namespace taskscape
