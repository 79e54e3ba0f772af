#pragma once

#include "core/kernels/convolution.h"

namespace taskscape {

/// Batch normalisation by the batch's own statistics, fused with the pooling and the ReLU that follow it. Each pointer
/// has a value for each channel. The channel count is a multiple of `Convolution::channelStep`.
struct BatchNorm {
    ImageBatch images;
    Index channelCount = 0;
    ConvolutionFinish finish;
    const float* scale = nullptr;
    const float* shift = nullptr;
    float* mean = nullptr;
    /// Biased.
    float* variance = nullptr;

    static constexpr float epsilon = 1e-5F;
};

/// Writes the mean, the variance and the NHWC `output`, on the calling thread.
void applyBatchNorm(const BatchNorm& layer, float* output);

struct BatchNormGradients {
    float* images = nullptr;
    float* scale = nullptr;
    float* shift = nullptr;
};

/// Requires the statistics that `applyBatchNorm` wrote. Of equal values in a pooling window, the first gets the
/// gradient.
void computeBatchNormGradients(const BatchNorm& layer, const float* outputGradient, BatchNormGradients gradients);

} // namespace taskscape
