#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/encode/models/image_preprocessor.h"
#include "core/encode/models/models.h"
#include "core/encode/models/sentence_pipeline.h"
#include "core/encode/onnx_session.h"

namespace taskscape {
namespace {

const OnnxTensor* findTensor(const std::vector<OnnxTensor>& tensors, std::string_view name)
{
    const auto found = std::ranges::find(tensors, name, &OnnxTensor::name);
    return found == tensors.end() ? nullptr : &*found;
}

class OnnxModel : public EncoderModel {
public:
    OnnxModel(const ModelFiles& files, const std::filesystem::path& path, const EncoderOptions& options)
        : m_session(loadSession(files, path))
    {
        const std::vector<OnnxTensor>& inputs = m_session.getInputs();
        m_info = {.title = files.getTitle(), .revision = files.getRepository().getRevision()};
        if (const OnnxTensor* ids = findTensor(inputs, "input_ids"); ids && ids->shape.size() == 2) {
            // The limit may include the two positions before RoBERTa's first, so the tokenizer's applies too.
            const Index positionCount = readSize(files.getConfig(), "max_position_embeddings", 512);
            m_fixedTokenCount = std::max<Index>(ids->shape[1], 0);
            m_paddingId = files.getConfig().value("pad_token_id", nlohmann::json()).is_number()
                              ? files.getConfig().at("pad_token_id").get<std::int64_t>()
                              : 0;
            m_pipeline.emplace(files, m_fixedTokenCount > 0 ? m_fixedTokenCount : positionCount);
        } else if (inputs.size() == 1 && inputs.front().shape.size() == 4) {
            configureImages(files, options);
        } else if (inputs.size() == 1 && inputs.front().shape.size() == 2) {
            m_info.input = EncoderInput::Rows;
            m_info.batchSize = 256;
        } else {
            throw InputError("{} must take input_ids, or one tensor of images (rank 4) or of rows (rank 2), with the "
                             "batch as its first axis.",
                             m_info.title);
        }
        m_fixedBatchSize = std::max<Index>(inputs.front().shape.empty() ? 0 : inputs.front().shape.front(), 0);
        chooseOutput();
        m_info.hash = computeHash(files.getHash(), m_preprocessor ? m_preprocessor->hash() : Hash());
    }

    [[nodiscard]] MatrixOf<float> encode(const EncoderBatch& batch, const Progress& progress) const override
    {
        std::vector<Indices> tokens(batch.texts.size());
        std::ranges::transform(batch.texts, tokens.begin(), [&](auto text) { return m_pipeline->tokenise(text); });
        // Texts of similar length run together, which needs little padding.
        constexpr Index textGroupSize = 4;
        Indices order = firstIndices(batch.size());
        if (m_pipeline)
            std::ranges::stable_sort(order, {}, [&](auto row) { return tokens[row].size(); });
        const bool hasMask = findTensor(m_session.getInputs(), "attention_mask") != nullptr;
        const Index groupSize = m_fixedBatchSize > 0 ? m_fixedBatchSize
                                : !m_pipeline        ? batch.size()
                                : hasMask            ? textGroupSize
                                                     : 1;
        MatrixOf<float> features;
        for (const auto group : order | std::views::chunk(groupSize)) {
            Indices rows(group.begin(), group.end());
            rows.resize(std::max(std::ssize(rows), m_fixedBatchSize), group.back());
            const OnnxTensor output = m_session.run(
                m_pipeline ? makeTextInputs(pick(tokens, rows)) : makeRealInputs(batch, rows), m_outputName, progress);
            if (output.shape.empty() || output.shape.size() > 4 || output.shape.front() != std::ssize(rows) ||
                std::ranges::contains(output.shape, 0))
                throw InputError("The output {} of {} has the shape ({}) for {} inputs; it needs one row for each.",
                                 m_outputName, m_info.title, fmt::join(output.shape, ", "), rows.size());
            for (Index k = 0; k < std::ssize(group); ++k) {
                const Eigen::RowVectorXf pooled = poolOutput(output, k, m_pipeline ? std::ssize(tokens[rows[k]]) : 0);
                if (features.size() == 0)
                    features.resize(batch.size(), pooled.size());
                if (pooled.size() != features.cols())
                    throw InputError("The width of the output {} of {} depends on its input.", m_outputName,
                                     m_info.title);
                features.row(rows[k]) = pooled;
            }
        }
        return features;
    }

    [[nodiscard]] bool truncates(std::string_view text) const override { return m_pipeline->truncates(text); }

private:
    [[nodiscard]] static OnnxSession loadSession(const ModelFiles& files, const std::filesystem::path& path)
    {
        files.addToHash(path);
        // The exporters of PyTorch and Optimum keep large weights in a second file.
        const std::string name = path.lexically_relative(files.getRepository().getDirectory()).generic_string();
        std::ignore = files.findFirst({name + ".data", name + "_data"});
        return OnnxSession(path);
    }

