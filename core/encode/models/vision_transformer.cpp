#include "core/base/errors.h"
#include "core/encode/models/image_preprocessor.h"
#include "core/encode/models/models.h"
#include "core/encode/models/transformer.h"

namespace taskscape {
namespace {

constexpr LayerNames vitNames{
    "encoder.layer",          "attention.attention.query", "attention.attention.key", "attention.attention.value",
    "attention.output.dense", "layernorm_before",          "intermediate.dense",      "output.dense",
    "layernorm_after"};
constexpr LayerNames dinoNames{"encoder.layer",
                               "attention.attention.query",
                               "attention.attention.key",
                               "attention.attention.value",
                               "attention.output.dense",
                               "norm1",
                               "mlp.fc1",
                               "mlp.fc2",
                               "norm2",
                               "layer_scale1.lambda1",
                               "layer_scale2.lambda1"};

bool isDino(const nlohmann::json& config)
{
    return config.at("model_type") == "dinov2";
}

/// The `outputSize` × `inputSize` matrix of PyTorch's bicubic interpolation: Keys' cubic with a = -0.75, half-pixel
/// centres, replicated borders and no antialiasing.
MatrixOf<float> makeBicubicMatrix(Index outputSize, Index inputSize)
{
    constexpr double a = -0.75;
    MatrixOf<float> weights = MatrixOf<float>::Zero(outputSize, inputSize);
    for (Index output = 0; output < outputSize; ++output) {
        const double centre =
            (static_cast<double>(output) + 0.5) * static_cast<double>(inputSize) / static_cast<double>(outputSize) -
            0.5;
        const auto first = static_cast<Index>(std::floor(centre)) - 1;
        for (Index input = first; input < first + 4; ++input) {
            const double x = std::abs(static_cast<double>(input) - centre);
            weights(output, std::clamp<Index>(input, 0, inputSize - 1)) +=
                static_cast<float>(x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4));
        }
    }
    return weights;
}

/// Takes the class token's position and those of a square grid of patches to a grid of another size.
MatrixOf<float> interpolatePositions(const MatrixOf<float>& stored, Index gridHeight, Index gridWidth)
{
    const Index storedSize = std::lround(std::sqrt(stored.rows() - 1));
    if (storedSize == 0 || storedSize * storedSize != stored.rows() - 1)
        throw InputError("The encoder has {} patch positions, which are not a square grid.", stored.rows() - 1);
    const MatrixOf<float> vertical = makeBicubicMatrix(gridHeight, storedSize);
    const MatrixOf<float> horizontal = makeBicubicMatrix(gridWidth, storedSize);
    MatrixOf<float> positions = MatrixOf<float>::Zero(1 + gridHeight * gridWidth, stored.cols());
    positions.row(0) = stored.row(0);
    for (Index patch = 0; patch < gridHeight * gridWidth; ++patch) {
        for (Index source = 0; source < storedSize * storedSize; ++source) {
            const float weight =
                vertical(patch / gridWidth, source / storedSize) * horizontal(patch % gridWidth, source % storedSize);
            if (weight != 0)
                positions.row(1 + patch) += weight * stored.row(1 + source);
        }
    }
    return positions;
}

class VisionTransformer : public EncoderModel {
public:
    VisionTransformer(const ModelFiles& files, const Checkpoint& checkpoint, const EncoderOptions& options)
        : m_preprocessor(files.readJson("preprocessor_config.json"), options),
          m_shape(readVisionShape(files.getConfig())),
          m_patchSize(readSize(files.getConfig(), "patch_size", 0,
                               std::min(m_preprocessor.shape.height, m_preprocessor.shape.width))),
          m_patchProjection(LinearLayer::Weights::read(checkpoint, "embeddings.patch_embeddings.projection",
                                                       m_shape.width, 3 * m_patchSize * m_patchSize),
                            false),
          m_positions(interpolatePositions(checkpoint.read("embeddings.position_embeddings", -1, m_shape.width),
                                           m_preprocessor.shape.height / m_patchSize,
                                           m_preprocessor.shape.width / m_patchSize)),
          m_layers(checkpoint, m_shape, isDino(files.getConfig()) ? dinoNames : vitNames,
                   options.precision != EncoderPrecision::Float32),
          m_finalNorm(checkpoint, "layernorm", m_shape.width, m_shape.epsilon)
    {
        m_positions.row(0) += checkpoint.read("embeddings.cls_token", 1, m_shape.width);
        m_info = {.title = files.getTitle(),
                  .input = EncoderInput::Images,
                  .hash = computeHash(files.getHash(), m_preprocessor, options.precision != EncoderPrecision::Float32),
                  .revision = files.getRepository().getRevision(),
                  .image = m_preprocessor.shape,
                  .resize = m_preprocessor.resize,
                  .batchSize = 2};
    }

