#pragma once

#include "core/encode/models/model_files.h"
#include "core/encode/tokenizer.h"

namespace taskscape {

/// The steps before and after a text model's network, from the files of Sentence Transformers. Without those, the
/// features are the mean over all tokens, as that library gives for a plain model.
class SentencePipeline {
public:
    /// `positionCount` is the network's limit on tokens. Throws InputError.
    SentencePipeline(const ModelFiles& files, Index positionCount);

    /// At least one token. Throws InputError if there would be none.
    [[nodiscard]] Indices tokenise(std::string_view text) const;
    [[nodiscard]] bool truncates(std::string_view text) const;
    /// The features of one text from its tokens' final states.
    [[nodiscard]] Eigen::RowVectorXf pool(View<const float> states) const;

    [[nodiscard]] bool usesFirstTokenOnly() const { return m_pooling == Pooling::FirstToken; }
    /// The type of a module that `pool` does not implement, or empty.
    [[nodiscard]] const std::string& getUnsupportedModule() const { return m_unsupportedModule; }

private:
    enum class Pooling { FirstToken, Maximum, Mean, MeanByRootLength };

    void readPooling(const nlohmann::json& config);

    std::unique_ptr<const Tokenizer> m_tokenizer;
    Index m_maxTokenCount = 0;
    bool m_lowersCase = false;
    std::string m_prompt;
    Pooling m_pooling = Pooling::Mean;
    bool m_normalises = false;
    std::string m_unsupportedModule;
};

} // namespace taskscape
