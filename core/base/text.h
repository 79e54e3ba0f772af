#pragma once

#include "core/base/view.h"

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace taskscape {

/// The whole text as a number, whatever the locale.
template <typename Number>
[[nodiscard]] std::optional<Number> parseNumber(std::string_view text)
{
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// The order in which people list names: -1, 2, 10, class2, Class10.
[[nodiscard]] bool naturalLess(std::string_view left, std::string_view right);

/// The positions of the names, in that order.
[[nodiscard]] std::vector<std::int32_t> naturalOrder(const std::vector<std::string>& names);

[[nodiscard]] std::string_view trimmed(std::string_view text, std::string_view blanks = " \t");
/// Text from a file or a user, without the control characters that a terminal would act on.
[[nodiscard]] std::string printable(std::string_view text);
[[nodiscard]] std::string lowerCase(std::string_view text);
[[nodiscard]] std::vector<std::string> splitText(std::string_view text, std::string_view separators);

/// "60,000"
[[nodiscard]] std::string withCommas(Index count);
/// "1 class", "10 classes"
[[nodiscard]] std::string counted(Index count, std::string_view one, std::string_view many);
/// To `digits` significant digits, with an exponent only for the very large and very small.
[[nodiscard]] std::string shortNumber(double value, int digits = 4);
/// "a, b, c", or the first few and "and 20 more".
[[nodiscard]] std::string listed(const std::vector<std::string>& texts, std::size_t most = 12);
/// "350 MB", "4.2 GB"
[[nodiscard]] std::string shortBytes(double bytes);
/// "35 ms", "4.2 s", "3 min"
[[nodiscard]] std::string shortDuration(double seconds);

/// "OTDD², 40%, about 3 s left". The time is left out until there is something to base it on.
[[nodiscard]] std::string progressText(std::string_view stage, double fraction, double seconds);

} // namespace taskscape
