#pragma once

#include "core/base/memory.h"

#include <span>

namespace taskscape {

/// Subtracted from the right operand's bytes, because the processor multiplies unsigned bytes by signed ones.
inline constexpr int byteBias = 128;

/// The rows of the left operand that a product takes at a time.
inline constexpr Index productTileRows = 6;

/// The right operand of many products, laid out once for the processor's registers.
/// A BLAS packs it again at every call, which dominates when the left operand comes a few rows at a time.
/// T is std::uint8_t, std::int16_t, float or double.
template <typename T>
class PackedRows {
public:
    PackedRows() = default;
    explicit PackedRows(View<const T> rows) { assign(rows); }

    /// With `columnOrder`, which is for real values only, packs those columns in that order.
    void assign(View<const T> rows, std::span<const std::int32_t> columnOrder = {});

    [[nodiscard]] Index rows() const { return m_rows; }
    [[nodiscard]] const std::byte* data() const { return m_panels.data(); }

private:
    Buffer<std::byte> m_panels;
    Index m_rows = 0;
};

struct ProductOptions {
    /// Add to `out` instead of replacing it.
    bool accumulate = false;
    /// Only out(i, j) with j >= i is needed, rounded outwards to whole cache lines; the rest may stay untouched.
    bool upperResult = false;
    /// Row i of `left` ends in i zeros, so those terms are skipped.
    bool taperedLeft = false;
};

/// out = left * right', on the calling thread. `out` needs a column stride of 1.
/// Each sum runs in the order of the columns, in blocks of `productBlockDepth`, whatever the shapes.
void multiply(View<const float> left, const PackedRows<float>& right, View<float> out, ProductOptions options = {});
void multiply(View<const double> left, const PackedRows<double>& right, View<double> out, ProductOptions options = {});

/// out = left * (right - byteBias)', exact within each block on every processor.
void multiply(View<const std::uint8_t> left, const PackedRows<std::uint8_t>& right, View<float> out,
              ProductOptions options = {});
void multiply(View<const std::uint8_t> left, const PackedRows<std::uint8_t>& right, View<double> out,
              ProductOptions options = {});

/// out = left * right', summed in 32 bits within each block. No sum overflows if every row's Euclidean norm is at most
/// `maxInt16RowNorm`.
void multiply(View<const std::int16_t> left, const PackedRows<std::int16_t>& right, View<float> out);
inline constexpr float maxInt16RowNorm = 46340;

/// What one entry of a product costs on this processor, in columns of floats with AVX-512.
[[nodiscard]] Index productSteps(Index columns, bool bytes);

/// Columns summed in registers before the sum is added to `out`, which bounds the rounding error of a long product.
template <typename T>
inline constexpr Index productBlockDepth = 4096 / sizeof(T);

} // namespace taskscape
