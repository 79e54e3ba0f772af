#pragma once

#include "core/data/features.h"

namespace taskscape {

/// Whether `starts`, `indices` and `values` agree with each other and the shape. Indices may be in any order.
[[nodiscard]] bool isConsistent(const SparseMatrix& matrix);
/// Sorts each row's entries, sums those of one column, and removes zeros. `matrix` must be consistent.
void canonicalise(SparseMatrix& matrix);

/// Whether rows are wide and empty enough for sparse storage to save both memory and time.
[[nodiscard]] bool prefersSparseStorage(const SparseMatrix& matrix);
/// `matrix` itself if it `prefersSparseStorage`, and otherwise its dense form.
[[nodiscard]] FeatureStorage chooseStorage(SparseMatrix matrix);
/// The values of `features`, with its scale and offset applied.
[[nodiscard]] SparseMatrix toSparse(const Features& features);
/// `features`, converted if it is sparse. Throws InputError if that does not fit in memory.
[[nodiscard]] Features toDense(Features features);
/// Whether `features` is sparse, and has too many cells (2^31) even for a pass over its dense form.
[[nodiscard]] bool isTooLargeToDensify(const Features& features);
/// The index in `FeatureStorage` of the dense form.
[[nodiscard]] std::size_t getDenseTypeIndex(const Features& features);
/// Throws InputError if `bytes`, which dense arrays made from `matrix` need, do not fit in memory.
void requireDenseMemory(const SparseMatrix& matrix, double bytes);

[[nodiscard]] SparseMatrix computeTranspose(const SparseMatrix& matrix);
void appendRow(SparseMatrix& matrix, SparseRow row);
[[nodiscard]] SparseMatrix selectSparseRows(const SparseMatrix& matrix, const Indices& rows);
/// A column of -1 gives zeros.
[[nodiscard]] SparseMatrix selectSparseColumns(const SparseMatrix& matrix, const Indices& columns);
/// The ascending columns in which any of the equally wide `matrices` has an entry, or else column 0.
[[nodiscard]] Indices findUsedColumns(const std::vector<const SparseMatrix*>& matrices);

/// The sum of squared differences, in the order of the columns.
[[nodiscard]] double computeSquaredDistance(SparseRow left, SparseRow right);

} // namespace taskscape
