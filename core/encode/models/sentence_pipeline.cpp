#include "core/encode/models/sentence_pipeline.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <unicode/locid.h>
#include <unicode/unistr.h>

namespace taskscape {
namespace {

/// A checkpoint with a task's head, such as BertForMaskedLM, was not saved by Sentence Transformers.
bool isKnownPlainModel(const ModelFiles& files)
{
    return files.getConfig().value("architectures", nlohmann::json()).dump().contains("For");
}

} // namespace

SentencePipeline::SentencePipeline(const ModelFiles& files, Index positionCount)
{
    if (!files.findFirst({"tokenizer.json", "vocab.txt"}))
        throw InputError("{} takes token ids, but has no tokenizer.json or vocab.txt in {}. Save its tokenizer there.",
                         files.getTitle(), files.getRepository().getDirectory().string());
    for (const char* file : {"special_tokens_map.json", "added_tokens.json"})
        std::ignore = files.findFirst({file});
    // A tokenizer with no limit states 1e30.
    const double tokenizerLimit = files.readJson("tokenizer_config.json").value("model_max_length", HUGE_VAL);
    m_tokenizer = std::make_unique<const Tokenizer>(files.getRepository().getDirectory());
    m_maxTokenCount = static_cast<Index>(std::clamp(tokenizerLimit, 1.0, static_cast<double>(positionCount)));

    const nlohmann::json modules = files.readJson("modules.json");
    if (modules.empty() && files.getRepository().isAbsenceAssumed("modules.json") && !isKnownPlainModel(files))
        throw InputError("{0} is only partly cached, and the hub cannot be asked whether it has a modules.json, which "
                         "sets its pooling. Run it once online, or use the cached files as they are with {1}.",
                         files.getTitle(), citeOption("encoder", files.getRepository().getDirectory().string()));
    if (modules.empty())
        return;
    const nlohmann::json network = files.readJson("sentence_bert_config.json");
    m_maxTokenCount = std::min(positionCount, readSize(network, "max_seq_length", m_maxTokenCount));
    m_lowersCase = network.value("do_lower_case", false);
    const nlohmann::json model = files.readJson("config_sentence_transformers.json");
    if (const auto name = model.find("default_prompt_name"); name != model.end() && name->is_string())
        m_prompt = model.at("prompts").at(name->get<std::string>());
    for (const nlohmann::json& module : modules) {
        const std::string type = module.at("type");
        if (type.ends_with(".Pooling"))
            readPooling(files.readJson(module.at("path").get<std::string>() + "/config.json"));
        else if (type.ends_with(".Normalize"))
            m_normalises = true;
        else if (!type.ends_with(".Transformer"))
            m_unsupportedModule = printable(type);
    }
}

void SentencePipeline::readPooling(const nlohmann::json& config)
{
    // In the order of `Pooling`. The library has written both forms.
    constexpr std::array modeNames{"cls", "max", "mean", "mean_sqrt_len_tokens"};
    constexpr std::array flagNames{"pooling_mode_cls_token", "pooling_mode_max_tokens", "pooling_mode_mean_tokens",
                                   "pooling_mode_mean_sqrt_len_tokens"};
    std::vector<std::string> modes;
    for (const auto& [key, value] : config.items()) {
        if (key == "pooling_mode")
            modes.push_back(value.is_string() ? value.get<std::string>() : value.dump());
        else if (key.starts_with("pooling_mode_") && value == true)
            modes.push_back(key);
    }
    for (std::size_t index = 0; index < modeNames.size() && modes.size() == 1; ++index) {
        if ((modes.front() == modeNames.at(index) || modes.front() == flagNames.at(index)) &&
            (m_prompt.empty() || config.value("include_prompt", true))) {
            m_pooling = static_cast<Pooling>(index);
            return;
        }
    }
    m_unsupportedModule = fmt::format("Pooling ({})", printable(listed(modes)));
}

Indices SentencePipeline::tokenise(std::string_view text) const
{
    std::string prepared;
    if (m_lowersCase)
        icu::UnicodeString::fromUTF8(m_prompt + std::string(text))
            .toLower(icu::Locale::getRoot())
            .toUTF8String(prepared);
    else if (!m_prompt.empty())
        prepared = m_prompt + std::string(text);
    Indices ids = m_tokenizer->encode(prepared.empty() ? text : prepared, m_maxTokenCount);
    if (ids.empty())
        throw InputError("The encoder's tokenizer gives no token for an empty text. Remove the rows that have none.");
    return ids;
}

bool SentencePipeline::truncates(std::string_view text) const
{
    return std::ssize(m_tokenizer->encode(text, m_maxTokenCount + 1)) > m_maxTokenCount;
}

Eigen::RowVectorXf SentencePipeline::pool(View<const float> states) const
{
    const auto rows = MatrixOf<float>::Map(states.data, usesFirstTokenOnly() ? 1 : states.rows, states.columns,
                                           Eigen::OuterStride(states.rowStride));
    Eigen::RowVectorXf features = rows.row(0);
    for (Index row = 1; row < rows.rows(); ++row) {
        if (m_pooling == Pooling::Maximum)
            features = features.cwiseMax(rows.row(row));
        else
            features += rows.row(row);
    }
    const auto count = static_cast<float>(rows.rows());
    features /= m_pooling == Pooling::Mean ? count : m_pooling == Pooling::MeanByRootLength ? std::sqrt(count) : 1;
    if (m_normalises)
        features.normalize();
    return features;
}

} // namespace taskscape
