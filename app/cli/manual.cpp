#include "app/cli/manual.h"

#include <fmt/format.h>

#include <set>

namespace taskscape {
namespace {

using NamedCommand = std::pair<std::string, const CLI::App*>;

std::vector<const CLI::App*> getCommands(const CLI::App& app)
{
    return app.get_subcommands([](const CLI::App*) { return true; });
}

/// The app itself, with an empty name, and everything below it.
std::vector<NamedCommand> everyCommand(const CLI::App& app)
{
    std::vector<NamedCommand> all{{"", &app}};
    for (const CLI::App* command : getCommands(app)) {
        all.emplace_back(command->get_name(), command);
        for (const CLI::App* inner : getCommands(*command))
            all.emplace_back(fmt::format("{} {}", command->get_name(), inner->get_name()), inner);
    }
    return all;
}

std::string roff(std::string_view text)
{
    std::string escaped = "\\&";
    for (const char letter : text)
        escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
    return escaped;
}

} // namespace

std::string manualPage(const CLI::App& app)
{
    std::string commands;
    std::map<std::string, std::string> groups;
    std::set<std::string> described;
    for (const auto& [name, command] : everyCommand(app)) {
        std::string usage = name;
        std::string own;
        for (const CLI::Option* option : command->get_options()) {
            const std::string entry = fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(option->get_name()),
                                                  option->get_expected_max() > 0 ? roff(option->get_type_name()) : "",
                                                  roff(option->get_description()));
            if (option->get_positional())
                usage += fmt::format(" {}{}", option->get_name(), option->get_expected_max() > 2 ? "..." : "");
            else if (option->get_group() == "Question")
                own += entry;
            else if (described.insert(option->get_name()).second)
                groups[option->get_group()] += entry;
        }
        if (!name.empty())
            commands +=
                fmt::format(".TP\n\\fB{}\\fR\n{}\n.RS\n{}.RE\n", roff(usage), roff(command->get_description()), own);
    }
    std::string page = fmt::format(
        ".\\\" -*- coding: UTF-8 -*-\n.TH TASKSCAPE 1 \"\" \"Taskscape {}\"\n.SH NAME\ntaskscape, taskscape\\-cli \\- "
        "how alike classification tasks are\n"
        ".SH SYNOPSIS\n.B taskscape\n[FILE...]\n.br\n.B taskscape\\-cli\nCOMMAND [OPTION...]\n.SH DESCRIPTION\n{} The "
        "first is the "
        "desktop app. Each command lists the options that it takes with \\-\\-help.\n.SH COMMANDS\n{}.SH OPTIONS\n",
        TASKSCAPE_VERSION, roff(app.get_description()), commands);
    for (const auto& [title, entries] : groups)
        page += fmt::format(".SS {}\n{}", title, entries);
    return page + ".SH EXIT STATUS\n0 on success, 2 for bad input, 130 if cancelled, and otherwise 1.\n";
}

std::string completionScript(const CLI::App& app)
{
    std::string words;
    std::map<std::string, std::string> values;
    for (const auto& [name, command] : everyCommand(app)) {
        std::vector<std::string> offered;
        for (const CLI::App* inner : getCommands(*command))
            offered.push_back(inner->get_name());
        const bool hasCommands = !offered.empty();
        for (const CLI::Option* option : command->get_options(&CLI::Option::nonpositional)) {
            offered.push_back(option->get_name());
            if (std::string type = option->get_type_name(); type.contains('|') && std::islower(type.front()) != 0) {
                std::ranges::replace(type, '|', ' ');
                values.emplace(option->get_name(), type);
            }
        }
        // Longer names come first, since the first pattern that fits is taken.
        words.insert(0, fmt::format("    '{}'*) [[ $2 == -* || {} ]] && words='{}' ;;\n",
                                    name.empty() ? "" : name + " ", hasCommands ? "1" : "''", fmt::join(offered, " ")));
    }
    std::string choices;
    for (const auto& [option, offered] : values)
        choices += fmt::format("    {}) words='{}' ;;\n", option, offered);
    return fmt::format(
        "_taskscape_cli() {{\n    local words=\n    case \"${{COMP_WORDS[*]:1:COMP_CWORD-1}} \" in\n{}    esac\n    "
        "case $3 in\n{}    esac\n"
        "    COMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n}}\ncomplete -o default -F _taskscape_cli taskscape-cli\n",
        words, choices);
}

} // namespace taskscape
