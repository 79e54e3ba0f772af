#pragma once

#include <unicode/utf8.h>

#include <string>
#include <string_view>

// UTF-8 access, and the character properties that the `tokenizers` library uses. That library takes them from several
// Unicode versions, so each function here is pinned to one version, whichever version ICU has.
namespace taskscape::tokenization {

/// Decodes the code point at `offset` of valid UTF-8 `text`, and advances `offset` past it.
[[nodiscard]] inline char32_t readCodePoint(std::string_view text, std::size_t& offset)
{
    UChar32 codePoint = 0;
    U8_NEXT_UNSAFE(text, offset, codePoint);
    return static_cast<char32_t>(codePoint);
}

/// The bytes of the code point at `offset` of valid UTF-8 `text`.
[[nodiscard]] inline std::string_view getCharacterAt(std::string_view text, std::size_t offset)
{
    return text.substr(offset, 1 + U8_COUNT_TRAIL_BYTES_UNSAFE(text[offset]));
}

/// The largest offset, at most `offset`, that is not inside a UTF-8 sequence. `text` may be invalid UTF-8.
[[nodiscard]] std::size_t floorToCodePoint(std::string_view text, std::size_t offset);
void appendCodePoint(std::string& text, char32_t codePoint);
/// Replaces each maximal invalid subsequence of `text` with U+FFFD.
[[nodiscard]] std::string replaceInvalidUtf8(std::string_view text);

/// The White_Space property.
[[nodiscard]] bool isWhitespace(char32_t codePoint);
/// `text`, valid UTF-8, without its trailing White_Space characters.
[[nodiscard]] std::string_view trimTrailingWhitespace(std::string_view text);
/// `\w` of Unicode regular expressions (UTS #18, annex C).
[[nodiscard]] bool isWordCharacter(char32_t codePoint);

enum class BertCategory { Control, NonspacingMark, Punctuation, Other };
/// From the general category in Unicode 8. Every ASCII symbol counts as punctuation.
[[nodiscard]] BertCategory getBertCategory(char32_t codePoint);
/// Whether BERT's NFD, which is that of Unicode 9, has data for `codePoint`.
[[nodiscard]] bool isAssignedInUnicode9(char32_t codePoint);
/// Appends the full, context-free lowercase mapping of Unicode 17.
void appendLowercase(std::string& text, char32_t codePoint);

enum class PatternClass { Letter, Number, Whitespace, Other };
/// Which of `\p{L}`, `\p{N}` and `\s` matches in Unicode 16.
[[nodiscard]] PatternClass getPatternClass(char32_t codePoint);

} // namespace taskscape::tokenization
