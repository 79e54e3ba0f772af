#include "core/figure/excerpt.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <utility>

namespace taskscape {
namespace {

bool isDirectionalOverride(UChar32 character)
{
    return (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
}

icu::UnicodeString toSingleLine(std::string_view text)
{
    const auto decoded = icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())});
    icu::UnicodeString line;
    bool needsSpace = false;
    for (std::int32_t offset = 0; offset < decoded.length(); offset = decoded.moveIndex32(offset, 1)) {
        const UChar32 character = decoded.char32At(offset);
        if (u_isUWhiteSpace(character) != 0 || u_charType(character) == U_CONTROL_CHAR) {
            needsSpace = line.length() > 0;
        } else if (!isDirectionalOverride(character)) {
            if (std::exchange(needsSpace, false))
                line.append(u' ');
            line.append(character);
        }
    }
    return line;
}

Index getColumnWidth(UChar32 character)
{
    const std::int32_t width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    return u_charType(character) == U_NON_SPACING_MARK ? 0 : width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

/// The offset at which the line from `start` ends: at a space in its last third, or else at `maxWidth` columns.
std::int32_t findLineEnd(const icu::UnicodeString& text, std::int32_t start, Index maxWidth)
{
    std::int32_t lastSpace = -1;
    Index width = 0;
    for (std::int32_t offset = start; offset < text.length(); offset = text.moveIndex32(offset, 1)) {
        const UChar32 character = text.char32At(offset);
        if (character == UChar32{' '} && 3 * width >= 2 * maxWidth)
            lastSpace = offset;
        width += getColumnWidth(character);
        if (width > maxWidth)
            return lastSpace >= 0 ? lastSpace : offset;
    }
    return text.length();
}

} // namespace

std::string makeWrappedExcerpt(std::string_view text, Index lineWidth, Index maxLineCount)
{
    // Enough for the longest UTF-8 sequence and several combining marks in each column.
    constexpr Index maxBytesPerColumn = 16;
    std::size_t byteCount = std::min<std::size_t>(text.size(), maxBytesPerColumn * lineWidth * maxLineCount);
    while (byteCount > 0 && byteCount < text.size() && (text[byteCount] & 0xC0) == 0x80)
        --byteCount;
    const icu::UnicodeString line = toSingleLine(text.substr(0, byteCount));
    std::string excerpt;
    std::int32_t start = 0;
    for (Index index = 0; index < maxLineCount && start < line.length(); ++index) {
        std::int32_t end = findLineEnd(line, start, lineWidth);
        // The ellipsis takes one column.
        if (index + 1 == maxLineCount && (end < line.length() || byteCount < text.size()))
            end = findLineEnd(line, start, lineWidth - 1);
        line.tempSubStringBetween(start, end).toUTF8String(excerpt.append(index > 0 ? "\n" : ""));
        start = line.charAt(end) == u' ' ? end + 1 : end;
    }
    return start < line.length() || byteCount < text.size() ? excerpt + "…" : excerpt;
}

std::string makeExcerpt(std::string_view text, Index maxWidth)
{
    return makeWrappedExcerpt(text, maxWidth, 1);
}

std::string_view markIfEmpty(std::string_view text)
{
    return text.find_first_not_of(" \t\r\n") == std::string_view::npos ? "(empty)" : text;
}

} // namespace taskscape
