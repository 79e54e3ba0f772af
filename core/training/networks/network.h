#pragma once

#include "core/kernels/convolution.h"
#include "core/training/networks/session.h"

#include <set>

namespace taskscape {

/// A convolution, and what follows it.
struct Conv {
    Index outputs = 0;
    /// The name of its batch norm, if it has one.
    std::string norm = {};
    ConvolutionFinish finish = {};
    Index kernel = 3;
    Index stride = 1;
    bool hasBias = true;
};

/// A backbone and any number of linear heads. An architecture is a function that calls the layers below by name; each
/// makes its weights when it is first called, from the seed and its name alone.
class Network {
public:
    enum class Mode {
        Training,
        /// With gradients and each batch's own statistics, but without dropout.
        Probing,
        /// No gradients. The weights must no longer change.
        Frozen
    };

    /// The request's model and seed, with the weights under `name`, if there are any.
    Network(const Session& session, Mode mode, const std::string& name = "weights");
    /// A copy of it as it stands.
    [[nodiscard]] Network frozen() const;

    /// Images are N x C x H x W, best with their channels last in memory.
    [[nodiscard]] Tensor features(const Tensor& inputs);
    [[nodiscard]] Tensor head(const Tensor& features, const std::string& name, Index outputs);

    [[nodiscard]] const Tensors& weights() const { return m_weights; }
    /// A batch's share of the stored statistics.
    double normMomentum = 0.1;
    /// Told each hidden layer's activations.
    std::function<void(const Tensor&)> observer;

    [[nodiscard]] Tensor conv(const std::string& name, const Tensor& x, const Conv& layer);
    /// Batch normalisation, and then `finish`.
    [[nodiscard]] Tensor norm(const std::string& name, const Tensor& x, ConvolutionFinish finish);
    [[nodiscard]] Tensor dense(const std::string& name, const Tensor& x, Index outputs);
    [[nodiscard]] Tensor dropChannels(const Tensor& x, double share) const;
    /// Shows it to the observer. The layers above do so after a ReLU of their own.
    [[nodiscard]] Tensor observed(const Tensor& x) const;
    [[nodiscard]] bool has(const std::string& name) const { return m_weights.contains(name); }

private:
    struct Folded {
        Tensor weight;
        Tensor bias;
        std::shared_ptr<const Convolution> fast;
    };
    using Start = std::function<void(const Tensor&, const at::Generator&)>;

    const Tensor& weight(const std::string& name, at::IntArrayRef shape, const Start& start);
    void adopt(const std::string& name, const Tensor& values);
    [[nodiscard]] std::array<Tensor, 4> normWeights(const std::string& name, Index channels);
    [[nodiscard]] Folded convWeights(const std::string& name, Index inputs, const Conv& layer);
    [[nodiscard]] const Folded& folded(const std::string& name, const Tensor& x, const Conv& layer);

    std::string m_model;
    Index m_seed;
    at::Device m_device;
    Mode m_mode;
    Tensors m_weights;
    /// Of a pretrained network's weights, those that no layer has asked for yet.
    std::set<std::string> m_unused;
    std::map<std::string, Folded> m_folded;
};

/// A pretrained ResNet, whose depth and widths are those of its weights.
inline constexpr std::string_view pretrainedModel = "pretrained";

[[nodiscard]] Tensor backbone(const std::string& model, Network& network, const Tensor& inputs);

} // namespace taskscape
