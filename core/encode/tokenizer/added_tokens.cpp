#include "core/encode/tokenizer/added_tokens.h"

#include "core/encode/tokenizer/unicode.h"

#include <algorithm>

namespace taskscape::tokenization {
namespace {

bool hasAdjacentWordCharacter(std::string_view text, std::size_t start, std::size_t end)
{
    const auto isWordCharacterAt = [&](std::size_t offset) { return isWordCharacter(readCodePoint(text, offset)); };
    return (start > 0 && isWordCharacterAt(floorToCodePoint(text, start - 1))) ||
           (end < text.size() && isWordCharacterAt(end));
}

std::size_t skipUnicodeWhitespace(std::string_view text, std::size_t offset)
{
    for (std::size_t next = offset; next < text.size() && isWhitespace(readCodePoint(text, next));)
        offset = next;
    return offset;
}

} // namespace

void AddedTokenMatcher::insert(std::string_view pattern, const AddedToken& token, std::optional<TokenId> id)
{
    if (pattern.empty() || m_patterns.findId(pattern))
        return;
    m_patterns.insert(pattern, static_cast<TokenId>(m_entries.size()));
    m_entries.push_back({token, id});
    m_firstBytes.set(static_cast<unsigned char>(pattern.front()));
    m_hasStripLeft = m_hasStripLeft || token.stripLeft;
}

bool AddedTokenMatcher::split(Segment segment, const WordConsumer& consumeText,
                              const std::function<bool(TokenId)>& consumeId) const
{
    const std::string_view text = segment.text;
    // In a prefix, a match is certain only if the longest pattern and one more character fit after its start.
    const std::size_t uncertainBytes = segment.isComplete ? 0 : std::min(text.size(), m_patterns.maxByteCount());
    const std::size_t searchEnd = floorToCodePoint(text, text.size() - uncertainBytes);
    std::size_t consumedEnd = 0;
    const auto getPendingText = [&](std::size_t end, bool stripWhitespace) {
        const std::string_view pending = text.substr(consumedEnd, std::max(end, consumedEnd) - consumedEnd);
        return stripWhitespace ? trimTrailingWhitespace(pending) : pending;
    };

    for (std::size_t offset = 0; offset < searchEnd;) {
        const std::size_t start = offset;
        const auto match = m_firstBytes[static_cast<unsigned char>(text[start])]
                               ? m_patterns.findLongestPrefix(Vocabulary::root, text.substr(start))
                               : Vocabulary::Match{};
        offset += std::max<std::size_t>(match.byteCount, 1);
        if (match.byteCount == 0)
            continue;
        const auto& [token, id] = m_entries[match.id];
        if (!id || (token.isSingleWord && hasAdjacentWordCharacter(text, start, offset)))
            continue;
        const std::string_view pending = getPendingText(start, token.stripLeft);
        if ((!pending.empty() && !consumeText({pending})) || !consumeId(*id))
            return false;
        consumedEnd = token.stripRight ? skipUnicodeWhitespace(text, std::max(offset, consumedEnd)) : offset;
    }
    const std::string_view pending = getPendingText(searchEnd, !segment.isComplete && m_hasStripLeft);
    return pending.empty() || consumeText({pending, segment.isComplete});
}

} // namespace taskscape::tokenization
