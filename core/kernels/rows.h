#pragma once

#include "core/base/view.h"

namespace taskscape {

// T is std::uint8_t, float or double. Sums run in one order on every processor, so they agree to the last bit.

/// The sum of squared differences, exact for bytes and in double otherwise.
template <typename T>
[[nodiscard]] double squaredDistance(const T* left, const T* right, Index count);

template <typename T>
[[nodiscard]] double dotProduct(const T* values, const double* weights, Index count);

/// sums[k] += weight * values[k]
template <typename T>
void addScaled(const T* values, double weight, double* sums, Index count);

/// sums[r] = the sum of weights[k] * values[k] to the power of r + 1, for each r below `orders`.
void powerSums(const float* values, const double* weights, Index count, double* sums, Index orders);

struct ValueRange {
    double least = 0;
    double most = 0;
    /// If so, the other two mean nothing.
    bool hasNan = false;
};

/// Of at least one value.
template <typename T>
[[nodiscard]] ValueRange getRange(const T* values, Index count);

/// out[k] = (values[k] - centre[k]) * scale, narrowed only after the subtraction. Out is float or double.
template <typename T, typename Out>
void centreRow(const T* values, const double* centre, double scale, Out* out, Index count);

/// out = values'. Both need a column stride of 1.
void transposeBytes(View<const std::uint8_t> values, View<std::uint8_t> out);

} // namespace taskscape
