#include "core/formats/json_text.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/text_lines.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace taskscape {
namespace {

constexpr std::size_t notFound = std::string_view::npos;

/// The offset past the string whose opening quote is at `offset`, or the size of `text` if it is not closed.
std::size_t skipJsonString(std::string_view text, std::size_t offset)
{
    for (++offset; offset < text.size() && text[offset] != '"';)
        offset += text[offset] == '\\' ? 2 : 1;
    return std::min(offset + 1, text.size());
}

/// The offset past the bracket that closes the one at the start of `text`, or `notFound`.
std::size_t skipJsonContainer(std::string_view text)
{
    for (std::size_t offset = 0, depth = 0; offset < text.size();) {
        const char letter = text[offset];
        offset = letter == '"' ? skipJsonString(text, offset) : offset + 1;
        depth += letter == '{' || letter == '[' ? 1 : 0;
        if ((letter == '}' || letter == ']') && --depth == 0)
            return offset;
    }
    return notFound;
}

/// Whether the first tokens are those of an object or an array, as JSON or Python's `repr` writes one.
bool hasJsonOpening(std::string_view text)
{
    const std::string_view inside = trimmed(text.substr(1), jsonWhitespace);
    if (text.front() == '{')
        return inside.empty() || std::string_view("\"'}").contains(inside.front()) || text[1] == '\n' ||
               text[1] == '\r';
    return inside.empty() || std::string_view("{[]\"-0123456789").contains(inside.front()) ||
           std::ranges::any_of(std::array{"true", "false", "null", "NaN", "Infinity"},
                               [&](const char* word) { return inside.starts_with(word); });
}

/// The offset of the first line break from `offset` on that lies between two top-level values, or `notFound`.
/// `opening` is the bracket that each of them starts with.
std::size_t findSequenceBoundary(std::string_view text, std::size_t offset, char opening)
{
    const char closing = opening == '{' ? '}' : ']';
    while ((offset = text.find('\n', offset)) != notFound) {
        const std::size_t before = text.find_last_not_of(jsonWhitespace, offset);
        const std::size_t after = text.find_first_not_of(jsonWhitespace, offset);
        if (before != notFound && after != notFound && text[before] == closing && text[after] == opening)
            return offset;
        offset = after;
    }
    return notFound;
}

/// The offset of the first comma from `offset` on that follows a closing bracket and precedes `prefix`.
std::size_t findElementBoundary(std::string_view text, std::size_t offset, std::string_view prefix)
{
    for (; (offset = text.find(prefix, offset)) != notFound; ++offset) {
        const std::size_t comma = text.find_last_not_of(jsonWhitespace, offset - 1);
        const std::size_t before = text[comma] == ',' ? text.find_last_not_of(jsonWhitespace, comma - 1) : notFound;
        if (before != notFound && text[before] == (prefix.front() == '{' ? '}' : ']'))
            return comma;
    }
    return notFound;
}

/// Replaces the tokens that Python writes and JSON parsers reject. Line breaks are kept.
std::string replaceNonStandardTokens(std::string_view text)
{
    constexpr std::size_t maxSafeIntegerLength = 18;
    std::string replaced;
    replaced.reserve(text.size() + text.size() / 8);
    std::size_t copiedCount = 0;
    const auto isInToken = [](char letter) { return letter > ' ' && !std::string_view(",:[]{}\"").contains(letter); };
    for (std::size_t offset = 0, end = 0; offset < text.size(); offset = end) {
        end = text[offset] == '"' ? skipJsonString(text, offset) : offset + 1;
        if (!isInToken(text[offset]))
            continue;
        end = std::find_if_not(text.begin() + end, text.end(), isInToken) - text.begin();
        const std::string_view token = text.substr(offset, end - offset);
        const bool isLongInteger = token.size() > maxSafeIntegerLength &&
                                   token.find_first_not_of("-0123456789") == notFound &&
                                   !parseNumber<std::int64_t>(token) && !parseNumber<std::uint64_t>(token);
        if (!isLongInteger && token != "NaN" && token != "Infinity" && token != "-Infinity")
            continue;
        replaced.append(text.substr(copiedCount, offset - copiedCount));
        replaced.append(isLongInteger ? fmt::format("\"{}\"", token) : "null");
        copiedCount = end;
    }
    return replaced.append(text.substr(copiedCount));
}

/// simdjson does not say where an error is, so nlohmann's parser goes over invalid text again, building nothing.
struct JsonErrorLocator : nlohmann::json::json_sax_t {
    std::size_t offset = 0;
    std::string cause = fmt::format("it is nested more than {} deep", maxNesting);
    int depth = 0;

    bool null() override { return true; }
    bool boolean(bool) override { return true; }
    bool number_integer(number_integer_t) override { return true; }
    bool number_unsigned(number_unsigned_t) override { return true; }
    bool number_float(number_float_t, const string_t&) override { return true; }
    bool string(string_t&) override { return true; }
    bool binary(binary_t&) override { return true; }
    bool key(string_t&) override { return true; }
    bool start_object(std::size_t) override { return ++depth <= maxNesting; }
    bool start_array(std::size_t) override { return ++depth <= maxNesting; }
    bool end_object() override { return --depth >= 0; }
    bool end_array() override { return --depth >= 0; }
    bool parse_error(std::size_t position, const std::string&, const nlohmann::json::exception& error) override
    {
        const std::string_view message = error.what();
        const std::size_t start = message.contains(" - ") ? message.find(" - ") + 3 : message.find("] ") + 2;
        offset = std::max<std::size_t>(position, 1) - 1;
        cause = message.substr(start, std::min<std::size_t>(message.find("; last read") - start, 120));
        return false;
    }
};

} // namespace

