#include "core/base/diagnostic_json.h"

#include <nlohmann/json.hpp>

namespace taskscape {

nlohmann::ordered_json toJson(const Diagnostics& diagnostics, const OptionFormatter& formatOption)
{
    auto list = nlohmann::ordered_json::array();
    for (const Diagnostic& diagnostic : diagnostics) {
        const std::vector<OptionReference> options = findCitedOptions(diagnostic.message);
        list.push_back(
            {{"code", diagnostic.code},
             {"severity", diagnostic.severity == Severity::Info ? "info" : "warning"},
             {"message", formatMessage(diagnostic.message, formatOption)},
             {"option", options.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(options.front().name)},
             {"tasks", diagnostic.tasks},
             {"columns", diagnostic.values.columns},
             {"row_count", diagnostic.values.rowCount},
             {"lines", diagnostic.values.lines}});
    }
    return list;
}

std::string serializeDiagnostics(const Diagnostics& diagnostics)
{
    return toJson(diagnostics, [](const OptionReference& option) { return citeOption(option.name, option.value); })
        .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<Diagnostics> parseDiagnostics(std::string_view text)
try {
    Diagnostics diagnostics;
    for (const auto& entry : nlohmann::ordered_json::parse(text))
        diagnostics.push_back({entry.at("code"),
                               entry.at("severity") == "info" ? Severity::Info : Severity::Warning,
                               entry.at("message"),
                               {entry.at("columns"), entry.at("row_count"), entry.at("lines")},
                               entry.at("tasks")});
    return diagnostics;
} catch (const nlohmann::json::exception&) {
    return std::nullopt;
}

} // namespace taskscape
