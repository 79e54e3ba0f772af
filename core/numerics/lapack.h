#pragma once

#include "core/base/matrix.h"

#include <optional>

namespace taskscape {

// Each runs on the calling thread alone, so that the thread count changes no number.

/// Pivoted Cholesky in place: with `order`, A(order, order) = U'U. Reads the upper triangle, leaves U in its first
/// rows, and returns their number, which is the numerical rank. It stops at a pivot of at most `tolerance`, which by
/// default is the rounding error of the largest.
Index pivotedCholesky(View<double> upper, Indices& order, std::optional<double> tolerance = {});

/// Replaces the upper triangle of a nonsingular upper triangular matrix by that of its inverse.
void invertUpperTriangle(View<double> upper);

struct Eigensystem {
    /// Descending.
    Vector values;
    /// One a row.
    Matrix vectors;
};
[[nodiscard]] Eigensystem symmetricEigensystem(Matrix symmetric);
/// At least the `pairCount` largest, or all if there are fewer. Like `symmetricEigensystem`, it reads the upper
/// triangle.
[[nodiscard]] Eigensystem computeLargestEigenpairs(Matrix symmetric, Index pairCount);

[[nodiscard]] double sumOfSingularValues(Matrix matrix);

/// F with F'F = matrix' matrix, from a QR decomposition with column pivoting. The columns keep their order, the rows
/// decrease in norm, and zero rows are omitted.
[[nodiscard]] Matrix computeQrFactor(const Matrix& matrix);

/// U V' of the SVD U S V' of `matrix`, which has no more rows than columns. It uses a preconditioned Jacobi SVD, which
/// stays accurate however the rows and columns are scaled.
[[nodiscard]] Matrix computePolarFactor(Matrix matrix);

/// The rotation I - V' T V that makes `panel` lower triangular from the right. `panel` becomes V; returns T.
template <typename T>
[[nodiscard]] MatrixOf<T> householderBlock(MatrixOf<T>& panel);

} // namespace taskscape
