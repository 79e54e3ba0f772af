#include "core/training/networks/network.h"

#include "core/kernels/batch_norm.h"
#include "core/training/networks/cpu_layers.h"

#include <numeric>

namespace taskscape {
namespace {

auto constant(double value)
{
    return [value](const Tensor& values, const at::Generator&) { values.fill_(value); };
}

/// PyTorch's own start for a layer.
auto uniformFor(Index inputs)
{
    return [bound = 1 / std::sqrt(static_cast<double>(inputs))](const Tensor& values, const at::Generator& generator) {
        values.uniform_(-bound, bound, generator);
    };
}

/// An image smaller than one of Winograd's tiles would waste most of it.
bool isTiledConvolution(const Tensor& x, const Conv& layer, Index outputCount)
{
    return layer.kernel == 3 && layer.stride == 1 && std::min(x.size(2), x.size(3)) >= 4 &&
           canUseCpuLayers(x, outputCount);
}

Tensor applyFinish(Tensor x, ConvolutionFinish finish)
{
    // Pooling first gives the same result, and leaves the ReLU a quarter of the values.
    if (finish.pool)
        x = at::max_pool2d(x, 2, 2, 0, 1, true);
    return finish.relu ? x.relu_() : x;
}

Tensor convolveWithTorch(const Tensor& x, const Tensor& weight, const Tensor& bias, const Conv& layer)
{
    const Index padding = layer.kernel / 2;
    // The last layers of a ResNet on small images have one output pixel, for which most taps meet only padding.
    if (std::max(x.size(2), x.size(3)) <= std::min(layer.stride, padding + 1))
        return at::conv2d(x, toChannelsLast(weight.narrow(2, padding, x.size(2)).narrow(3, padding, x.size(3))), bias);
    return at::conv2d(x, weight, bias, layer.stride, padding);
}

} // namespace

Network::Network(const Session& session, Mode mode, const std::string& name)
    : m_model(session.request.text("model")), m_seed(session.request.count("seed")), m_device(session.device),
      m_mode(mode)
{
    for (const auto& [own, values] : makeTensors(session.request.inner(name), m_device)) {
        adopt(own, values);
        if (m_model == pretrainedModel)
            m_unused.insert(own);
    }
}

void Network::adopt(const std::string& name, const Tensor& values)
{
    const bool isLearned = name.ends_with(".weight") || name.ends_with(".bias");
    m_weights[name] = toChannelsLast(values).set_requires_grad(isLearned && m_mode != Mode::Frozen);
}

Network Network::frozen() const
{
    Network copy = *this;
    copy.m_mode = Mode::Frozen;
    for (auto& [name, values] : copy.m_weights)
        values = values.detach().clone();
    return copy;
}

const Tensor& Network::weight(const std::string& name, at::IntArrayRef shape, const Start& start)
{
    m_unused.erase(name);
    if (!has(name)) {
        TORCH_CHECK(m_model != pretrainedModel, "they are not a plain ResNet's: ", name, " is missing");
        const Tensor values = at::empty(shape);
        const auto mix = [](Index sum, char letter) { return (31 * sum + letter) % 1'000'000'007; };
        start(values, generatorFor(m_seed, std::accumulate(name.begin(), name.end(), Index{0}, mix)));
        adopt(name, values.to(m_device));
    }
    return m_weights.at(name);
}

Tensor Network::features(const Tensor& inputs)
{
    Tensor features = backbone(m_model, *this, inputs);
    TORCH_CHECK(m_unused.empty(), "they are not a plain ResNet's, which has no ", *m_unused.begin());
    return features;
}

// A head starts at zero, so that the order of its outputs, and of the tasks, changes nothing.
Tensor Network::head(const Tensor& features, const std::string& name, Index outputs)
{
    return at::linear(features, weight(name + ".weight", {outputs, features.size(1)}, constant(0)),
                      weight(name + ".bias", {outputs}, constant(0)));
}

Tensor Network::dense(const std::string& name, const Tensor& x, Index outputs)
{
    return at::linear(x, weight(name + ".weight", {outputs, x.size(1)}, uniformFor(x.size(1))),
                      weight(name + ".bias", {outputs}, uniformFor(x.size(1))));
}

Tensor Network::dropChannels(const Tensor& x, double share) const
{
    return at::feature_dropout(x, share, m_mode == Mode::Training);
}

Tensor Network::observed(const Tensor& x) const
{
    if (observer)
        observer(x);
    return x;
}

std::array<Tensor, 4> Network::normWeights(const std::string& name, Index channels)
{
    return {weight(name + ".weight", {channels}, constant(1)), weight(name + ".bias", {channels}, constant(0)),
            weight(name + ".running_mean", {channels}, constant(0)),
            weight(name + ".running_var", {channels}, constant(1))};
}

Tensor Network::norm(const std::string& name, const Tensor& x, ConvolutionFinish finish)
{
    const std::array parameters = normWeights(name, x.size(1));
    const auto& [scale, shift, mean, variance] = parameters;
    const bool usesBatch = m_mode != Mode::Frozen;
    const Tensor y = usesBatch && canUseCpuLayers(x, x.size(1))
                         ? normaliseBatch(x, parameters, normMomentum, finish)
                         : applyFinish(at::batch_norm(x, scale, shift, mean, variance, usesBatch, normMomentum,
                                                      BatchNorm::epsilon, true),
                                       finish);
    return finish.relu ? observed(y) : y;
}

Network::Folded Network::convWeights(const std::string& name, Index inputs, const Conv& layer)
{
    const Index area = layer.kernel * layer.kernel;
    // Those without a bias are a ResNet's, which He et al. start otherwise.
    const Start he = [&](const Tensor& values, const at::Generator& generator) {
        values.normal_(0, std::sqrt(2.0 / static_cast<double>(layer.outputs * area)), generator);
    };
    return {weight(name + ".weight", {layer.outputs, inputs, layer.kernel, layer.kernel},
                   layer.hasBias ? uniformFor(inputs * area) : he),
            layer.hasBias ? weight(name + ".bias", {layer.outputs}, uniformFor(inputs * area)) : Tensor(),
            {}};
}

const Network::Folded& Network::folded(const std::string& name, const Tensor& x, const Conv& layer)
{
    if (const auto found = m_folded.find(name); found != m_folded.end())
        return found->second;
    const Index inputs = x.size(1);
    Folded own = convWeights(name, inputs, layer);
    const Index outputs = own.weight.size(0);
    TORCH_CHECK(own.weight.sizes() == at::IntArrayRef({outputs, inputs, layer.kernel, layer.kernel}),
                "they are not a plain ResNet's: ", name, " has another shape");
    if (!own.bias.defined())
        own.bias = at::zeros({outputs}, own.weight.options());
    if (!layer.norm.empty()) {
        const auto [scale, shift, mean, variance] = normWeights(layer.norm, outputs);
        const Tensor factor = scale / (variance + BatchNorm::epsilon).sqrt();
        own.weight = toChannelsLast(own.weight * factor.view({-1, 1, 1, 1}));
        own.bias = (own.bias - mean) * factor + shift;
    }
    if (isTiledConvolution(x, layer, outputs))
        own.fast = std::make_shared<const Convolution>(own.weight.data_ptr<float>(), own.bias.data_ptr<float>(), inputs,
                                                       outputs);
    return m_folded[name] = std::move(own);
}

Tensor Network::conv(const std::string& name, const Tensor& x, const Conv& layer)
{
    const bool isFrozen = m_mode == Mode::Frozen;
    const Folded own = isFrozen ? folded(name, x, layer) : convWeights(name, x.size(1), layer);
    const Index outputCount = own.weight.size(0);
    Tensor y;
    if (own.fast) {
        y = applyConvolution(*own.fast, x, outputCount, layer.finish);
    } else {
        const bool hasTiledGradient = !x.requires_grad() || canUseCpuLayers(x, x.size(1));
        const bool isNormalised = !isFrozen && !layer.norm.empty();
        // The batch's mean removes the bias, so its gradient is 0.
        const Tensor bias = isNormalised && own.bias.defined() ? own.bias.detach() : own.bias;
        y = !isFrozen && hasTiledGradient && isTiledConvolution(x, layer, outputCount)
                ? convolveWithGradient(x, own.weight, bias)
                : convolveWithTorch(x, own.weight, bias, layer);
        if (isNormalised)
            return norm(layer.norm, y, layer.finish);
        y = applyFinish(y, layer.finish);
    }
    return layer.finish.relu ? observed(y) : y;
}

} // namespace taskscape
