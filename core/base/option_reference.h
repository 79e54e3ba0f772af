#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace taskscape {

/// An option that a message recommends. `name` is its command-line name without dashes; `value` may be empty.
struct OptionReference {
    std::string name;
    std::string value = {};
};

using OptionFormatter = std::function<std::string(const OptionReference&)>;

/// Returns a token to embed in a message. Each front end replaces it with its own spelling through `formatMessage`.
[[nodiscard]] std::string citeOption(std::string_view name, std::string_view value = {});

/// "--missing drop"
[[nodiscard]] std::string formatCommandLineOption(const OptionReference& option);

/// Replaces each token from `citeOption`. All other text, including the user's, is unchanged.
[[nodiscard]] std::string formatMessage(std::string_view message,
                                        const OptionFormatter& formatOption = formatCommandLineOption);

[[nodiscard]] std::vector<OptionReference> findCitedOptions(std::string_view message);

} // namespace taskscape
