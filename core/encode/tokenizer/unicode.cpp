#include "core/encode/tokenizer/unicode.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <array>
#include <span>

namespace taskscape::tokenization {
namespace {

struct CodePointRange {
    char32_t first;
    char32_t last;
};

// Letters and numbers added after Unicode 15.0, the version of ICU 72.
constexpr auto unicode16Letters = std::to_array<CodePointRange>(
    {{0x1C89, 0x1C8A},   {0xA7CB, 0xA7CD},   {0xA7DA, 0xA7DC},   {0x105C0, 0x105F3}, {0x10D4A, 0x10D65},
     {0x10D6F, 0x10D85}, {0x10EC2, 0x10EC4}, {0x11380, 0x11389}, {0x1138B, 0x1138B}, {0x1138E, 0x1138E},
     {0x11390, 0x113B5}, {0x113B7, 0x113B7}, {0x113D1, 0x113D1}, {0x113D3, 0x113D3}, {0x11BC0, 0x11BE0},
     {0x13460, 0x143FA}, {0x16100, 0x1611D}, {0x16D40, 0x16D6C}, {0x18CFF, 0x18CFF}, {0x1E5D0, 0x1E5ED},
     {0x1E5F0, 0x1E5F0}, {0x2EBF0, 0x2EE5D}});
constexpr auto unicode16Numbers = std::to_array<CodePointRange>({{0x10D40, 0x10D49},
                                                                 {0x116D0, 0x116E3},
                                                                 {0x11BF0, 0x11BF9},
                                                                 {0x16130, 0x16139},
                                                                 {0x16D70, 0x16D79},
                                                                 {0x1CCF0, 0x1CCF9},
                                                                 {0x1E5F1, 0x1E5FA}});

struct LowercaseRange {
    CodePointRange uppercase;
    char32_t firstLowercase;
};
// Case pairs added after Unicode 15.0.
constexpr auto unicode17Lowercase = std::to_array<LowercaseRange>({{{0x1C89, 0x1C89}, 0x1C8A},
                                                                   {{0xA7CB, 0xA7CB}, 0x264},
                                                                   {{0xA7CC, 0xA7CC}, 0xA7CD},
                                                                   {{0xA7CE, 0xA7CE}, 0xA7CF},
                                                                   {{0xA7D2, 0xA7D2}, 0xA7D3},
                                                                   {{0xA7D4, 0xA7D4}, 0xA7D5},
                                                                   {{0xA7DA, 0xA7DA}, 0xA7DB},
                                                                   {{0xA7DC, 0xA7DC}, 0x19B},
                                                                   {{0x10D50, 0x10D65}, 0x10D70},
                                                                   {{0x16EA0, 0x16EB8}, 0x16EBB}});

bool containsCodePoint(std::span<const CodePointRange> ranges, char32_t codePoint)
{
    return std::ranges::any_of(
        ranges, [&](const CodePointRange& range) { return codePoint >= range.first && codePoint <= range.last; });
}

bool isAssignedInUnicode(char32_t codePoint, std::uint8_t majorVersion)
{
    std::array<std::uint8_t, U_MAX_VERSION_LENGTH> age{};
    u_charAge(static_cast<UChar32>(codePoint), age.data());
    return age[0] != 0 && age[0] <= majorVersion;
}

std::uint32_t getCategoryMask(char32_t codePoint)
{
    return U_GET_GC_MASK(static_cast<UChar32>(codePoint));
}

} // namespace

std::size_t floorToCodePoint(std::string_view text, std::size_t offset)
{
    if (offset >= text.size())
        return text.size();
    for (std::size_t distance = 0; distance < U8_MAX_LENGTH && distance <= offset; ++distance)
        if (!U8_IS_TRAIL(text[offset - distance]))
            return offset - distance;
    return offset;
}

void appendCodePoint(std::string& text, char32_t codePoint)
{
    std::array<char, U8_MAX_LENGTH> bytes{};
    std::size_t byteCount = 0;
    U8_APPEND_UNSAFE(bytes, byteCount, codePoint);
    text.append(bytes.data(), byteCount);
}

std::string replaceInvalidUtf8(std::string_view text)
{
    std::string result;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    for (std::size_t offset = 0; offset < text.size();) {
        UChar32 codePoint = 0;
        // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): inside ICU's macro.
        U8_NEXT_OR_FFFD(bytes, offset, text.size(), codePoint);
        appendCodePoint(result, static_cast<char32_t>(codePoint));
    }
    return result;
}

bool isWhitespace(char32_t codePoint)
{
    if (codePoint < 0x80)
        return codePoint == ' ' || (codePoint >= '\t' && codePoint <= '\r');
    return u_isUWhiteSpace(static_cast<UChar32>(codePoint));
}

std::string_view trimTrailingWhitespace(std::string_view text)
{
    while (!text.empty()) {
        const std::size_t start = floorToCodePoint(text, text.size() - 1);
        if (std::size_t offset = start; !isWhitespace(readCodePoint(text, offset)))
            break;
        text = text.substr(0, start);
    }
    return text;
}

bool isWordCharacter(char32_t codePoint)
{
    return u_isUAlphabetic(static_cast<UChar32>(codePoint)) ||
           (getCategoryMask(codePoint) & (U_GC_M_MASK | U_GC_ND_MASK | U_GC_PC_MASK)) ||
           u_hasBinaryProperty(static_cast<UChar32>(codePoint), UCHAR_JOIN_CONTROL) ||
           containsCodePoint(unicode16Letters, codePoint) || containsCodePoint(unicode16Numbers, codePoint);
}

BertCategory getBertCategory(char32_t codePoint)
{
    using enum BertCategory;
    if (codePoint >= ' ' && codePoint <= '~') {
        const bool isLetter = (codePoint | 0x20) >= 'a' && (codePoint | 0x20) <= 'z';
        return isLetter || codePoint == ' ' || (codePoint >= '0' && codePoint <= '9') ? Other : Punctuation;
    }
    // The characters whose category has changed since Unicode 8.
    switch (codePoint) {
    case 0x166D:
    case 0x111C9:
        return Punctuation;
    case 0x1734:
    case 0x1171E:
        return NonspacingMark;
    case 0x1885:
    case 0x1886:
    case 0xA9BD:
        return Other;
    default:
        break;
    }
    const std::uint32_t mask = getCategoryMask(codePoint);
    const BertCategory category = mask & (U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK) ? Control
                                  : mask & U_GC_MN_MASK                               ? NonspacingMark
                                  : mask & U_GC_P_MASK                                ? Punctuation
                                                                                      : Other;
    return category != Other && isAssignedInUnicode(codePoint, 8) ? category : Other;
}

bool isAssignedInUnicode9(char32_t codePoint)
{
    return isAssignedInUnicode(codePoint, 9);
}

void appendLowercase(std::string& text, char32_t codePoint)
{
    // The only unconditional mapping to more than one character.
    if (codePoint == 0x130) {
        text += "i\u0307";
        return;
    }
    for (const auto& [uppercase, firstLowercase] : unicode17Lowercase)
        if (codePoint >= uppercase.first && codePoint <= uppercase.last)
            return appendCodePoint(text, firstLowercase + (codePoint - uppercase.first));
    appendCodePoint(text, static_cast<char32_t>(u_tolower(static_cast<UChar32>(codePoint))));
}

PatternClass getPatternClass(char32_t codePoint)
{
    using enum PatternClass;
    if (isWhitespace(codePoint))
        return Whitespace;
    if (codePoint >= 0x80 && !isAssignedInUnicode(codePoint, 16))
        return containsCodePoint(unicode16Letters, codePoint)   ? Letter
               : containsCodePoint(unicode16Numbers, codePoint) ? Number
                                                                : Other;
    const std::uint32_t mask = getCategoryMask(codePoint);
    return mask & U_GC_L_MASK ? Letter : mask & U_GC_N_MASK ? Number : Other;
}

} // namespace taskscape::tokenization
