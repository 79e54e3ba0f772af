#include "core/import/column_groups.h"

#include "core/base/parallel.h"
#include "core/data/columns.h"
#include "core/kernels/rows.h"

#include <unordered_map>
#include <unordered_set>

namespace taskscape {
namespace {

using Profiles = std::vector<ProfiledColumn>;

template <typename T>
void profileNumbers(std::span<const T> values, ProfiledColumn& profile)
{
    if (const ValueRange range = getRange(values.data(), std::ssize(values));
        !range.hasNan && std::max(-range.least, range.most) <= largestValue) {
        profile.numberCount = std::ssize(values);
        profile.minimum = range.least;
        profile.maximum = range.most;
    } else {
        for (const double value : values) {
            if (std::abs(value) <= largestValue) {
                ++profile.numberCount;
                profile.minimum = std::min(profile.minimum, value);
                profile.maximum = std::max(profile.maximum, value);
            }
        }
    }
    if constexpr (std::is_floating_point_v<T>)
        profile.isWhole = std::ranges::none_of(values, [](T value) { return std::abs(value - std::floor(value)) > 0; });
}

/// Whether both are text or both are numbers; at either end, also whether both could be the label.
bool areAlike(const ProfiledColumn& left, const ProfiledColumn& right, bool isAtEdge)
{
    constexpr Index maxClassCount = 20;
    const auto isText = [](const ProfiledColumn& profile) { return profile.textCount > profile.numberCount; };
    const auto isFewClasses = [](const ProfiledColumn& profile) {
        return profile.hasRepeatedValues() && profile.countDistinct(maxClassCount) <= maxClassCount;
    };
    const auto isConstant = [](const ProfiledColumn& profile) { return profile.countDistinct(1) <= 1; };
    // Sentences do not line up with class names.
    constexpr Index minEvidenceCount = 50;
    const auto isFreeText = [](const ProfiledColumn& profile) {
        return 10 * profile.countDistinct(profile.valueCount()) > 8 * profile.valueCount();
    };
    if (isText(left) && isText(right) && std::min(left.valueCount(), right.valueCount()) >= minEvidenceCount &&
        ((isFreeText(left) && right.hasRepeatedValues()) || (isFreeText(right) && left.hasRepeatedValues())))
        return false;
    return left.valueCount() == 0 || right.valueCount() == 0 ||
           (isText(left) == isText(right) &&
            (!isAtEdge || isText(left) || isFewClasses(left) == isFewClasses(right) ||
             (left.isWhole && right.isWhole && isConstant(left) == isConstant(right))));
}

/// The group of each of a table's columns, if they line up with the family's by position. A table may lack the first or
/// the last column, as an unlabelled test set does.
std::optional<Indices> matchByPosition(const TableFamily& family, const Profiles& columns)
{
    const Index groupCount = std::ssize(family.groups);
    const Index count = std::ssize(columns);
    const auto getFirstMember = [&](Index group) -> const auto& { return family.groups[group].members.front(); };
    for (Index offset = 0; count > 0 && groupCount - count <= 1 && offset + count <= groupCount; ++offset) {
        if (count < groupCount && !getFirstMember(offset == 0 ? count : 0).hasRepeatedValues())
            continue;
        if (std::ranges::all_of(firstIndices(count), [&](Index index) {
                return areAlike(getFirstMember(offset + index), columns[index], index == 0 || index + 1 == count);
            }))
            return indicesFrom(offset, count);
    }
    return std::nullopt;
}

/// The same by name, if at least half of the columns are shared; -1 for a column that is new.
std::optional<Indices> matchByName(const TableFamily& family, const std::vector<std::string>& names)
{
    std::vector<std::string> groupNames(family.groups.size());
    std::ranges::transform(family.groups, groupNames.begin(), &ColumnGroup::name);
    std::unordered_map<std::string, std::int32_t> groups;
    for (std::string& key : makeColumnKeys(groupNames))
        groups.emplace(std::move(key), groups.size());
    Indices matches;
    for (const std::string& key : makeColumnKeys(names))
        matches.push_back(groups.contains(key) ? groups.at(key) : -1);
    const Index sharedCount = std::ssize(matches) - std::ranges::count(matches, -1);
    const bool isRelated = sharedCount > 0 && 2 * sharedCount >= std::min(std::ssize(names), std::ssize(groupNames));
    return isRelated ? std::optional(std::move(matches)) : std::nullopt;
}

void joinFamily(TableFamily& family, const Table& table, const Profiles& columns, const Indices& matches)
{
    for (const ProfiledColumn& profile : columns) {
        const std::int32_t match = matches[profile.index];
        ColumnGroup& group = match < 0 ? family.groups.emplace_back() : family.groups[match];
        if (table.hasHeader && group.name.empty())
            group.name = profile.column->name;
        group.members.push_back(profile);
    }
    family.hasHeader |= table.hasHeader;
}

} // namespace

Index ProfiledColumn::countDistinct(Index limit) const
{
    if (column->type != ColumnType::Number)
        return std::ssize(column->texts.names);
    std::unordered_set<std::string_view> strays;
    for (const StrayCell& cell : column->strayCells)
        strays.insert(cell.text);
    Index count = std::ssize(strays);
    // A bitmap is much faster than a hash set, where the range allows one.
    const bool usesBitmap = isWhole && maximum - minimum < 64 * static_cast<double>(numberCount);
    std::vector<bool> bitmap(usesBitmap && numberCount > 0 ? static_cast<std::size_t>(maximum - minimum) + 1 : 0);
    std::unordered_set<double> values;
    visitDense(
        [&](const auto& matrix) {
            for (Index row = 0; row < matrix.rows() && count <= limit; ++row) {
                const double value = matrix(row, 0);
                if (!(std::abs(value) <= largestValue))
                    continue;
                if (!usesBitmap) {
                    count += values.insert(value).second ? 1 : 0;
                } else if (auto isSeen = bitmap[static_cast<std::size_t>(value - minimum)]; !isSeen) {
                    isSeen = true;
                    ++count;
                }
            }
        },
        column->numbers->stored);
    return count;
}

bool ProfiledColumn::hasRepeatedValues() const
{
    constexpr Index minTestedCount = 20;
    if (!isWhole || column->type == ColumnType::Vector)
        return false;
    const Index limit = valueCount() < minTestedCount ? valueCount() - 1 : valueCount() / 2;
    const Index distinctCount = countDistinct(limit);
    return distinctCount > 1 && distinctCount <= limit;
}

ProfiledColumn profileColumn(const TableColumn& column, Index input, Index index)
{
    ProfiledColumn profile{input, index, &column};
    profile.textCount = std::ssize(column.strayCells) + std::ssize(column.texts.codes) -
                        std::ranges::count(column.texts.codes, noLabel);
    if (column.numbers && column.numbers->rows() > 0)
        visitDense([&](const auto& matrix) { profileNumbers(std::span(matrix.data(), matrix.size()), profile); },
                   column.numbers->stored);
    return profile;
}

const ProfiledColumn* ColumnGroup::findMember(Index input) const
{
    const auto found = std::ranges::find(members, input, &ProfiledColumn::input);
    return found == members.end() ? nullptr : &*found;
}

Index ColumnGroup::sum(Index ProfiledColumn::* count) const
{
    return std::transform_reduce(members.begin(), members.end(), Index{0}, std::plus(), std::mem_fn(count));
}

double ColumnGroup::getMinimum() const
{
    return std::ranges::min(members, {}, &ProfiledColumn::minimum).minimum;
}

double ColumnGroup::getMaximum() const
{
    return std::ranges::max(members, {}, &ProfiledColumn::maximum).maximum;
}

bool ColumnGroup::isWhole() const
{
    return std::ranges::all_of(members, &ProfiledColumn::isWhole);
}

std::vector<TableFamily> groupColumns(const std::vector<InputPtr>& inputs, const Progress& progress)
{
    Indices order = firstIndices(std::ssize(inputs));
    std::ranges::stable_sort(order, std::greater(), [&](auto index) {
        return std::pair(inputs[index]->table.columnCount(), inputs[index]->table.hasHeader);
    });
    std::vector<TableFamily> families;
    for (const auto index : order) {
        const InputTable& input = *inputs[index];
        const Table& table = input.table;
        Profiles columns(table.columnCount());
        parallelChunks(table.columnCount(), 1 + table.columnCount() / 64, [&](Index first, Index count) {
            progress.throwIfCancelled();
            for (Index column = first; column < first + count; ++column)
                columns[column] = profileColumn(table.columns[column], index, column);
        });
        std::optional<Indices> matches;
        auto family = std::ranges::find_if(families, [&](const TableFamily& candidate) {
            const InputTable& first = *inputs[candidate.inputs.front()];
            if (first.array.has_value() != input.array.has_value() || first.hasArrayKeys != input.hasArrayKeys)
                return false;
            matches = table.hasHeader && candidate.hasHeader ? matchByName(candidate, table.getColumnNames())
                                                             : matchByPosition(candidate, columns);
            return matches.has_value();
        });
        if (family == families.end())
            family = families.insert(family, {{}, {}, false});
        family->inputs.push_back(index);
        joinFamily(*family, table, columns, matches.value_or(Indices(columns.size(), -1)));
    }
    return families;
}

} // namespace taskscape
