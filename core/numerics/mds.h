#pragma once

#include "core/base/matrix.h"
#include "core/base/progress.h"

namespace taskscape {

struct Embedding {
    /// One point a row, on the principal axes in descending order, with fixed signs.
    Matrix points;
    /// All eigenvalues of the centred table, descending. Negative ones show that it is not Euclidean.
    Vector spectrum;
    /// The WTE paper's Eq. 1, for `points` as they stand.
    double stress = 0;
};

/// Torgerson's scaling of squared distances. It keeps at most `dimensions` positive eigenvalues; with 0, all but a
/// tail that holds a millionth of their sum, and at most 1e-4 of any point's squared distance from its nearest
/// neighbour.
[[nodiscard]] Embedding classicalMds(const Matrix& squared, Index dimensions = 0);

/// Minimises the stress by majorisation from the classical solution, until a step gains less than a millionth of it.
[[nodiscard]] Embedding smacof(const Matrix& squared, Index dimensions = 0, const Progress& progress = {});

[[nodiscard]] double computeStress(const Matrix& squared, const Matrix& points);

} // namespace taskscape
