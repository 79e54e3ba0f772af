#include "core/training/networks/network.h"

namespace taskscape {
namespace {

constexpr ConvolutionFinish withRelu{true, false};
constexpr ConvolutionFinish withReluAndPool{true, true};

Tensor inColour(const Tensor& x)
{
    return x.size(1) == 1 ? x.expand({-1, 3, -1, -1}).contiguous(at::MemoryFormat::ChannelsLast) : x;
}

/// In the order that they lie in memory.
Tensor flattened(const Tensor& x)
{
    return (x.dim() == 4 ? x.permute({0, 2, 3, 1}) : x).flatten(1);
}

Tensor pooledTo(const Tensor& x, Index side)
{
    return flattened(std::max(x.size(2), x.size(3)) <= side ? x : at::adaptive_avg_pool2d(x, {side, side}));
}

Tensor smallCnn(Network& net, Tensor x)
{
    x = net.conv("conv1", x, {16, "bn1", withReluAndPool});
    x = net.conv("conv2", x, {32, "bn2", withReluAndPool});
    return pooledTo(net.conv("conv3", x, {64, "bn3", withReluAndPool}), 2);
}

Tensor smallMlp(Network& net, Tensor x)
{
    x = net.norm("bn1", net.dense("dense1", flattened(x), 256), withRelu);
    return net.norm("bn2", net.dense("dense2", x, 128), withRelu);
}

Tensor gaoChaudhariCnn(Network& net, Tensor x)
{
    x = net.conv("conv1", inColour(x), {32, "bn1", withRelu});
    x = net.conv("conv2", x, {64, {}, withReluAndPool});
    x = net.conv("conv3", x, {128, "bn3", withRelu});
    x = net.dropChannels(net.conv("conv4", x, {128, {}, withReluAndPool}), 0.05);
    x = net.conv("conv5", x, {256, "bn5", withRelu});
    return pooledTo(net.conv("conv6", x, {256, {}, withReluAndPool}), 4);
}

/// WRN-16-4 as they have it: the stride is on a block's second convolution, and the shortcut takes its raw input.
Tensor wideResNet(Network& net, Tensor x)
{
    x = net.conv("conv1", inColour(x), {16});
    for (Index block = 0; block < 6; ++block) {
        const std::string name = c10::str("block", block, ".");
        const Index width = 64 << (block / 2);
        const Index stride = block == 2 || block == 4 ? 2 : 1;
        Tensor y = net.conv(name + "conv1", net.norm(name + "bn1", x, withRelu), {width, name + "bn2", withRelu});
        y = net.conv(name + "conv2", y, {width, {}, {}, 3, stride});
        x = y.add_(block % 2 == 1 ? x : net.conv(name + "shortcut", x, {width, {}, {}, 1, stride}));
    }
    return pooledTo(net.norm("bn", x, withRelu), 1);
}

struct ResNetShape {
    std::array<Index, 4> blocks{};
    bool hasBottlenecks = false;
};

/// With the names of torchvision and timm.
Tensor resNet(Network& net, Tensor x, const ResNetShape& shape)
{
    x = at::max_pool2d(net.conv("conv1", inColour(x), {64, "bn1", withRelu, 7, 2, false}), 3, 2, 1);
    for (Index stage = 0; stage < 4; ++stage) {
        for (Index block = 0; block < shape.blocks.at(stage); ++block) {
            const std::string name = c10::str("layer", stage + 1, ".", block, ".");
            const auto conv = [&](const char* which, const Tensor& from, Index width, Index kernel, Index stride,
                                  bool relu) {
                return net.conv(c10::str(name, "conv", which), from,
                                {width, c10::str(name, "bn", which), {relu}, kernel, stride, false});
            };
            const Index width = 64 << stage;
            const Index stride = block == 0 && stage > 0 ? 2 : 1;
            const Tensor y = shape.hasBottlenecks
                                 ? conv("3", conv("2", conv("1", x, width, 1, 1, true), width, 3, stride, true),
                                        4 * width, 1, 1, false)
                                 : conv("2", conv("1", x, width, 3, stride, true), width, 3, 1, false);
            if (stride > 1 || y.size(1) != x.size(1))
                x = net.conv(name + "downsample.0", x, {y.size(1), name + "downsample.1", {}, 1, stride, false});
            x = net.observed(y.add_(x).relu_());
        }
    }
    return pooledTo(x, 1);
}

ResNetShape shapeOfWeights(const Network& net)
{
    ResNetShape shape{{}, net.has("layer1.0.conv3.weight")};
    for (Index stage = 0; stage < 4; ++stage) {
        Index& blocks = shape.blocks.at(stage);
        for (blocks = 1; net.has(c10::str("layer", stage + 1, ".", blocks, ".conv1.weight"));)
            ++blocks;
    }
    return shape;
}

} // namespace

Tensor backbone(const std::string& model, Network& network, const Tensor& inputs)
{
    using Architecture = std::function<Tensor(Network&, const Tensor&)>;
    static const std::map<std::string_view, Architecture> architectures{
        {"linear", [](Network&, const Tensor& x) { return flattened(x); }},
        {"mlp", smallMlp},
        {"small", smallCnn},
        {"cnn", gaoChaudhariCnn},
        {"wrn", wideResNet},
        {"resnet18", [](Network& net, const Tensor& x) { return resNet(net, x, {{2, 2, 2, 2}}); }},
        {"resnet34", [](Network& net, const Tensor& x) { return resNet(net, x, {{3, 4, 6, 3}}); }},
        {"resnet50", [](Network& net, const Tensor& x) { return resNet(net, x, {{3, 4, 6, 3}, true}); }},
        {pretrainedModel, [](Network& net, const Tensor& x) { return resNet(net, x, shapeOfWeights(net)); }}};
    return architectures.at(model)(network, inputs);
}

} // namespace taskscape
