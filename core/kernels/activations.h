#pragma once

#include "core/base/view.h"

namespace taskscape {

// The steps of a transformer between its matrix products. Every view needs a column stride of 1.

/// out = (in - mean) / sqrt(variance + epsilon) * weight + bias, for each row. `out` may be `in`.
void normaliseLayer(View<const float> in, const float* weight, const float* bias, float epsilon, View<float> out);

/// Replaces each row by its softmax. The row stride must be at least the column count rounded up to 16.
void applySoftmax(View<float> scores);

enum class Activation {
    None,
    /// x Φ(x), with an absolute error of Φ below 1e-7.
    Gelu,
};

struct AffineOutput {
    const float* bias = nullptr;
    /// Null, or both one factor for each row and one for each column.
    const float* rowScales = nullptr;
    const float* columnScales = nullptr;
    Activation activation = Activation::None;
    /// Whether the result is added to `out` instead of replacing it.
    bool accumulate = false;
};

/// out (+)= activation(products * scales + bias). `out` may be `products`.
void finishAffine(View<const float> products, const AffineOutput& options, View<float> out);

/// Scales each row to the largest Euclidean norm, up to `maxNorm` after rounding, that 16 bits hold, so that
/// values(i, j) ≈ out(i, j) * scales[i].
void quantiseRows(View<const float> values, float maxNorm, View<std::int16_t> out, float* scales);

} // namespace taskscape
