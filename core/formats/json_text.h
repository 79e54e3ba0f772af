#pragma once

#include "core/store/input.h"

#include <simdjson.h>

namespace taskscape {

inline constexpr std::string_view jsonWhitespace = " \t\r\n";

/// Whether the input is JSON or JSON Lines, valid or not, rather than delimited text whose first cell has brackets.
[[nodiscard]] bool isJsonInput(const Input& input, std::string_view start);

/// Whether `text`, which has no surrounding whitespace, has an object or array that starts a line directly after
/// another ends. JSON Lines and concatenated documents do, and no single document does.
[[nodiscard]] bool isJsonSequence(std::string_view text);

/// Cuts `text`, a sequence of documents or the inside of an array, into chunks of about 256 kB between its values.
/// A cut is a guess from the characters around it. It is right if every chunk parses.
[[nodiscard]] std::vector<std::string_view> splitJsonValues(std::string_view text, bool isSequence);

/// Parses JSON with Python's extensions: NaN and Infinity become null, and integers beyond 64 bits become strings.
class JsonParser {
public:
    /// Nothing on a syntax error. The result is valid until the next call.
    [[nodiscard]] std::optional<simdjson::dom::element> parseDocument(std::string_view text);
    /// The same for a chunk from `splitJsonValues`, whose values become the elements of an array.
    [[nodiscard]] std::optional<simdjson::dom::element> parseValues(std::string_view text, bool isSequence);

private:
    [[nodiscard]] std::optional<simdjson::dom::element> parseBuffer();

    simdjson::dom::parser m_parser;
    std::string m_buffer;
};

/// Throws InputError with the line and the cause of the first syntax error in `text`, the whole file.
[[noreturn]] void throwJsonSyntaxError(std::string_view text, bool isSequence, const std::string& source);

} // namespace taskscape
