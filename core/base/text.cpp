#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace taskscape {
namespace {

/// Lower case, with each run of digits prefixed by its length so that longer numbers sort later.
std::string naturalKey(std::string_view text)
{
    std::string key;
    while (!text.empty()) {
        std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
        if (digits.empty()) {
            key += text[0] >= 'A' && text[0] <= 'Z' ? static_cast<char>(text[0] + 'a' - 'A') : text[0];
            text.remove_prefix(1);
            continue;
        }
        text.remove_prefix(digits.size());
        digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
        key += fmt::format("{:04}{}", digits.size(), digits);
    }
    return key;
}

auto sortKey(std::string_view text)
{
    const auto number = parseNumber<double>(text);
    const bool numeric = number && std::isfinite(*number);
    return std::tuple(!numeric, numeric ? *number : 0.0, naturalKey(text), text);
}

} // namespace

bool naturalLess(std::string_view left, std::string_view right)
{
    return sortKey(left) < sortKey(right);
}

std::vector<std::int32_t> naturalOrder(const std::vector<std::string>& names)
{
    std::vector<decltype(sortKey({}))> keys(names.size());
    std::ranges::transform(names, keys.begin(), sortKey);
    std::vector<std::int32_t> order(names.size());
    std::ranges::iota(order, 0);
    std::ranges::sort(order, {}, [&](auto place) -> const auto& { return keys[place]; });
    return order;
}

std::string_view trimmed(std::string_view text, std::string_view blanks)
{
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string printable(std::string_view text)
{
    std::string safe(text);
    std::ranges::replace_if(safe, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
    return safe;
}

std::string lowerCase(std::string_view text)
{
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z')
            letter += 'a' - 'A';
    }
    return lower;
}

std::vector<std::string> splitText(std::string_view text, std::string_view separators)
{
    std::vector<std::string> words;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of(separators), text.size());
        if (end > 0)
            words.emplace_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return words;
}

std::string withCommas(Index count)
{
    return fmt::format("{}", fmt::group_digits(count));
}

std::string counted(Index count, std::string_view one, std::string_view many)
{
    return fmt::format("{} {}", withCommas(count), count == 1 ? one : many);
}

std::string shortNumber(double value, int digits)
{
    const double size = std::abs(value);
    if (value == 0 || !std::isfinite(value))
        return fmt::format("{}", size);
    if (size < 1e-3 || size >= 1e6)
        return fmt::format("{:.{}e}", value, digits - 1);
    return fmt::format("{:.{}f}", value, std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(size)))));
}

std::string listed(const std::vector<std::string>& texts, std::size_t most)
{
    const auto shown = static_cast<Index>(std::min(texts.size(), most));
    return fmt::format("{}{}", fmt::join(texts.begin(), texts.begin() + shown, ", "),
                       texts.size() > most ? fmt::format(" and {} more", withCommas(std::ssize(texts) - shown)) : "");
}

std::string shortBytes(double bytes)
{
    return bytes < 1e9 ? fmt::format("{:.0f} MB", std::ceil(bytes / 1e6)) : fmt::format("{:.1f} GB", bytes / 1e9);
}

std::string shortDuration(double seconds)
{
    if (seconds < 0.995)
        return fmt::format("{:.0f} ms", seconds * 1000);
    if (seconds < 120)
        return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 1 : 0);
    if (seconds < 2 * 3600)
        return fmt::format("{:.0f} min", seconds / 60);
    return seconds < 72 * 3600 ? fmt::format("{:.0f} h", seconds / 3600) : fmt::format("{:.0f} days", seconds / 86'400);
}

std::string progressText(std::string_view stage, double fraction, double seconds)
{
    std::string text = fmt::format("{}, {:.0f}%", stage, std::floor(100 * fraction));
    if ((fraction < 0.02 && seconds < 30) || fraction <= 0 || seconds < 0.5)
        return text;
    const double left = seconds * (1 - fraction) / fraction;
    return fmt::format("{}, about {} left", text,
                       left < 10 ? fmt::format("{:.0f} s", std::ceil(left)) : shortDuration(left));
}

} // namespace taskscape
