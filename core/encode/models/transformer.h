#pragma once

#include "core/base/progress.h"
#include "core/encode/models/checkpoint.h"
#include "core/kernels/activations.h"
#include "core/kernels/product.h"

namespace taskscape {

/// x W' + b, with W packed once.
class LinearLayer {
public:
    struct Weights {
        /// One row for each output.
        MatrixOf<float> matrix;
        MatrixOf<float> bias;

        /// Reads NAME.weight and NAME.bias, which may be absent.
        [[nodiscard]] static Weights read(const Checkpoint& checkpoint, const std::string& name, Index outputCount,
                                          Index inputCount);
    };

    LinearLayer() = default;
    /// With `usesInt16`, weights and inputs are rounded to 16 bits, with one scale for each row.
    LinearLayer(const Weights& weights, bool usesInt16);

    /// out (+)= activation(in W' + b)
    void apply(View<const float> in, View<float> out, Activation activation = Activation::None,
               bool accumulate = false) const;

private:
    PackedRows<float> m_floats;
    PackedRows<std::int16_t> m_integers;
    std::vector<float> m_scales;
    MatrixOf<float> m_bias;
};

class LayerNorm {
public:
    LayerNorm() = default;
    LayerNorm(const Checkpoint& checkpoint, const std::string& name, Index width, float epsilon);

    void apply(View<const float> in, View<float> out) const;

private:
    MatrixOf<float> m_weight;
    MatrixOf<float> m_bias;
    float m_epsilon = 0;
};

/// The names of one layer's modules, after "PREFIX.N.". An empty one does not exist.
struct LayerNames {
    std::string_view prefix;
    std::string_view query, key, value, attentionOutput, attentionNorm;
    std::string_view intermediate, output, outputNorm;
    std::string_view attentionScale = {}, outputScale = {};
};

struct TransformerShape {
    Index width = 0;
    Index layerCount = 0;
    Index headCount = 0;
    Index intermediateWidth = 0;
    float epsilon = 0;
    /// Whether a layer norm precedes each block, as in ViT, or follows its residual sum, as in BERT.
    bool isPreNorm = false;
};

/// A stack of encoder layers over packed sequences, which need no padding.
class Transformer {
public:
    /// Throws InputError.
    Transformer(const Checkpoint& checkpoint, const TransformerShape& shape, const LayerNames& names, bool usesInt16);

    /// Updates `states` in place. Sequence k has the rows from `starts[k]` to `starts[k + 1]`. With
    /// `needsFirstTokensOnly`, row k of the result is the first token of sequence k, and the other rows are undefined.
    void apply(View<float> states, const std::vector<Index>& starts, bool needsFirstTokensOnly,
               const Progress& progress) const;

private:
    struct Layer {
        /// The queries, divided by the root of the head width; the keys; and the values.
        LinearLayer projections;
        LinearLayer attentionOutput, intermediate, output;
        LayerNorm attentionNorm, outputNorm;
    };

    [[nodiscard]] Layer readLayer(const Checkpoint& checkpoint, const LayerNames& names, Index index,
                                  bool usesInt16) const;
    /// Attends from the first `out.rows` tokens of one sequence to all of its tokens.
    void attend(View<const float> projected, View<float> out) const;

    TransformerShape m_shape;
    std::vector<Layer> m_layers;
};

} // namespace taskscape
