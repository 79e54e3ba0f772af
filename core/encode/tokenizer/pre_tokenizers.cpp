#include "core/encode/tokenizer/pre_tokenizers.h"

#include "core/encode/tokenizer/unicode.h"

#include <array>

namespace taskscape::tokenization {
namespace {

bool splitAtWhitespace(Segment segment, bool isolatePunctuation, const WordConsumer& consume)
{
    const std::string_view text = segment.text;
    std::size_t wordStart = 0;
    for (std::size_t offset = 0; offset < text.size();) {
        const std::size_t start = offset;
        const char32_t codePoint = readCodePoint(text, offset);
        const bool isPunctuation = isolatePunctuation && getBertCategory(codePoint) == BertCategory::Punctuation;
        if (!isPunctuation && !isWhitespace(codePoint))
            continue;
        if (start > wordStart && !consume({text.substr(wordStart, start - wordStart)}))
            return false;
        if (isPunctuation && !consume({text.substr(start, offset - start)}))
            return false;
        wordStart = offset;
    }
    return wordStart == text.size() || consume({text.substr(wordStart), segment.isComplete});
}

bool splitAtMetaspace(Segment segment, const MetaspaceOptions& options, const WordConsumer& consume)
{
    if (segment.text.empty())
        return true;
    std::string word;
    for (std::size_t offset = 0; offset < segment.text.size();) {
        const std::string_view character = getCharacterAt(segment.text, offset);
        const bool isSpace = character == " " || character == options.replacement;
        if (isSpace && options.split && !word.empty()) {
            if (!consume({word}))
                return false;
            word.clear();
        }
        if (isSpace || (offset == 0 && options.addPrefix))
            word += options.replacement;
        if (!isSpace)
            word += character;
        offset += character.size();
    }
    return consume({word, segment.isComplete});
}

/// The length of the match of GPT-2's pattern at the start of the non-empty `text`. The alternatives are an English
/// contraction; an optional space and a run of letters, of numbers or of other characters; and a run of whitespace.
std::size_t matchByteLevelPattern(std::string_view text)
{
    if (text.front() == '\'')
        for (const std::string_view contraction : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"})
            if (text.starts_with(contraction))
                return contraction.size();

    std::size_t lastStart = text.front() == ' ' && text.size() > 1 ? 1 : 0;
    std::size_t end = lastStart;
    const PatternClass runClass = getPatternClass(readCodePoint(text, end));
    for (std::size_t next = end; next < text.size() && getPatternClass(readCodePoint(text, next)) == runClass;)
        lastStart = std::exchange(end, next);
    // A run of several whitespace characters leaves its last one to the match that follows.
    return runClass == PatternClass::Whitespace && end < text.size() && lastStart > 0 ? lastStart : end;
}

/// Printable Latin-1 bytes map to themselves, and the others to U+0100 onwards in ascending order.
constexpr auto byteLevelAlphabet = [] {
    std::array<char32_t, 256> alphabet{};
    char32_t nextSubstitute = 0x100;
    for (char32_t byte = 0; byte < alphabet.size(); ++byte)
        alphabet[byte] = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD) ? byte : nextSubstitute++;
    return alphabet;
}();

bool splitByteLevel(Segment segment, bool addPrefixSpace, const WordConsumer& consume)
{
    // A match depends on at most this many bytes after it: "'" followed by "l" may yet become "'ll".
    constexpr std::size_t lookaheadBytes = 2;
    std::string prefixed;
    std::string_view text = segment.text;
    if (addPrefixSpace && !text.empty() && text.front() != ' ') {
        prefixed.append(" ").append(text);
        text = prefixed;
    }
    std::string word;
    while (!text.empty()) {
        const std::size_t length = matchByteLevelPattern(text);
        if (!segment.isComplete && length + lookaheadBytes > text.size())
            break;
        word.clear();
        for (const char byte : text.substr(0, length))
            appendCodePoint(word, byteLevelAlphabet[static_cast<unsigned char>(byte)]);
        if (!consume({word}))
            return false;
        text.remove_prefix(length);
    }
    return true;
}

} // namespace

PreTokenizer makeBertPreTokenizer()
{
    return [](Segment segment, const WordConsumer& consume) { return splitAtWhitespace(segment, true, consume); };
}

PreTokenizer makeWhitespaceSplit()
{
    return [](Segment segment, const WordConsumer& consume) { return splitAtWhitespace(segment, false, consume); };
}

PreTokenizer makeMetaspace(const MetaspaceOptions& options)
{
    return [=](Segment segment, const WordConsumer& consume) { return splitAtMetaspace(segment, options, consume); };
}

PreTokenizer makeByteLevel(bool addPrefixSpace)
{
    return
        [=](Segment segment, const WordConsumer& consume) { return splitByteLevel(segment, addPrefixSpace, consume); };
}

PreTokenizer chainPreTokenizers(PreTokenizer first, PreTokenizer second)
{
    return [first = std::move(first), second = std::move(second)](Segment segment, const WordConsumer& consume) {
        return first(segment, [&](Segment word) { return second(word, consume); });
    };
}

} // namespace taskscape::tokenization
