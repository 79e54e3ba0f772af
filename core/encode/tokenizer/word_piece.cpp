#include "core/encode/tokenizer/subword_models.h"
#include "core/encode/tokenizer/unicode.h"

#include <algorithm>

namespace taskscape::tokenization {
namespace {

class WordPieceModel final : public SubwordModel {
public:
    WordPieceModel(Vocabulary vocabulary, const WordPieceOptions& options)
        : SubwordModel(std::move(vocabulary)), m_unknownId(getVocabulary().getId(options.unknownToken)),
          m_continuationNode(getVocabulary().findNode(options.continuationPrefix)),
          m_maxWordLength(options.maxWordLength)
    {
    }

    void appendIds(Segment word, std::vector<TokenId>& ids) const override
    {
        if (isTooLong(word.text)) {
            ids.push_back(m_unknownId);
            return;
        }
        // One more character could make the whole word unknown.
        if (!word.isComplete)
            return;
        const std::size_t initialSize = ids.size();
        std::optional node = Vocabulary::root;
        for (std::string_view text = word.text; !text.empty(); node = m_continuationNode) {
            const auto match = node ? getVocabulary().findLongestPrefix(*node, text) : Vocabulary::Match{};
            if (match.byteCount == 0) {
                ids.resize(initialSize);
                ids.push_back(m_unknownId);
                return;
            }
            ids.push_back(match.id);
            text.remove_prefix(match.byteCount);
        }
    }

private:
    [[nodiscard]] bool isTooLong(std::string_view word) const
    {
        return std::ssize(word) > m_maxWordLength &&
               std::ranges::count_if(word, [](char byte) { return !U8_IS_TRAIL(byte); }) > m_maxWordLength;
    }

    TokenId m_unknownId;
    std::optional<Vocabulary::Node> m_continuationNode;
    std::int32_t m_maxWordLength;
};

} // namespace

std::unique_ptr<SubwordModel> makeWordPiece(Vocabulary vocabulary, const WordPieceOptions& options)
{
    return std::make_unique<WordPieceModel>(std::move(vocabulary), options);
}

} // namespace taskscape::tokenization
