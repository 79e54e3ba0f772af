#include "core/formats/table_choice.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/key_words.h"
#include "core/formats/missing_split.h"

namespace taskscape {
namespace {

/// Those of the `candidates` that are named `split`, or else are named for it in another spelling.
Indices findSplitTables(const std::vector<std::string>& names, const Indices& candidates, const std::string& split)
{
    Indices matches = pick(candidates, findTableNames(pick(names, candidates), split));
    if (const std::string canonical = splitOfWord(lowerCase(split)); matches.empty() && !canonical.empty())
        std::ranges::copy_if(candidates, std::back_inserter(matches),
                             [&](auto index) { return splitOfKey(names[index]) == canonical; });
    return matches;
}

} // namespace

Indices findTableNames(const std::vector<std::string>& names, const std::string& requested)
{
    const std::string_view name = trimmed(requested, "/");
    const bool hasExactMatch = std::ranges::contains(names, name);
    Indices matches = firstIndices(std::ssize(names));
    std::erase_if(matches, [&](auto index) {
        return hasExactMatch ? names[index] != name
                             : !fmt::format("/{}/", names[index]).contains(fmt::format("/{}/", name));
    });
    return matches;
}

void TableChoice::addTo(Contents& contents) const
{
    if (!split.empty())
        contents.split = split;
    contents.diagnostics.append_range(diagnostics);
}

TableChoice chooseTable(const std::vector<std::string>& names, const ReadOptions& options, const std::string& source,
                        std::string_view pluralNoun, const std::string& defaultSplit)
{
    Indices candidates =
        options.member.empty() ? firstIndices(std::ssize(names)) : findTableNames(names, options.member);
    if (candidates.empty())
        throw InputError("{} has no \"{}\" among its {}: {}. Choose one with {}.", source, options.member, pluralNoun,
                         listed(names), citeOption("member", "NAME"));

    TableChoice choice;
    const std::string& split = options.split.empty() ? defaultSplit : options.split;
    const auto isNamedForSplit = [&](auto index) { return !splitOfKey(names[index]).empty(); };
    if (Indices matches = split.empty() ? Indices() : findSplitTables(names, candidates, split); !matches.empty()) {
        if (matches.size() < candidates.size())
            choice.split = isNamedForSplit(matches.front()) ? splitOfKey(names[matches.front()]) : split;
        candidates = std::move(matches);
    } else if (!options.split.empty() && std::ranges::any_of(candidates, isNamedForSplit)) {
        throw MissingSplitError("{} has no split \"{}\". Its {} are {}. Choose another with {}.", source, split,
                                pluralNoun, listed(pick(names, candidates)), citeOption("split", "NAME"));
    }
    if (candidates.size() > 1)
        throw InputError("{} holds several {}: {}. Choose one with {}.", source, pluralNoun,
                         listed(pick(names, candidates)), citeOption("member", "NAME"));

    choice.index = candidates.front();
    if (names.size() > 1)
        choice.diagnostics.push_back(
            makeInfo("member", fmt::format("{}, not {}", names[choice.index],
                                           listed(pick(names, indicesBesides(std::ssize(names), candidates)), 4))));
    return choice;
}

} // namespace taskscape
