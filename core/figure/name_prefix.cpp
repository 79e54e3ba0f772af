#include "core/figure/name_prefix.h"

#include <fmt/format.h>

#include <algorithm>

namespace taskscape {
namespace {

/// The offset of the second name in "a × b" or "a → b", and the length of the first. Both are the size otherwise.
std::pair<std::size_t, std::size_t> findPairSeparator(std::string_view name)
{
    for (const std::string_view separator : {" × ", " → "}) {
        if (const std::size_t offset = name.find(separator); offset != std::string_view::npos)
            return {offset + separator.size(), offset};
    }
    return {name.size(), name.size()};
}

/// `first` must not sort after `last`.
std::string_view findCommonPrefix(std::string_view first, std::string_view last)
{
    const std::size_t length = std::ranges::mismatch(first, last).in1 - first.begin();
    const std::string_view common = first.substr(0, std::min(length, first.size() - 1));
    return common.substr(0, common.find_last_of("-_/:=") + 1);
}

} // namespace

std::string NamePrefix::shorten(const std::string& name) const
{
    if (text.empty())
        return name;
    const auto shortenOne = [this](const std::string& part) {
        return part.starts_with(text) ? (isInAllNames ? "" : "…") + part.substr(text.size()) : part;
    };
    const std::size_t secondOffset = findPairSeparator(name).first;
    return shortenOne(name.substr(0, secondOffset)) + shortenOne(name.substr(secondOffset));
}

std::string NamePrefix::describe() const
{
    return text.empty() ? "" : isInAllNames ? fmt::format("Names omit “{}”.", text) : fmt::format("“…” is “{}”.", text);
}

NamePrefix findSharedPrefix(const std::vector<std::string>& names)
{
    // A shorter prefix costs less space than its footnote.
    constexpr std::size_t minLength = 6;
    constexpr std::size_t minMajorityLength = 10;
    std::vector<std::string_view> parts;
    for (const std::string_view name : names) {
        const auto [secondOffset, firstLength] = findPairSeparator(name);
        parts.insert(parts.end(), {name.substr(0, firstLength), name.substr(secondOffset)});
    }
    std::erase(parts, std::string_view());
    std::ranges::sort(parts);
    parts.erase(std::ranges::unique(parts).begin(), parts.end());
    if (parts.size() < 2)
        return {};
    if (const std::string_view prefix = findCommonPrefix(parts.front(), parts.back()); prefix.size() >= minLength)
        return {std::string(prefix)};
    // In sorted order, the names with one prefix are consecutive.
    const std::size_t majority = parts.size() / 2 + 1;
    std::string_view longest;
    for (std::size_t first = 0; first + majority <= parts.size(); ++first) {
        if (const auto prefix = findCommonPrefix(parts[first], parts[first + majority - 1]);
            prefix.size() > longest.size())
            longest = prefix;
    }
    return longest.size() >= minMajorityLength ? NamePrefix{std::string(longest), false} : NamePrefix();
}

} // namespace taskscape
