#pragma once

#include <cstddef>
#include <cstdint>

namespace taskscape {

using Index = std::ptrdiff_t;

/// A strided window on a matrix that something else owns.
template <typename T>
struct View {
    T* data = nullptr;
    Index rows = 0;
    Index columns = 0;
    Index rowStride = 0;
    Index columnStride = 1;

    [[nodiscard]] T* at(Index row, Index column) const { return data + row * rowStride + column * columnStride; }
    [[nodiscard]] View transposed() const { return {data, columns, rows, columnStride, rowStride}; }
    /// With its columns in reverse order.
    [[nodiscard]] View mirrored() const { return {at(0, columns - 1), rows, columns, rowStride, -columnStride}; }
    [[nodiscard]] View block(Index row, Index column, Index height, Index width) const
    {
        return {at(row, column), height, width, rowStride, columnStride};
    }
    // NOLINTNEXTLINE(google-explicit-constructor): adding const is as harmless as it is for a pointer.
    operator View<const T>() const { return {data, rows, columns, rowStride, columnStride}; }
};

[[nodiscard]] constexpr Index divideUp(Index value, Index divisor)
{
    return (value + divisor - 1) / divisor;
}

[[nodiscard]] constexpr Index roundUp(Index value, Index multiple)
{
    return divideUp(value, multiple) * multiple;
}

} // namespace taskscape
