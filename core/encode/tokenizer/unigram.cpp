#include "core/encode/tokenizer/subword_models.h"
#include "core/encode/tokenizer/unicode.h"

#include <fmt/format.h>

#include <algorithm>

namespace taskscape::tokenization {
namespace {

class UnigramModel final : public SubwordModel {
public:
    UnigramModel(Vocabulary vocabulary, std::vector<double> scores, TokenId unknownId)
        : SubwordModel(std::move(vocabulary)), m_scores(std::move(scores)), m_unknownId(unknownId),
          m_unknownScore(std::ranges::min(m_scores) - unknownPenalty)
    {
    }

    [[nodiscard]] TokenId getFirstAddedId() const override { return static_cast<TokenId>(m_scores.size()); }

    /// The Viterbi algorithm. Among equal scores, the path with the longest last token wins.
    void appendIds(Segment word, std::vector<TokenId>& ids) const override
    {
        const std::string_view text = word.text;
        std::vector<PathEnd> bestPaths(text.size() + 1);
        // The last offset that no token crosses: every path passes through it, whatever follows.
        std::size_t stableEnd = 0;
        std::size_t maxTokenEnd = 0;
        for (std::size_t start = 0; start < text.size();) {
            if (start == maxTokenEnd)
                stableEnd = start;
            if (!word.isComplete && start + getVocabulary().maxByteCount() > text.size())
                break;
            const auto extendPath = [&](std::size_t byteCount, TokenId id, double tokenScore) {
                const double score = bestPaths[start].score + tokenScore;
                if (PathEnd& best = bestPaths[start + byteCount]; best.byteCount == 0 || score > best.score)
                    best = {score, id, static_cast<std::uint32_t>(byteCount)};
                maxTokenEnd = std::max(maxTokenEnd, start + byteCount);
            };
            const std::size_t characterBytes = getCharacterAt(text, start).size();
            bool isKnownCharacter = false;
            getVocabulary().forEachPrefix(Vocabulary::root, text.substr(start), [&](std::size_t byteCount, TokenId id) {
                extendPath(byteCount, id, m_scores[id]);
                isKnownCharacter = isKnownCharacter || byteCount == characterBytes;
            });
            if (!isKnownCharacter)
                extendPath(characterBytes, m_unknownId, m_unknownScore);
            start += characterBytes;
        }

        const auto initialSize = std::ssize(ids);
        for (std::size_t end = word.isComplete ? text.size() : stableEnd; end > 0; end -= bestPaths[end].byteCount) {
            // Consecutive unknown tokens are fused.
            const TokenId id = bestPaths[end].id;
            if (id != m_unknownId || std::ssize(ids) == initialSize || ids.back() != m_unknownId)
                ids.push_back(id);
        }
        std::reverse(ids.begin() + initialSize, ids.end());
    }

private:
    /// SentencePiece scores an unknown character this far below the lowest token score.
    static constexpr double unknownPenalty = 10;

    /// The score and the last token of the best path to an offset.
    struct PathEnd {
        double score = 0;
        TokenId id = 0;
        std::uint32_t byteCount = 0;
    };

    std::vector<double> m_scores;
    TokenId m_unknownId;
    double m_unknownScore;
};

} // namespace

std::unique_ptr<SubwordModel> readUnigram(const JsonField& model, TokenId unknownId)
{
    const JsonField entries = model["vocab"];
    Vocabulary vocabulary(model.getSource());
    std::vector<double> scores;
    for (const simdjson::dom::element entry : entries.getArray()) {
        std::string_view token;
        double score = 0;
        if (entry.at(0).get(token) != simdjson::SUCCESS || entry.at(1).get(score) != simdjson::SUCCESS)
            entries.throwMalformed(fmt::format("a list of [token, score] pairs, but entry {} is not", scores.size()));
        vocabulary.insert(token, static_cast<TokenId>(scores.size()));
        scores.push_back(score);
    }
    if (unknownId >= std::ssize(scores))
        entries.throwMalformed(fmt::format("a list that includes the unknown token's id {}", unknownId));
    return std::make_unique<UnigramModel>(std::move(vocabulary), std::move(scores), unknownId);
}

} // namespace taskscape::tokenization
