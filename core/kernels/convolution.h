#pragma once

#include "core/kernels/product.h"

#include <array>
#include <vector>

namespace taskscape {

/// Images in NHWC layout.
struct ImageBatch {
    const float* values = nullptr;
    Index count = 0;
    Index height = 0;
    Index width = 0;
};

/// What is applied to a convolution's output while it is still in registers.
struct ConvolutionFinish {
    bool relu = false;
    /// 2 x 2 max pooling. An odd height or width is rounded up.
    bool pool = false;
};

/// A 3 x 3 convolution with stride 1 and zero padding, by Winograd's F(4 x 4, 3 x 3), which takes a quarter of the
/// multiplications (Lavin and Gray 2016). Its error is about 1e-5 of the largest output. With few input channels the
/// transforms would cost more than they save, so the sums are direct.
class Convolution {
public:
    /// The number of output channels must be a multiple of this.
    static constexpr Index channelStep = 16;

    /// `weights` has the shape outputCount x 3 x 3 x inputCount.
    Convolution(const float* weights, const float* biases, Index inputCount, Index outputCount);

    /// Runs on the calling thread. `output` has NHWC layout.
    void apply(const ImageBatch& images, ConvolutionFinish finish, float* output) const;

    struct Filters {
        Index inputCount = 0;
        std::vector<float> biases;
        /// For direct sums: 3 x 3 x inputCount x outputCount. Otherwise empty.
        std::vector<float> taps = {};
        /// For each position in a transformed tile.
        std::array<PackedRows<float>, 36> transformed = {};
    };

private:
    Filters m_filters;
};

/// The operands of a convolution's backward pass.
struct ConvolutionGradientInputs {
    ImageBatch images;
    Index inputCount = 0;
    /// Of the output before any `ConvolutionFinish`, in NHWC layout.
    const float* outputGradient = nullptr;
    Index outputCount = 0;
};

/// Writes the gradient of the weights of a `Convolution`, in their layout, on the calling thread.
void computeWeightGradient(const ConvolutionGradientInputs& inputs, float* weightGradient);

} // namespace taskscape
