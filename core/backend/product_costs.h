#pragma once

#include "core/backend/approximate_cost_matrix.h"

namespace taskscape {

/// How a backend multiplies the rows of features.
struct ProductArithmetic {
    /// If set, the products are of the stored bytes, and exact within a block. The target's have `byteBias` subtracted.
    bool isBytes = false;
    /// Whether the source's bytes have it subtracted too.
    bool isSourceBiased = false;
    /// The most features that are summed before a partial sum is added to the result.
    Index blockDepth = 0;
    /// The machine epsilon of the sums.
    double epsilon = 0;
};

/// cost(i, j) / scale.unit = factor * (left_i . right_j) + rowTerms[i] + columnTerms[j] + group cost / scale.unit.
/// Except for bytes, a row of `left` or `right` is (stored features - centre) * valueScale.
struct ProductCosts {
    CostScale scale;
    RowVector centre;
    double valueScale = 1;
    double factor = 1;
    Vector rowTerms;
    Vector columnTerms;
};

/// For a problem with dense features. Throws InputError if a cost would not be finite.
[[nodiscard]] ProductCosts computeProductCosts(const TransportProblem& problem, const ProductArithmetic& arithmetic);

/// Throws InputError unless `areFinite`.
void checkCostsAreFinite(bool areFinite);

/// The rows that `isErrorAboveCostGaps` takes.
[[nodiscard]] Indices selectProbeRows(Index rowCount);
/// Whether the error bound exceeds the differences between a typical row's nearest columns, as in distant clusters.
/// `costs` has the approximate costs of `rows`, without padding.
[[nodiscard]] bool isErrorAboveCostGaps(const CostScale& scale, const Indices& rows, View<const float> costs);

} // namespace taskscape