    [[nodiscard]] MatrixOf<float> encode(const EncoderBatch& batch, const Progress& progress) const override
    {
        thread_local Buffer<float> buffer;
        const Index tokenCount = m_positions.rows();
        const View<float> states = buffer.matrix(batch.size() * tokenCount, m_shape.width);
        std::vector<Index> starts{0};
        for (Index image = 0; image < batch.size(); ++image) {
            MatrixOf<float>::Map(states.at(starts.back(), 0), tokenCount, m_shape.width,
                                 Eigen::OuterStride(states.rowStride)) = m_positions;
            const MatrixOf<float> patches = extractPatches(m_preprocessor.normalise(batch, image));
            m_patchProjection.apply(makeView(patches),
                                    states.block(starts.back() + 1, 0, tokenCount - 1, m_shape.width), Activation::None,
                                    true);
            starts.push_back(starts.back() + tokenCount);
        }
        m_layers.apply(states, starts, true, progress);
        MatrixOf<float> features(batch.size(), m_shape.width);
        m_finalNorm.apply(states.block(0, 0, batch.size(), m_shape.width), makeView(features));
        return features;
    }

private:
    [[nodiscard]] static TransformerShape readVisionShape(const nlohmann::json& config)
    {
        const Index width = readSize(config, "hidden_size");
        return {width,
                readSize(config, "num_hidden_layers"),
                readSize(config, "num_attention_heads"),
                isDino(config) ? width * readSize(config, "mlp_ratio", 4, 64) : readSize(config, "intermediate_size"),
                config.value("layer_norm_eps", isDino(config) ? 1e-6F : 1e-12F),
                true};
    }

    /// One row for each patch, ordered by channel, row and column, as a convolution's weights are.
    [[nodiscard]] MatrixOf<float> extractPatches(const MatrixOf<float>& pixels) const
    {
        const Index imageWidth = m_preprocessor.shape.width;
        const Index gridWidth = imageWidth / m_patchSize;
        MatrixOf<float> patches(m_positions.rows() - 1, 3 * m_patchSize * m_patchSize);
        for (Index patch = 0; patch < patches.rows(); ++patch) {
            const Index corner = (patch / gridWidth * imageWidth + patch % gridWidth) * m_patchSize;
            for (Index line = 0; line < 3 * m_patchSize; ++line)
                patches.row(patch).segment(line * m_patchSize, m_patchSize) =
                    pixels.col(line / m_patchSize).segment(corner + line % m_patchSize * imageWidth, m_patchSize);
        }
        return patches;
    }

    ImagePreprocessor m_preprocessor;
    TransformerShape m_shape;
    Index m_patchSize;
    LinearLayer m_patchProjection;
    /// One row for each token. The first includes the class token itself.
    MatrixOf<float> m_positions;
    Transformer m_layers;
    LayerNorm m_finalNorm;
};

} // namespace

bool isVisionTransformer(const nlohmann::json& config)
{
    return std::ranges::contains(std::array{"vit", "dinov2"}, config.value("model_type", "")) &&
           config.value("hidden_act", "gelu") == "gelu" && !config.value("use_swiglu_ffn", false) &&
           config.value("num_channels", 3) == 3;
}

EncoderModelPtr loadVisionTransformer(const ModelFiles& files, const std::filesystem::path& weights,
                                      const EncoderOptions& options)
{
    return std::make_shared<const VisionTransformer>(files, Checkpoint(weights, "embeddings.cls_token"), options);
}

} // namespace taskscape
