#pragma once

#include "core/base/memory.h"
#include "core/base/view.h"

#include <Eigen/Core>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

namespace taskscape {

/// Row-major, so that one sample is one contiguous row.
template <typename T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix = MatrixOf<double>;
using Vector = Eigen::VectorXd;
using RowVector = Eigen::RowVectorXd;
using Indices = std::vector<std::int32_t>;

/// Marks a cell that has no value, so that it can never be read as a distance of 0.
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// An uninitialised matrix that is cheap to touch for the first time.
template <typename T>
[[nodiscard]] MatrixOf<T> largeMatrix(Index rows, Index columns)
{
    MatrixOf<T> matrix(rows, columns);
    preferHugePages(matrix.data(), sizeof(T) * matrix.size());
    return matrix;
}

/// The kernels' view of a matrix, a block or a transpose.
template <typename Dense>
[[nodiscard]] auto makeView(Dense&& dense)
{
    return View<std::remove_pointer_t<decltype(dense.data())>>{dense.data(), dense.rows(), dense.cols(),
                                                               dense.rowStride(), dense.colStride()};
}

[[nodiscard]] inline Indices indicesFrom(Index first, Index count)
{
    Indices indices(count);
    std::ranges::iota(indices, first);
    return indices;
}

[[nodiscard]] inline Indices firstIndices(Index count)
{
    return indicesFrom(0, count);
}

/// At most `count` indices below `size`, evenly spread, so that rows sorted by class are stratified.
[[nodiscard]] inline Indices spreadIndices(Index size, Index count)
{
    Indices indices(std::min(size, count));
    for (Index k = 0; k < std::ssize(indices); ++k)
        indices[k] = static_cast<std::int32_t>((2 * k + 1) * size / (2 * std::ssize(indices)));
    return indices;
}

/// Renames the codes 0, 1, 2... in the order in which they first appear.
[[nodiscard]] inline Indices numberedByFirstAppearance(Indices codes)
{
    Indices numbers(codes.empty() ? 0 : std::ranges::max(codes) + 1, -1);
    std::int32_t next = 0;
    for (auto& code : codes) {
        if (numbers[code] < 0)
            numbers[code] = next++;
        code = numbers[code];
    }
    return codes;
}

/// The indices below `size` that are not among `others`, which are ascending.
[[nodiscard]] inline Indices indicesBesides(Index size, const Indices& others)
{
    Indices indices = firstIndices(size);
    std::erase_if(indices, [&](auto index) { return std::binary_search(others.begin(), others.end(), index); });
    return indices;
}

template <typename T>
[[nodiscard]] std::vector<T> pick(const std::vector<T>& values, const Indices& indices)
{
    std::vector<T> picked;
    picked.reserve(indices.size());
    for (const auto index : indices)
        picked.push_back(values[index]);
    return picked;
}

} // namespace taskscape
