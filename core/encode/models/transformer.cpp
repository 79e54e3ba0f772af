#include "core/encode/models/transformer.h"

#include "core/base/errors.h"

namespace taskscape {

LinearLayer::Weights LinearLayer::Weights::read(const Checkpoint& checkpoint, const std::string& name,
                                                Index outputCount, Index inputCount)
{
    return {checkpoint.read(name + ".weight", outputCount, inputCount),
            checkpoint.contains(name + ".bias") ? checkpoint.read(name + ".bias", outputCount, 1)
                                                : MatrixOf<float>::Zero(outputCount, 1)};
}

LinearLayer::LinearLayer(const Weights& weights, bool usesInt16) : m_bias(weights.bias)
{
    if (!usesInt16) {
        m_floats.assign(makeView(weights.matrix));
        return;
    }
    MatrixOf<std::int16_t> integers(weights.matrix.rows(), weights.matrix.cols());
    m_scales.resize(integers.rows());
    quantiseRows(makeView(weights.matrix), maxInt16RowNorm, makeView(integers), m_scales.data());
    m_integers.assign(makeView(integers));
}

void LinearLayer::apply(View<const float> in, View<float> out, Activation activation, bool accumulate) const
{
    thread_local Buffer<float> productBuffer;
    const View<float> products = accumulate ? productBuffer.matrix(out.rows, out.columns) : out;
    AffineOutput affine{.bias = m_bias.data(), .activation = activation, .accumulate = accumulate};
    if (m_scales.empty()) {
        multiply(in, m_floats, products);
    } else {
        thread_local Buffer<std::int16_t> integerBuffer;
        thread_local Buffer<float> rowScales;
        const View<std::int16_t> integers = integerBuffer.matrix(in.rows, in.columns);
        quantiseRows(in, maxInt16RowNorm, integers, rowScales.reserve(in.rows));
        multiply(integers, m_integers, products);
        affine.rowScales = rowScales.data();
        affine.columnScales = m_scales.data();
    }
    finishAffine(products, affine, out);
}

LayerNorm::LayerNorm(const Checkpoint& checkpoint, const std::string& name, Index width, float epsilon)
    : m_epsilon(epsilon)
{
    // The first BERT checkpoints have TensorFlow's names.
    const bool hasGamma = checkpoint.contains(name + ".gamma");
    m_weight = checkpoint.read(name + (hasGamma ? ".gamma" : ".weight"), 1, width);
    m_bias = checkpoint.read(name + (hasGamma ? ".beta" : ".bias"), 1, width);
}

void LayerNorm::apply(View<const float> in, View<float> out) const
{
    normaliseLayer(in, m_weight.data(), m_bias.data(), m_epsilon, out);
}

Transformer::Transformer(const Checkpoint& checkpoint, const TransformerShape& shape, const LayerNames& names,
                         bool usesInt16)
    : m_shape(shape)
{
    if (shape.width % shape.headCount != 0)
        throw InputError("The encoder's width, {}, is not a multiple of its {} attention heads.", shape.width,
                         shape.headCount);
    for (Index index = 0; index < shape.layerCount; ++index)
        m_layers.push_back(readLayer(checkpoint, names, index, usesInt16));
}

Transformer::Layer Transformer::readLayer(const Checkpoint& checkpoint, const LayerNames& names, Index index,
                                          bool usesInt16) const
{
    using Weights = LinearLayer::Weights;
    const Index width = m_shape.width;
    const auto makeName = [&](std::string_view module) { return fmt::format("{}.{}.{}", names.prefix, index, module); };
    const auto readLinear = [&](std::string_view module, Index outputCount, Index inputCount,
                                std::string_view scale = {}) {
        Weights weights = Weights::read(checkpoint, makeName(module), outputCount, inputCount);
        if (!scale.empty()) {
            const Eigen::ArrayXf factors = checkpoint.read(makeName(scale), outputCount, 1).col(0);
            weights.matrix.array().colwise() *= factors;
            weights.bias.array().colwise() *= factors;
        }
        return weights;
    };
    const Weights query = readLinear(names.query, width, width);
    const Weights key = readLinear(names.key, width, width);
    const Weights value = readLinear(names.value, width, width);
    const float temperature = std::sqrt(static_cast<float>(width) / static_cast<float>(m_shape.headCount));
    Weights stacked{MatrixOf<float>(3 * width, width), MatrixOf<float>(3 * width, 1)};
    stacked.matrix << query.matrix / temperature, key.matrix, value.matrix;
    stacked.bias << query.bias / temperature, key.bias, value.bias;
    return {{stacked, usesInt16},
            {readLinear(names.attentionOutput, width, width, names.attentionScale), usesInt16},
            {readLinear(names.intermediate, m_shape.intermediateWidth, width), usesInt16},
            {readLinear(names.output, width, m_shape.intermediateWidth, names.outputScale), usesInt16},
            {checkpoint, makeName(names.attentionNorm), width, m_shape.epsilon},
            {checkpoint, makeName(names.outputNorm), width, m_shape.epsilon}};
}

void Transformer::attend(View<const float> projected, View<float> out) const
{
    thread_local PackedRows<float> packed;
    thread_local Buffer<float> scoreBuffer;
    const Index width = m_shape.width;
    const Index headWidth = width / m_shape.headCount;
    const View<float> scores = scoreBuffer.matrix(out.rows, projected.rows);
    for (Index column = 0; column < width; column += headWidth) {
        packed.assign(projected.block(0, width + column, projected.rows, headWidth));
        multiply(projected.block(0, column, out.rows, headWidth), packed, scores);
        applySoftmax(scores);
        packed.assign(projected.block(0, 2 * width + column, projected.rows, headWidth).transposed());
        multiply(scores, packed, out.block(0, column, out.rows, headWidth));
    }
}

void Transformer::apply(View<float> states, const std::vector<Index>& starts, bool needsFirstTokensOnly,
                        const Progress& progress) const
{
    thread_local Buffer<float> narrowBuffer;
    thread_local Buffer<float> wideBuffer;
    const Index width = m_shape.width;
    const Index sequenceCount = std::ssize(starts) - 1;
    View<float> narrow = narrowBuffer.matrix(states.rows, width);
    const auto normaliseInput = [&](const LayerNorm& norm) {
        if (m_shape.isPreNorm)
            norm.apply(states, narrow);
        return m_shape.isPreNorm ? narrow : states;
    };
    const auto addResidual = [&](const LinearLayer& linear, View<const float> in, const LayerNorm& norm) {
        linear.apply(in, states, Activation::None, true);
        if (!m_shape.isPreNorm)
            norm.apply(states, states);
    };
    for (const Layer& layer : m_layers) {
        progress.throwIfCancelled();
        const View<float> projected = wideBuffer.matrix(states.rows, 3 * width);
        layer.projections.apply(normaliseInput(layer.attentionNorm), projected);
        const bool keepsFirstTokens = needsFirstTokensOnly && &layer == &m_layers.back();
        for (Index k = 0; k < sequenceCount; ++k) {
            const Index length = starts[k + 1] - starts[k];
            attend(projected.block(starts[k], 0, length, 3 * width),
                   keepsFirstTokens ? narrow.block(k, 0, 1, width) : narrow.block(starts[k], 0, length, width));
            if (keepsFirstTokens && starts[k] != k)
                std::copy_n(states.at(starts[k], 0), width, states.at(k, 0));
        }
        if (keepsFirstTokens)
            states.rows = narrow.rows = sequenceCount;
        addResidual(layer.attentionOutput, narrow, layer.attentionNorm);
        const View<float> hidden = wideBuffer.matrix(states.rows, m_shape.intermediateWidth);
        layer.intermediate.apply(normaliseInput(layer.outputNorm), hidden, Activation::Gelu);
        addResidual(layer.output, hidden, layer.outputNorm);
    }
}

} // namespace taskscape
