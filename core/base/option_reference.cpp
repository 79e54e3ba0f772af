#include "core/base/option_reference.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

// Unicode reserves these noncharacters for a program's internal use.
constexpr std::string_view tokenStart = "\uFDD0";
constexpr std::string_view tokenEnd = "\uFDD1";

} // namespace

std::string citeOption(std::string_view name, std::string_view value)
{
    return fmt::format("{}{} {}{}", tokenStart, name, value, tokenEnd);
}

std::string formatCommandLineOption(const OptionReference& option)
{
    return fmt::format("--{}{}{}", option.name, option.value.empty() ? "" : " ", option.value);
}

std::string formatMessage(std::string_view message, const OptionFormatter& formatOption)
{
    std::string text;
    for (;;) {
        const std::size_t start = message.find(tokenStart);
        const std::size_t space = message.find(' ', start);
        const std::size_t end = message.find(tokenEnd, space);
        if (end == std::string_view::npos)
            return text.append(message);
        const std::size_t nameStart = start + tokenStart.size();
        text += message.substr(0, start);
        text += formatOption({std::string(message.substr(nameStart, space - nameStart)),
                              std::string(message.substr(space + 1, end - space - 1))});
        message.remove_prefix(end + tokenEnd.size());
    }
}

std::vector<OptionReference> findCitedOptions(std::string_view message)
{
    std::vector<OptionReference> options;
    std::ignore =
        formatMessage(message, [&](const OptionReference& option) { return options.emplace_back(option).name; });
    return options;
}

} // namespace taskscape
