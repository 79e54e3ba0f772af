#pragma once

#include "core/base/hash.h"
#include "core/base/matrix.h"
#include "core/data/sparse_matrix.h"

#include <memory>
#include <variant>

namespace taskscape {

using FeatureStorage = std::variant<MatrixOf<std::uint8_t>, MatrixOf<float>, Matrix, SparseMatrix>;

/// One row a sample, in the narrowest type that holds it. A feature's value is stored * scale + offset,
/// so that pixels stay bytes, and their products exact, whatever range they are given. Sparse rows have no offset.
struct Features {
    FeatureStorage stored;
    double scale = 1;
    double offset = 0;

    [[nodiscard]] Index rows() const;
    [[nodiscard]] Index width() const;
    [[nodiscard]] const MatrixOf<std::uint8_t>* bytes() const { return std::get_if<0>(&stored); }
    [[nodiscard]] const SparseMatrix* sparse() const { return std::get_if<SparseMatrix>(&stored); }

    /// Whether stored values can be compared with the other's directly.
    [[nodiscard]] bool storedLike(const Features& other) const;
    [[nodiscard]] Features selectRows(const Indices& rows) const;

    /// A column of -1 gives zeros.
    [[nodiscard]] Features selectColumns(const Indices& columns) const;
    /// The stored values of one column.
    [[nodiscard]] Vector column(Index column) const;
    [[nodiscard]] double getStoredValue(Index row, Index column) const;
    /// The element size of the dense form, and the mean memory of a row as it is stored.
    [[nodiscard]] std::size_t valueBytes() const;
    [[nodiscard]] double getRowBytes() const;

    /// The values themselves, in double. For sparse rows, throws InputError if they do not fit in memory.
    [[nodiscard]] Matrix values(Index firstRow, Index count) const;
    [[nodiscard]] Matrix values() const { return values(0, rows()); }
    /// sums += weight * the row's values
    void addRow(Index row, double weight, double* sums) const;
    /// out = (the row's values - centre) * factor, for each row of `out` from `firstRow` on. Out is float or double.
    template <typename Out>
    void centreRows(Index firstRow, const RowVector& centre, double factor, View<Out> out) const;

    /// Of the stored values alone.
    [[nodiscard]] Hash rowHash(Index row) const;
    [[nodiscard]] Hash hash() const;
};

using FeaturesPtr = std::shared_ptr<const Features>;

[[nodiscard]] inline FeaturesPtr share(Features features)
{
    return std::make_shared<const Features>(std::move(features));
}

/// In the type of `matrix.valueBytes`. Throws InputError if it does not fit in memory.
[[nodiscard]] FeatureStorage toDenseStorage(const SparseMatrix& matrix);

/// Calls `visitor` with the dense matrix. Sparse rows are converted first, at every call: in place, or to a temporary
/// if `stored` is const. Code that must scale with the nonzeros tests `Features::sparse` beforehand.
template <typename Visitor, typename Storage>
auto visitDense(const Visitor& visitor, Storage& stored)
{
    FeatureStorage temporary;
    Storage* dense = &stored;
    if (const auto* sparse = std::get_if<SparseMatrix>(&stored)) {
        temporary = toDenseStorage(*sparse);
        if constexpr (std::is_const_v<Storage>)
            dense = &temporary;
        else
            stored = std::move(temporary);
    }
    if (auto* bytes = std::get_if<MatrixOf<std::uint8_t>>(dense))
        return visitor(*bytes);
    if (auto* floats = std::get_if<MatrixOf<float>>(dense))
        return visitor(*floats);
    return visitor(std::get<Matrix>(*dense));
}

/// Between two rows' stored values, from their differences. `left` must be `storedLike` `right`.
[[nodiscard]] double computeStoredSquaredDistance(const Features& left, Index leftRow, const Features& right,
                                                  Index rightRow);

/// No rows, in the narrowest type that holds these columns exactly.
[[nodiscard]] Features narrowestFor(const Features& features, const Indices& columns);
/// In the narrowest type that holds every value exactly. The rows must be adjacent.
[[nodiscard]] Features narrowed(const Eigen::Ref<const Matrix>& values);

/// The rows of all parts, one after another: in the widest of their types, or in double if their scales differ.
/// If a part is sparse, so is the result, unless the other parts make it too dense.
[[nodiscard]] Features stackRows(const std::vector<Features>& parts);

} // namespace taskscape
