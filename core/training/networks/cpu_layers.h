#pragma once

#include "core/kernels/convolution.h"
#include "core/training/networks/session.h"

namespace taskscape {

// Layers on the project's own kernels, which run on one CPU thread. Images are N x C x H x W.

[[nodiscard]] Tensor toChannelsLast(const Tensor& x);

/// Whether these layers can produce images like `x` with this many channels.
[[nodiscard]] bool canUseCpuLayers(const Tensor& x, Index channelCount);

/// Has no gradient.
[[nodiscard]] Tensor applyConvolution(const Convolution& convolution, const Tensor& x, Index outputCount,
                                      ConvolutionFinish finish);

/// A differentiable 3 x 3 convolution with stride 1 and zero padding. If `x` requires a gradient, its channel count
/// must be a multiple of `Convolution::channelStep`.
[[nodiscard]] Tensor convolveWithGradient(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// Differentiable batch normalisation by the batch's statistics, followed by `finish`. `parameters` are the scale, the
/// shift, the running mean and the running variance; the last two are updated.
[[nodiscard]] Tensor normaliseBatch(const Tensor& x, const std::array<Tensor, 4>& parameters, double momentum,
                                    ConvolutionFinish finish);

} // namespace taskscape
