#include "core/training/networks/cpu_layers.h"

#include "core/kernels/batch_norm.h"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

namespace taskscape {
namespace {

using torch::autograd::AutogradContext;
using Gradients = torch::autograd::variable_list;

/// `x` has its channels last.
ImageBatch toImageBatch(const Tensor& x)
{
    return {x.data_ptr<float>(), x.size(0), x.size(2), x.size(3)};
}

Tensor allocateOutput(const Tensor& x, Index channelCount, ConvolutionFinish finish)
{
    const Index pool = finish.pool ? 2 : 1;
    return at::empty({x.size(0), channelCount, divideUp(x.size(2), pool), divideUp(x.size(3), pool)}, at::kFloat,
                     at::MemoryFormat::ChannelsLast);
}

Tensor convolveOnce(const Tensor& x, const Tensor& weight, const Tensor& bias)
{
    const Convolution convolution(toChannelsLast(weight).data_ptr<float>(), bias.data_ptr<float>(), weight.size(1),
                                  weight.size(0));
    return applyConvolution(convolution, x, weight.size(0), {});
}

struct ConvolutionFunction : torch::autograd::Function<ConvolutionFunction> {
    static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias)
    {
        context->save_for_backward({x, weight, bias});
        return convolveOnce(x, weight, bias);
    }

    static Gradients backward(AutogradContext* context, const Gradients& outputGradients)
    {
        const Gradients saved = context->get_saved_variables();
        const auto [x, weight, bias] = std::tie(saved[0], saved[1], saved[2]);
        const Tensor gradient = toChannelsLast(outputGradients[0]);
        Gradients gradients{{}, at::empty_like(weight, at::MemoryFormat::ChannelsLast), {}};
        computeWeightGradient({toImageBatch(x), x.size(1), gradient.data_ptr<float>(), weight.size(0)},
                              gradients[1].data_ptr<float>());
        if (x.requires_grad())
            gradients[0] = convolveOnce(gradient, weight.flip({2, 3}).transpose(0, 1), at::zeros({x.size(1)}));
        if (bias.requires_grad())
            gradients[2] = gradient.permute({0, 2, 3, 1}).flatten(0, 2).sum(0);
        return gradients;
    }
};

struct BatchNormFunction : torch::autograd::Function<BatchNormFunction> {
    /// Of the input, the scale, the shift, and the two rows of statistics.
    static BatchNorm toLayer(const Gradients& tensors, ConvolutionFinish finish)
    {
        const Index channelCount = tensors[0].size(1);
        auto* statistics = tensors[3].data_ptr<float>();
        return {toImageBatch(tensors[0]),
                channelCount,
                finish,
                tensors[1].data_ptr<float>(),
                tensors[2].data_ptr<float>(),
                statistics,
                statistics + channelCount};
    }

    static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& scale, const Tensor& shift,
                          const Tensor& statistics, ConvolutionFinish finish)
    {
        context->save_for_backward({x, scale, shift, statistics});
        context->saved_data["relu"] = finish.relu;
        context->saved_data["pool"] = finish.pool;
        Tensor output = allocateOutput(x, x.size(1), finish);
        applyBatchNorm(toLayer({x, scale, shift, statistics}, finish), output.data_ptr<float>());
        return output;
    }

    static Gradients backward(AutogradContext* context, const Gradients& outputGradients)
    {
        const Gradients saved = context->get_saved_variables();
        Gradients gradients{
            allocateOutput(saved[0], saved[0].size(1), {}), at::empty_like(saved[1]), at::empty_like(saved[2]), {}, {}};
        computeBatchNormGradients(
            toLayer(saved, {context->saved_data["relu"].toBool(), context->saved_data["pool"].toBool()}),
            toChannelsLast(outputGradients[0]).data_ptr<float>(),
            {gradients[0].data_ptr<float>(), gradients[1].data_ptr<float>(), gradients[2].data_ptr<float>()});
        return gradients;
    }
};

} // namespace

Tensor toChannelsLast(const Tensor& x)
{
    return x.dim() == 4 ? x.contiguous(at::MemoryFormat::ChannelsLast) : x;
}

bool canUseCpuLayers(const Tensor& x, Index channelCount)
{
    return x.dim() == 4 && channelCount % Convolution::channelStep == 0 && x.is_cpu() && at::get_num_threads() == 1;
}

Tensor applyConvolution(const Convolution& convolution, const Tensor& x, Index outputCount, ConvolutionFinish finish)
{
    Tensor output = allocateOutput(x, outputCount, finish);
    convolution.apply(toImageBatch(toChannelsLast(x)), finish, output.data_ptr<float>());
    return output;
}

Tensor convolveWithGradient(const Tensor& x, const Tensor& weight, const Tensor& bias)
{
    return ConvolutionFunction::apply(toChannelsLast(x), weight, bias.defined() ? bias : at::zeros({weight.size(0)}));
}

Tensor normaliseBatch(const Tensor& x, const std::array<Tensor, 4>& parameters, double momentum,
                      ConvolutionFinish finish)
{
    const auto& [scale, shift, mean, variance] = parameters;
    const Tensor statistics = at::empty({2, x.size(1)});
    Tensor output = BatchNormFunction::apply(toChannelsLast(x), scale, shift, statistics, finish);
    const Index count = x.numel() / x.size(1);
    // The running variance is unbiased, as PyTorch's is.
    const double correction = static_cast<double>(count) / static_cast<double>(std::max<Index>(count - 1, 1));
    mean.lerp_(statistics[0], momentum);
    variance.lerp_(statistics[1] * correction, momentum);
    return output;
}

} // namespace taskscape
