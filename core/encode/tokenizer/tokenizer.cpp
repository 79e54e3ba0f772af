#include "core/encode/tokenizer.h"

#include "core/base/errors.h"
#include "core/encode/tokenizer/components.h"
#include "core/encode/tokenizer/unicode.h"

#include <simdjson.h>

namespace taskscape {

struct Tokenizer::Pipeline {
    tokenization::Components components;

    /// Appends the ids of `input` to `ids`, and stops after the word with which `ids` reaches `targetSize`.
    void appendIds(tokenization::Segment input, Index targetSize, Indices& ids) const
    {
        using tokenization::Segment;
        const std::function<bool(tokenization::TokenId)> consumeId = [&](tokenization::TokenId id) {
            ids.push_back(id);
            return std::ssize(ids) < targetSize;
        };
        const tokenization::WordConsumer consumeWord = [&](Segment word) {
            components.model->appendIds(word, ids);
            return std::ssize(ids) < targetSize;
        };
        const tokenization::WordConsumer consumeNormalized = [&](Segment segment) {
            return components.preTokenizer ? components.preTokenizer(segment, consumeWord) : consumeWord(segment);
        };
        const auto consumeInput = [&](Segment segment) {
            std::string normalized;
            if (components.normalizer) {
                normalized = components.normalizer(segment);
                segment.text = normalized;
            }
            return components.normalizedTokens.split(segment, consumeNormalized, consumeId);
        };
        components.inputTokens.split(input, std::cref(consumeInput), consumeId);
    }
};

Tokenizer::Tokenizer(const std::filesystem::path& directory)
    : m_pipeline(std::make_unique<const Pipeline>(tokenization::readComponents(directory)))
{
}

Tokenizer::~Tokenizer() = default;

Indices Tokenizer::encode(std::string_view text, Index maxTokenCount) const
{
    const auto& [prefixIds, suffixIds] = m_pipeline->components.sequenceTemplate;
    if (const Index specialCount = std::ssize(prefixIds) + std::ssize(suffixIds); maxTokenCount < specialCount)
        throw InputError("The maximum token count is {}, but the tokenizer adds {} special tokens to each text.",
                         maxTokenCount, specialCount);
    const Index targetSize = maxTokenCount - std::ssize(suffixIds);

    // A prefix of the text yields a prefix of its ids, so encode longer prefixes until one yields enough. The first is
    // sufficient for prose, at 4 to 6 bytes per token, and geometric growth keeps the total cost linear.
    constexpr std::size_t initialBytesPerToken = 8;
    constexpr std::size_t growthFactor = 4;
    std::size_t byteCount = initialBytesPerToken * (std::min(maxTokenCount, std::ssize(text)) + 8);
    Indices ids = prefixIds;
    for (bool isComplete = false; !isComplete && std::ssize(ids) < targetSize; byteCount *= growthFactor) {
        std::string_view prefix = text.substr(0, tokenization::floorToCodePoint(text, byteCount));
        isComplete = prefix.size() == text.size();
        std::string validText;
        if (!simdjson::validate_utf8(prefix)) {
            validText = tokenization::replaceInvalidUtf8(prefix);
            prefix = validText;
        }
        ids.resize(prefixIds.size());
        m_pipeline->appendIds({prefix, isComplete}, targetSize, ids);
    }
    ids.resize(std::min(std::ssize(ids), targetSize));
    ids.append_range(suffixIds);
    return ids;
}

} // namespace taskscape
