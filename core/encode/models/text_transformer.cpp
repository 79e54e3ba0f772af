#include "core/base/errors.h"
#include "core/encode/models/models.h"
#include "core/encode/models/sentence_pipeline.h"
#include "core/encode/models/transformer.h"

namespace taskscape {
namespace {

constexpr LayerNames bertNames{"encoder.layer",        "attention.self.query",   "attention.self.key",
                               "attention.self.value", "attention.output.dense", "attention.output.LayerNorm",
                               "intermediate.dense",   "output.dense",           "output.LayerNorm"};
constexpr LayerNames distilBertNames{"transformer.layer", "attention.q_lin",   "attention.k_lin",
                                     "attention.v_lin",   "attention.out_lin", "sa_layer_norm",
                                     "ffn.lin1",          "ffn.lin2",          "output_layer_norm"};

bool isDistilBert(const nlohmann::json& config)
{
    return config.at("model_type") == "distilbert";
}

/// RoBERTa numbers positions from after its padding token's id.
std::optional<Index> getPaddingPosition(const nlohmann::json& config)
{
    return config.at("model_type").get<std::string>().ends_with("roberta")
               ? std::optional(readSize(config, "pad_token_id", 1))
               : std::nullopt;
}

TransformerShape readTextShape(const nlohmann::json& config)
{
    const auto read = [&](const char* bertKey, const char* distilBertKey) {
        return readSize(config, isDistilBert(config) ? distilBertKey : bertKey);
    };
    return {read("hidden_size", "dim"), read("num_hidden_layers", "n_layers"), read("num_attention_heads", "n_heads"),
            read("intermediate_size", "hidden_dim"), config.value("layer_norm_eps", 1e-12F)};
}

class TextTransformer : public EncoderModel {
public:
    TextTransformer(const ModelFiles& files, const Checkpoint& checkpoint, const EncoderOptions& options)
        : m_shape(readTextShape(files.getConfig())), m_paddingPosition(getPaddingPosition(files.getConfig())),
          m_words(checkpoint.read("embeddings.word_embeddings.weight", -1, m_shape.width)),
          m_positions(checkpoint.read("embeddings.position_embeddings.weight", -1, m_shape.width)),
          m_norm(checkpoint, "embeddings.LayerNorm", m_shape.width, m_shape.epsilon),
          m_pipeline(files, countPositions()), m_usesInt16(options.precision != EncoderPrecision::Float32),
          m_layers(checkpoint, m_shape, isDistilBert(files.getConfig()) ? distilBertNames : bertNames, m_usesInt16)
    {
        if (!m_pipeline.getUnsupportedModule().empty())
            throw InputError("{} has the module {}, which is not built in. Export the model to ONNX with the output "
                             "sentence_embedding, and give that file with {}.",
                             files.getTitle(), m_pipeline.getUnsupportedModule(), citeOption("encoder"));
        // Every token is of the first segment.
        if (!isDistilBert(files.getConfig()))
            m_positions.rowwise() +=
                checkpoint.read("embeddings.token_type_embeddings.weight", -1, m_shape.width).row(0);
        m_info = {files.getTitle(), EncoderInput::Text, computeHash(files.getHash(), m_usesInt16),
                  files.getRepository().getRevision()};
    }

    [[nodiscard]] MatrixOf<float> encode(const EncoderBatch& batch, const Progress& progress) const override
    {
        // Enough to amortise reading the weights, and few enough for the activations to stay in the cache.
        constexpr Index targetTokenCount = 384;
        MatrixOf<float> features(batch.size(), m_shape.width);
        Indices ids;
        std::vector<Index> starts{0};
        for (Index index = 0; index < batch.size(); ++index) {
            ids.append_range(m_pipeline.tokenise(batch.texts[index]));
            starts.push_back(std::ssize(ids));
            if (starts.back() < targetTokenCount && index + 1 < batch.size())
                continue;
            const View<float> states = embedTokens(ids, starts);
            const bool isFirstOnly = m_pipeline.usesFirstTokenOnly();
            m_layers.apply(states, starts, isFirstOnly, progress);
            const Index count = std::ssize(starts) - 1;
            for (Index k = 0; k < count; ++k)
                features.row(index + 1 - count + k) = m_pipeline.pool(
                    states.block(isFirstOnly ? k : starts[k], 0, starts[k + 1] - starts[k], m_shape.width));
            ids.clear();
            starts = {0};
        }
        return features;
    }

    [[nodiscard]] bool truncates(std::string_view text) const override { return m_pipeline.truncates(text); }

private:
    [[nodiscard]] Index countPositions() const
    {
        const Index count = m_positions.rows() - m_paddingPosition.value_or(-1) - 1;
        if (count < 1)
            throw InputError("The encoder has no position embedding after that of its padding token.");
        return count;
    }

    /// The result is valid until this thread's next call.
    [[nodiscard]] View<float> embedTokens(const Indices& ids, const std::vector<Index>& starts) const
    {
        thread_local Buffer<float> buffer;
        const View<float> states = buffer.matrix(std::ssize(ids), m_shape.width);
        for (const auto& [first, end] : starts | std::views::pairwise) {
            Index nextPosition = m_paddingPosition.value_or(-1) + 1;
            for (Index token = first; token < end; ++token) {
                const Index id = ids[token];
                const Index position = id == m_paddingPosition ? id : nextPosition++;
                if (id < 0 || id >= m_words.rows() || position >= m_positions.rows())
                    throw InputError(
                        "The tokenizer of {} does not suit its weights: it gives the id {} at position {}.",
                        m_info.title, id, position);
                Eigen::RowVectorXf::Map(states.at(token, 0), m_shape.width) =
                    m_words.row(id) + m_positions.row(position);
            }
        }
        m_norm.apply(states, states);
        return states;
    }

    TransformerShape m_shape;
    std::optional<Index> m_paddingPosition;
    MatrixOf<float> m_words;
    MatrixOf<float> m_positions;
    LayerNorm m_norm;
    SentencePipeline m_pipeline;
    bool m_usesInt16;
    Transformer m_layers;
};

} // namespace

bool isTextTransformer(const nlohmann::json& config)
{
    return std::ranges::contains(std::array{"bert", "distilbert", "roberta", "xlm-roberta"},
                                 config.value("model_type", "")) &&
           config.value("hidden_act", "gelu") == "gelu" && config.value("activation", "gelu") == "gelu" &&
           config.value("position_embedding_type", "absolute") == "absolute" && !config.value("is_decoder", false);
}

EncoderModelPtr loadTextTransformer(const ModelFiles& files, const std::filesystem::path& weights,
                                    const EncoderOptions& options)
{
    return std::make_shared<const TextTransformer>(files, Checkpoint(weights, "embeddings.word_embeddings.weight"),
                                                   options);
}

} // namespace taskscape
