#include "core/base/option_table.h"

#include <numeric>

namespace taskscape {
namespace {

/// The number of insertions, deletions and substitutions that take `a` to `b`.
std::size_t computeEditDistance(std::string_view a, std::string_view b)
{
    std::vector<std::size_t> costs(b.size() + 1);
    std::ranges::iota(costs, 0);
    for (const char letter : a) {
        std::size_t diagonal = costs[0]++;
        for (std::size_t k = 1; k <= b.size(); ++k) {
            const std::size_t substitution = diagonal + (letter == b[k - 1] ? 0 : 1);
            diagonal = costs[k];
            costs[k] = std::min({substitution, costs[k] + 1, costs[k - 1] + 1});
        }
    }
    return costs.back();
}

} // namespace

std::string suggestName(std::string_view name, const std::vector<std::string>& names)
{
    const std::string lower = lowerCase(name);
    // An abbreviation counts as one edit.
    const auto getDistance = [&](const std::string& candidate) {
        return std::min(computeEditDistance(lower, candidate),
                        lower.size() > 3 && candidate.starts_with(lower) ? 1 : SIZE_MAX);
    };
    const auto nearest = std::ranges::min_element(names, {}, getDistance);
    const bool isNear = nearest != names.end() && getDistance(*nearest) <= std::min<std::size_t>(name.size() / 2, 2);
    return isNear ? fmt::format(" Did you mean {}?", *nearest) : "";
}

std::size_t OptionInfo::parseChoice(std::string_view text) const
{
    const auto found = std::ranges::find(choices, lowerCase(text));
    if (found == choices.end())
        throw InputError("The option {} cannot be \"{}\". Use one of {}.", name, text, listed(choices));
    return found - choices.begin();
}

void OptionInfo::rejectNumber(std::string_view text) const
{
    const std::string range = std::isinf(minimum)   ? ""
                              : std::isinf(maximum) ? fmt::format(" of at least {}", minimum)
                                                    : fmt::format(" from {} to {}", minimum, maximum);
    throw InputError("The option {} cannot be \"{}\". Give {}{}{}.", name, text,
                     type == OptionType::Integer ? "an integer" : "a number", range,
                     keyword.empty() ? "" : ", or " + keyword);
}

} // namespace taskscape