bool isJsonInput(const Input& input, std::string_view start)
{
    // Enough for the first cell of a delimited file, even if it is a long vector.
    constexpr std::size_t probeBytes = 256 << 10;
    const auto decode = [&](std::string bytes) {
        Blob text = wholeText(Input::ofBlob(input.source, Blob::of(std::move(bytes))), {});
        text.bytes = trimmed(text.bytes, jsonWhitespace);
        return text;
    };
    if (!isText(start))
        return false;
    const std::string name = lowerCase(input.source);
    const bool hasJsonName = std::ranges::any_of(std::array{".json", ".jsonl", ".ndjson"},
                                                 [&](const char* extension) { return name.ends_with(extension); });
    if (const Blob opening = decode(std::string(start));
        !opening.bytes.starts_with('{') && !opening.bytes.starts_with('['))
        return hasJsonName && (opening.bytes.starts_with("//") || opening.bytes.starts_with("/*"));
    if (hasJsonName)
        return true;

    const Blob text = decode(input.start(probeBytes));
    if (!hasJsonOpening(text.bytes))
        return false;
    // In delimited text, further cells follow the first on its line.
    const std::string_view rest = text.bytes.substr(std::min(skipJsonContainer(text.bytes), text.bytes.size()));
    const std::string_view restOfLine = trimmed(rest.substr(0, rest.find_first_of("\r\n")), ", \t");
    return restOfLine.empty() || (text.bytes.starts_with('{') && restOfLine.starts_with('{'));
}

bool isJsonSequence(std::string_view text)
{
    return !text.empty() && findSequenceBoundary(text, 0, text.front()) != notFound &&
           skipJsonContainer(text) != text.size();
}

std::vector<std::string_view> splitJsonValues(std::string_view text, bool isSequence)
{
    constexpr std::size_t chunkBytes = 256 << 10;
    text = trimmed(text, jsonWhitespace);
    if (text.size() <= chunkBytes || (text.front() != '{' && text.front() != '['))
        return {text};
    // Records usually start with the same key, which nested objects lack.
    const std::size_t firstKey = text.find_first_not_of(jsonWhitespace, 1);
    const std::string_view prefix =
        text.substr(0, text.front() == '{' && text[firstKey] == '"' ? skipJsonString(text, firstKey) : 1);
    std::vector<std::string_view> chunks;
    for (std::size_t boundary = 0; boundary != notFound;) {
        boundary = isSequence ? findSequenceBoundary(text, chunkBytes, prefix.front())
                              : findElementBoundary(text, chunkBytes, prefix);
        chunks.push_back(text.substr(0, boundary));
        if (boundary != notFound)
            text = trimmed(text.substr(boundary + 1), jsonWhitespace);
    }
    return chunks;
}

std::optional<simdjson::dom::element> JsonParser::parseDocument(std::string_view text)
{
    m_buffer.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    m_buffer = text;
    return parseBuffer();
}

std::optional<simdjson::dom::element> JsonParser::parseValues(std::string_view text, bool isSequence)
{
    m_buffer.reserve(text.size() + 2 + simdjson::SIMDJSON_PADDING);
    m_buffer.assign("[").append(text).append("]");
    for (std::size_t offset = 0;
         isSequence && (offset = findSequenceBoundary(m_buffer, offset, text.front())) != notFound;)
        m_buffer[offset] = ',';
    return parseBuffer();
}

std::optional<simdjson::dom::element> JsonParser::parseBuffer()
{
    simdjson::dom::element root;
    const auto parse = [&] {
        m_buffer.reserve(m_buffer.size() + simdjson::SIMDJSON_PADDING);
        const simdjson::error_code allocation = m_parser.capacity() < m_buffer.size()
                                                    ? m_parser.allocate(m_buffer.size(), maxNesting + 2)
                                                    : simdjson::SUCCESS;
        const simdjson::error_code error = allocation ? allocation : m_parser.parse(m_buffer).get(root);
        if (error == simdjson::MEMALLOC)
            throw std::bad_alloc();
        return error == simdjson::SUCCESS;
    };
    if (parse())
        return root;
    m_buffer = replaceNonStandardTokens(m_buffer);
    return parse() ? std::optional(root) : std::nullopt;
}

void throwJsonSyntaxError(std::string_view text, bool isSequence, const std::string& source)
{
    const std::string standard = replaceNonStandardTokens(text);
    std::string_view rest = trimmed(standard, jsonWhitespace);
    const bool hasLines = isSequence && skipJsonContainer(rest) <= rest.find('\n');
    while (!rest.empty()) {
        const std::string_view document = rest.substr(0, hasLines     ? rest.find('\n')
                                                         : isSequence ? findSequenceBoundary(rest, 0, rest.front())
                                                                      : notFound);
        if (JsonErrorLocator locator; !nlohmann::json::sax_parse(document, &locator))
            throw InputError("{}, line {}: invalid JSON: {}. Correct it, or save the file again.", source,
                             getLineNumber(standard, document.data() + std::min(locator.offset, document.size())),
                             printable(locator.cause));
        if (isSequence && document.front() != trimmed(standard, jsonWhitespace).front())
            throw InputError("{}, line {}: the value differs in type from the first record. Correct or remove it.",
                             source, getLineNumber(standard, document.data()));
        rest = trimmed(rest.substr(document.size()), jsonWhitespace);
    }
    throw InputError("{} is JSON that cannot be parsed, as a single document of more than 4 GB is. Save it as JSON "
                     "Lines, with one record in each line.",
                     source);
}

} // namespace taskscape
