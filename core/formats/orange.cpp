// Orange's .tab format has three header lines: the columns' names, their types, and their flags.

#include "core/base/text.h"
#include "core/formats/csv.h"

#include <map>

namespace taskscape {
namespace {

/// Nothing for a flag that Orange does not define. Inner nothing for one that states no role.
std::optional<std::optional<ColumnRole>> parseOrangeFlags(const std::string& cell)
{
    static const std::map<std::string, ColumnRole> roles{
        {"class", ColumnRole::Label},   {"c", ColumnRole::Label},   {"meta", ColumnRole::Ignored},
        {"m", ColumnRole::Ignored},     {"i", ColumnRole::Ignored}, {"ignore", ColumnRole::Ignored},
        {"weight", ColumnRole::Weight}, {"w", ColumnRole::Weight}};
    std::optional<ColumnRole> role;
    for (const std::string& flag : splitText(cell, " ")) {
        if (roles.contains(flag))
            role = roles.at(flag);
        else if (!cell.contains('='))
            return std::nullopt;
    }
    return std::make_optional(role);
}

} // namespace

std::optional<Contents> readOrangeTable(std::string_view text, const std::string& source, const ReadContext& reading)
{
    static const std::map<std::string, ColumnRole> typeRoles{
        {"c", ColumnRole::Numeric},     {"continuous", ColumnRole::Numeric},
        {"d", ColumnRole::Categorical}, {"discrete", ColumnRole::Categorical},
        {"s", ColumnRole::Text},        {"string", ColumnRole::Text},
        {"text", ColumnRole::Text},     {"t", ColumnRole::Time},
        {"time", ColumnRole::Time}};
    std::array<std::vector<std::string>, 3> lines;
    std::string_view body = text;
    for (auto& cells : lines) {
        const std::size_t end = body.find('\n');
        if (end == std::string_view::npos || (&cells == lines.data() && !body.substr(0, end).contains('\t')))
            return std::nullopt;
        CellCursor cursor(body.substr(0, end), {'\t'});
        cells = cursor.startRecord() ? cursor.cells() : std::vector<std::string>();
        body.remove_prefix(end + 1);
    }
    auto& [names, types, flags] = lines;
    // A discrete column may list its values, with spaces between them, in place of its type.
    const auto isType = [](const std::string& type) { return typeRoles.contains(type); };
    if (std::ranges::none_of(types, isType) || types.size() > names.size() || flags.size() > names.size() ||
        !std::ranges::all_of(types,
                             [&](const auto& type) { return isType(type) || type.empty() || type.contains(' '); }) ||
        !std::ranges::all_of(flags, [](const auto& cell) { return parseOrangeFlags(cell).has_value(); }))
        return std::nullopt;
    types.resize(names.size());
    flags.resize(names.size());

    CsvShape shape{{'\t', '.'}, names, {}, body};
    std::vector<ColumnRole> roles;
    for (const std::string& type : types) {
        roles.push_back(isType(type)   ? typeRoles.at(type)
                        : type.empty() ? ColumnRole::Numeric
                                       : ColumnRole::Categorical);
        shape.isText.push_back(roles.back() != ColumnRole::Numeric);
    }
    shape.keepsSpellings = reading.isVerbatim;
    Contents contents = readDelimitedRows(text, std::move(shape), source, reading.progress);
    for (std::size_t index = 0; index < names.size(); ++index) {
        auto& role = contents.table->columns[index].declaredRole = *parseOrangeFlags(flags[index]);
        if (!role && roles[index] != ColumnRole::Numeric)
            role = roles[index];
    }
    return contents;
}

} // namespace taskscape
