#include "core/formats/text_lines.h"

#include "core/base/errors.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace taskscape {
namespace {

/// Null if there is no mark.
const char* markedEncoding(std::string_view bytes, std::int32_t* markSize = nullptr)
{
    UErrorCode status = U_ZERO_ERROR;
    return ucnv_detectUnicodeSignature(bytes.data(), static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), 8)),
                                       markSize, &status);
}

/// Past the quoted cell whose opening quote is at `place`; or just past that quote, if it opens no cell.
std::size_t pastQuote(std::string_view text, std::size_t place, char separator)
{
    const std::size_t before =
        place == 0 ? std::string_view::npos : text.find_last_not_of(separator == ' ' ? "" : " ", place - 1);
    if (before != std::string_view::npos && text[before] != separator && text[before] != '\n' && text[before] != '\r')
        return place + 1;
    do {
        place = std::min(text.find('"', place + 1), text.size() - 1) + 1;
    } while (place < text.size() && text[place] == '"');
    return place;
}

} // namespace

bool isText(std::string_view start)
{
    const auto controls =
        std::ranges::count_if(start, [](unsigned char byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); });
    // A stray one gets into a cell now and then; of binary data, a tenth or more are such bytes.
    return markedEncoding(start) || controls <= 2 + std::ssize(start) / 200;
}

Blob wholeText(const Input& input, const Progress& progress)
{
    Blob blob = input.whole(progress);
    std::int32_t markSize = 0;
    const char* encoding = markedEncoding(blob.bytes, &markSize);
    blob.bytes.remove_prefix(markSize);
    if (!encoding || std::string_view(encoding) == "UTF-8")
        return blob;
    if (blob.bytes.size() > 1e9)
        throw InputError("{} is {} text of more than 1 GB. Save it as UTF-8.", input.source, encoding);
    std::string text;
    icu::UnicodeString(blob.bytes.data(), static_cast<std::int32_t>(blob.bytes.size()), encoding).toUTF8String(text);
    return Blob::of(std::move(text));
}

std::vector<std::string_view> makePieces(std::string_view text, std::optional<char> separator)
{
    constexpr std::size_t pieceBytes = 256 << 10;
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        std::size_t end = 0;
        for (std::size_t scanned = 0; end <= scanned && end < text.size();) {
            end = std::min(text.find_first_of("\r\n", std::max(scanned, pieceBytes)), text.size() - 1) + 1;
            while (separator && scanned < end) {
                const std::size_t quote = text.substr(0, end).find('"', scanned);
                if (quote == std::string_view::npos)
                    break;
                scanned = pastQuote(text, quote, *separator);
            }
        }
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(end);
    }
    return pieces;
}

std::ptrdiff_t getLineNumber(std::string_view text, const char* place)
{
    return 1 + std::max(std::count(text.data(), place, '\n'), std::count(text.data(), place, '\r'));
}

} // namespace taskscape