    void configureImages(const ModelFiles& files, EncoderOptions options)
    {
        const std::vector<Index>& shape = m_session.getInputs().front().shape;
        m_isChannelLast = shape[1] != 3 && shape[1] != 1 && (shape[3] == 3 || shape[3] == 1);
        m_channelCount = shape[m_isChannelLast ? 3 : 1] == 1 ? 1 : 3;
        const Index height = shape[m_isChannelLast ? 1 : 2];
        const Index width = shape[m_isChannelLast ? 2 : 3];
        // A fixed input size overrides the configuration's, and a crop applies only to a square one.
        if (height > 0 && width > 0)
            options.imageSize = height;
        m_preprocessor.emplace(files.readJson("preprocessor_config.json"), options);
        if (height > 0 && width > 0 && width != height) {
            m_preprocessor->shape = {height, width, 3};
            m_preprocessor->resize.height = height;
            m_preprocessor->resize.width = width;
        }
        m_info.input = EncoderInput::Images;
        m_info.image = m_preprocessor->shape;
        m_info.image->channels = m_channelCount;
        m_info.resize = m_preprocessor->resize;
        m_info.batchSize = 4;
    }

    void chooseOutput()
    {
        const std::vector<OnnxTensor>& outputs = m_session.getOutputs();
        const OnnxTensor* output = nullptr;
        // BERT's pooler_output is not trained for similarity, whereas an image model's is its summary.
        for (const char* name : {"sentence_embedding", "text_embeds", "image_embeds",
                                 m_pipeline ? "token_embeddings" : "pooler_output", "last_hidden_state"})
            output = output ? output : findTensor(outputs, name);
        if (outputs.empty())
            throw InputError("{} has no output.", m_info.title);
        m_outputName = (output ? *output : outputs.front()).name;
        if (m_pipeline && !m_pipeline->getUnsupportedModule().empty() && m_outputName != "sentence_embedding")
            throw InputError(
                "{} has the module {}, which is not built in. Export it with the output sentence_embedding.",
                m_info.title, m_pipeline->getUnsupportedModule());
    }

    [[nodiscard]] std::vector<OnnxTensor> makeTextInputs(const std::vector<Indices>& tokens) const
    {
        const Index length = std::max(m_fixedTokenCount, std::ssize(std::ranges::max(tokens, {}, &Indices::size)));
        std::vector<OnnxTensor> inputs;
        for (const OnnxTensor& input : m_session.getInputs()) {
            if (!std::ranges::contains(std::array{"input_ids", "attention_mask", "token_type_ids"}, input.name))
                throw InputError("{} has the input {}; a text model may take only input_ids, attention_mask and "
                                 "token_type_ids.",
                                 m_info.title, printable(input.name));
            const bool isIds = input.name == "input_ids";
            std::vector<std::int64_t> values(tokens.size() * length, isIds ? m_paddingId : 0);
            for (Index row = 0; row < std::ssize(tokens) && input.name != "token_type_ids"; ++row)
                std::ranges::transform(tokens[row], &values[row * length], [&](auto id) { return isIds ? id : 1; });
            inputs.push_back({input.name, {std::ssize(tokens), length}, std::move(values)});
        }
        return inputs;
    }

    [[nodiscard]] std::vector<OnnxTensor> makeRealInputs(const EncoderBatch& batch, const Indices& rows) const
    {
        std::vector<float> values;
        for (const auto row : rows) {
            MatrixOf<float> input =
                m_preprocessor ? MatrixOf<float>(m_preprocessor->normalise(batch, row).leftCols(m_channelCount))
                               : MatrixOf<float>(batch.rows.values(row, 1).cast<float>());
            if (m_preprocessor && !m_isChannelLast)
                input.transposeInPlace();
            values.append_range(std::span(input.data(), input.size()));
        }
        std::vector<Index> shape{std::ssize(rows), batch.rows.width()};
        if (m_preprocessor) {
            shape = {std::ssize(rows), m_preprocessor->shape.height, m_preprocessor->shape.width};
            shape.insert(m_isChannelLast ? shape.end() : shape.begin() + 1, m_channelCount);
        }
        return {{m_session.getInputs().front().name, std::move(shape), std::move(values)}};
    }

    /// Tokens of text are pooled by the pipeline, those of an image by taking the first, and a feature map by its mean.
    [[nodiscard]] Eigen::RowVectorXf poolOutput(const OnnxTensor& output, Index row, Index tokenCount) const
    {
        const auto& values = std::get<std::vector<float>>(output.values);
        const Index size = std::ssize(values) / output.shape.front();
        const float* data = &values[row * size];
        const Index lastSize = output.shape.back();
        if (output.shape.size() == 4 && m_isChannelLast)
            return MatrixOf<float>::Map(data, size / lastSize, lastSize).colwise().mean();
        if (output.shape.size() == 4)
            return MatrixOf<float>::Map(data, output.shape[1], size / output.shape[1]).rowwise().mean().transpose();
        if (output.shape.size() == 3 && m_pipeline)
            return m_pipeline->pool({data, std::min(tokenCount, output.shape[1]), lastSize, lastSize});
        return Eigen::RowVectorXf::Map(data, output.shape.size() == 3 ? lastSize : size);
    }

    OnnxSession m_session;
    std::string m_outputName;
    /// 0 for a dynamic axis.
    Index m_fixedBatchSize = 0;
    Index m_fixedTokenCount = 0;
    std::int64_t m_paddingId = 0;
    std::optional<SentencePipeline> m_pipeline;
    std::optional<ImagePreprocessor> m_preprocessor;
    bool m_isChannelLast = false;
    Index m_channelCount = 3;
};

} // namespace

EncoderModelPtr loadOnnxModel(const ModelFiles& files, const std::filesystem::path& path, const EncoderOptions& options)
{
    return std::make_shared<const OnnxModel>(files, path, options);
}

} // namespace taskscape
