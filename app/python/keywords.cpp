#include "app/python/keywords.h"

#include "core/analysis/embed_input.h"
#include "core/base/diagnostic_json.h"
#include "core/formats/read_options.h"
#include "core/queries/all_rows.h"
#include "core/queries/registry.h"

#include <nlohmann/json.hpp>

namespace taskscape {
namespace {

using Json = nlohmann::ordered_json;

std::string toKeyword(std::string name)
{
    std::ranges::replace(name, '-', '_');
    return name;
}

std::string_view getTypeName(OptionType type)
{
    switch (type) {
    case OptionType::Choice:
        return "choice";
    case OptionType::Integer:
        return "integer";
    case OptionType::Number:
        return "number";
    case OptionType::List:
        return "list";
    case OptionType::File:
        return "file";
    case OptionType::Network:
        return "network";
    case OptionType::Method:
        return "method";
    case OptionType::Task:
        return "task";
    default:
        return "text";
    }
}

/// By keyword. An infinite bound becomes null.
template <typename Table>
Json describeTable(const Table& table)
{
    Json options = Json::object();
    for (const OptionInfo& option : table) {
        if (option.type != OptionType::Hidden)
            options[toKeyword(option.name)] = {{"title", option.title},
                                               {"help", option.help},
                                               {"type", getTypeName(option.type)},
                                               {"choices", option.choices},
                                               {"default", option.defaultValue},
                                               {"minimum", option.minimum},
                                               {"maximum", option.maximum},
                                               {"keyword", option.keyword},
                                               {"group", option.group}};
    }
    return options;
}

} // namespace

std::string formatKeyword(const OptionReference& option)
{
    const auto hasOption = [&](const auto& table) {
        return std::ranges::contains(table, option.name, &OptionInfo::name);
    };
    if (!hasOption(readOptionSpecs()) && !hasOption(optionSpecs()) &&
        std::ranges::none_of(getQueries(), hasOption, &QueryInfo::options))
        return "the command line's " + formatCommandLineOption(option);
    return fmt::format("{}={}", toKeyword(option.name), option.value.empty() ? "..." : '"' + option.value + '"');
}

std::string dumpDiagnostics(const Diagnostics& diagnostics)
{
    return toJson(diagnostics, formatKeyword).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string describeOptions()
{
    Json json{{"run", describeTable(optionSpecs())}, {"reading", describeTable(readOptionSpecs())}};
    for (const OptionInfo& option : optionSpecs()) {
        if (affectsAllRows(option))
            json["all_rows"].push_back(toKeyword(option.name));
        if (affectsEmbedding(option))
            json["embed"].push_back(toKeyword(option.name));
    }
    for (const Preset& preset : presets()) {
        Json& names = json["presets"][preset.name] = Json::array();
        for (const auto& setting : preset.settings)
            names.push_back(toKeyword(setting.first));
    }
    for (const MethodInfo& method : methodInfos)
        json["methods"].push_back(method.key);
    for (const ViewInfo& view : allViews())
        json[view.isQuery ? "queries" : "views"][view.key] = {{"help", view.help},
                                                              {"options", describeTable(view.options)}};
    return json.dump();
}

} // namespace taskscape
