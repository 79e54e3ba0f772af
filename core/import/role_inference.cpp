#include "core/import/role_inference.h"

#include "core/base/text.h"
#include "core/formats/key_words.h"
#include "core/import/column_names.h"
#include "core/import/text_columns.h"
#include "core/import/time_values.h"

#include <map>
#include <unordered_set>

namespace taskscape {
namespace {

/// With fewer rows, values are distinct or consecutive by chance.
constexpr Index minEvidenceRowCount = 20;

bool isTextColumn(const ColumnGroup& group)
{
    constexpr Index maxMarkCount = 5;
    constexpr Index maxLevelCount = 20;
    const Index textCount = group.sum(&ProfiledColumn::textCount);
    const Index numberCount = group.sum(&ProfiledColumn::numberCount);
    // A flag that one input stores as 0 and 1, or as true and false, and another as words such as "yes" and "no".
    if (group.isWhole() && group.getMinimum() >= 0 && group.getMaximum() <= 1 &&
        std::ranges::any_of(group.members, [](const ProfiledColumn& member) {
            return member.textCount > 0 && member.numberCount == 0;
        }))
        return true;
    if (textCount > numberCount || textCount <= 2)
        return textCount > numberCount;
    std::unordered_set<std::string_view> texts;
    for (const ProfiledColumn& member : group.members) {
        for (const StrayCell& cell : member.column->strayCells)
            texts.insert(cell.text);
        texts.insert(member.column->texts.names.begin(), member.column->texts.names.end());
    }
    if (!group.isWhole())
        return std::ssize(texts) > maxMarkCount && 2 * textCount > numberCount;
    // Among whole numbers: "3+" beside 0, 1 and 2 is a level, and "C5423" a code. A few marks such as "<5" are missing.
    const bool hasFewLevels = std::ranges::all_of(group.members, [](const ProfiledColumn& member) {
        return member.countDistinct(maxLevelCount) <= maxLevelCount;
    });
    if (std::ssize(texts) <= maxMarkCount)
        return hasFewLevels && 20 * textCount > numberCount && std::ssize(texts) < textCount;
    return 20 * textCount > numberCount || getIdentifierEvidence(group.name) != NameEvidence::None;
}

std::vector<std::string_view> sampleGroupTexts(const ColumnGroup& group)
{
    constexpr Index maxCount = 40;
    std::vector<std::string_view> cells;
    for (const ProfiledColumn& member : group.members) {
        if (std::ssize(cells) < 2 * maxCount)
            cells.append_range(sampleTexts(member.column->texts, maxCount));
    }
    return cells;
}

bool isMostlyDistinct(const ProfiledColumn& member)
{
    return 10 * member.countDistinct(member.valueCount()) >= 9 * member.valueCount() && member.valueCount() > 2;
}

ColumnRole inferTextRole(ColumnGroup& group)
{
    constexpr std::size_t minSentenceLength = 60;
    // This many rows of a categorical column may all differ.
    constexpr Index maxChanceDistinctCount = 5;
    const std::vector<std::string_view> cells = sampleGroupTexts(group);
    const auto countCells = [&](const auto& predicate) { return std::ranges::count_if(cells, predicate); };
    // The first cell spares most columns the slower test of all.
    if (std::ranges::any_of(std::span(cells).first(std::min<std::size_t>(cells.size(), 4)), isTimeText) &&
        10 * countCells(isTimeText) >= 8 * std::ssize(cells))
        return ColumnRole::Time;
    // Chinese and Japanese have no spaces, but codes are ASCII.
    const auto isProse = [](std::string_view cell) {
        return std::ranges::any_of(cell, [](unsigned char byte) { return byte == ' ' || byte >= 0x80; });
    };
    const bool hasWords = 2 * countCells(isProse) > std::ssize(cells);
    const bool isNamedText = std::ranges::contains(std::array{"text", "sentence"}, lowerCase(group.name));
    if (hasWords &&
        (isNamedText || 2 * countCells([](auto cell) { return cell.size() >= minSentenceLength; }) > std::ssize(cells)))
        return ColumnRole::Text;

    const ProfiledColumn& largest = *std::ranges::max_element(group.members, {}, &ProfiledColumn::valueCount);
    const Index distinctCount = largest.countDistinct(largest.valueCount());
    const bool repeats =
        largest.valueCount() < minEvidenceRowCount
            ? distinctCount < largest.valueCount() ||
                  (distinctCount <= maxChanceDistinctCount && getIdentifierEvidence(group.name) == NameEvidence::None)
            : 2 * distinctCount <= largest.valueCount();
    if (repeats && distinctCount <= maxCategoryCount)
        return ColumnRole::Categorical;
    if (getTimeEvidence(group.name) == NameEvidence::Strong)
        return ColumnRole::Time;
    if (repeats)
        group.reason = fmt::format("more than {} distinct values", maxCategoryCount);
    return hasWords ? ColumnRole::Text : ColumnRole::Identifier;
}

/// Whether the whole numbers count the rows: consecutive in any order, or strictly ascending at a steady rate.
bool isCounter(const ProfiledColumn& member, bool hasName)
{
    constexpr Index minUnnamedRowCount = 8;
    const Index count = member.numberCount;
    const double range = member.maximum - member.minimum;
    if (count != member.column->numbers->rows() || range + 1 < static_cast<double>(count) ||
        count < (!hasName && member.index == 0 && member.minimum <= 1 ? minUnnamedRowCount : minEvidenceRowCount))
        return false;
    if (range + 1 == static_cast<double>(count))
        return member.countDistinct(count) == count;
    const Vector values = member.column->toNumbers();
    // A sorted measurement is dense in the middle, so it strays from the straight line.
    return count >= 2 * minEvidenceRowCount &&
           std::ranges::adjacent_find(values, std::greater_equal()) == values.end() &&
           (values - Vector::LinSpaced(count, member.minimum, member.maximum)).cwiseAbs().maxCoeff() < 0.1 * range;
}

bool ascends(const ProfiledColumn& member)
{
    return member.numberCount >= minEvidenceRowCount && std::ranges::is_sorted(member.column->toNumbers()) &&
           member.countDistinct(minEvidenceRowCount) > minEvidenceRowCount;
}

ColumnRole inferNumberRole(const ColumnGroup& group)
{
    const auto anyMember = [&](const auto& predicate) {
        return std::ranges::any_of(group.members, [&](const ProfiledColumn& member) {
            return member.column->type == ColumnType::Number && member.numberCount > 0 && predicate(member);
        });
    };
    const bool isWhole = group.isWhole();
    const NameEvidence time = getTimeEvidence(group.name);
    // Amounts of a billion or two are in the range of Unix time too, but spread over more than its ten years or so.
    const bool spansFewYears = group.getMaximum() < 1.25 * group.getMinimum();
    const auto lacksDates = [&](const ProfiledColumn& member) {
        return !areCompactDates(member.column->toNumbers(), time != NameEvidence::None);
    };
    if (time == NameEvidence::Strong || (time == NameEvidence::Weak && anyMember(ascends)) ||
        (isUnixTimeRange(group.getMinimum(), group.getMaximum()) &&
         (time == NameEvidence::Weak || (isWhole && spansFewYears))) ||
        (isWhole && group.getMinimum() > 190000 && !anyMember(lacksDates)))
        return ColumnRole::Time;
    if (!isWhole)
        return ColumnRole::Numeric;

    const bool hasName = !group.name.empty();
    const bool isFirst = group.members.front().index == 0;
    // With no name to go by, a first column of large distinct whole numbers is a key.
    const auto isUnnamedKey = [](const ProfiledColumn& member) {
        return member.minimum >= 1000 && member.numberCount >= 2 * minEvidenceRowCount && isMostlyDistinct(member);
    };
    const bool isNamedSo = hasName ? getIdentifierEvidence(group.name) == NameEvidence::Weak
                                   : isFirst && group.members.front().column->name.empty();
    if (anyMember([&](const ProfiledColumn& member) { return isCounter(member, hasName); }) ||
        (isNamedSo && (!hasName || anyMember(isMostlyDistinct) || anyMember(ascends))) ||
        (!hasName && isFirst && anyMember(isUnnamedKey)))
        return lowerCase(group.name) == "year" ? ColumnRole::Time : ColumnRole::Identifier;
    return ColumnRole::Numeric;
}

bool haveLikeScale(const std::vector<ColumnGroup*>& block)
{
    std::vector<double> ranges;
    for (const ColumnGroup* group : block) {
        if (group->getMaximum() > group->getMinimum())
            ranges.push_back(group->getMaximum() - group->getMinimum());
    }
    // Pixels and counts start at 0, and how far each reaches says nothing of its unit.
    if (ranges.empty() || std::ranges::all_of(block, [](const ColumnGroup* group) {
            return group->isWhole() && group->getMinimum() == 0 && group->getMaximum() <= 255;
        }))
        return true;
    // The ranges of many principal components decay further than those of a few measurements in one unit differ.
    const double maxRatio = ranges.size() >= 32 ? 30 : 10;
    std::ranges::sort(ranges);
    const double median = ranges[ranges.size() / 2];
    return ranges.back() <= maxRatio * median && maxRatio * ranges[ranges.size() / 16] >= median;
}

} // namespace

void inferRole(ColumnGroup& group)
{
    const auto findColumn = [&](const auto& predicate) -> const TableColumn* {
        const auto found = std::ranges::find_if(group.members, predicate, &ProfiledColumn::column);
        return found == group.members.end() ? nullptr : found->column;
    };
    const auto ignore = [&](std::string reason) {
        group.role = ColumnRole::Ignored;
        group.reason = std::move(reason);
    };
    const auto isVector = [](const TableColumn* column) { return column->type == ColumnType::Vector; };
    if (const auto* column = findColumn([](const auto* each) { return each->type == ColumnType::Unsupported; }))
        return ignore(column->problem);
    if (findColumn(isVector)) {
        group.role = ColumnRole::Vector;
        return findColumn(std::not_fn(isVector)) ? ignore("is not a vector in every input") : void();
    }
    if (group.sum(&ProfiledColumn::numberCount) + group.sum(&ProfiledColumn::textCount) == 0)
        return ignore("empty");

    group.isText = isTextColumn(group);
    const auto isSplitName = [](std::string_view cell) { return !splitOfKey(cell).empty(); };
    if (namesSplit(group.name) && (group.isText ? std::ranges::all_of(sampleGroupTexts(group), isSplitName)
                                                : group.isWhole() && lowerCase(group.name).ends_with("fold")))
        return ignore("names a split");
    const auto* declared = findColumn(
        [](const auto* column) { return column->declaredRole && column->declaredRole != ColumnRole::Label; });
    if (declared && declared->declaredRole != ColumnRole::Categorical)
        group.role = *declared->declaredRole;
    else if (!group.isText && namesSampleWeights(group.name))
        group.role = ColumnRole::Weight;
    else if ((group.isText || group.isWhole()) && getIdentifierEvidence(group.name) == NameEvidence::Strong)
        group.role = ColumnRole::Identifier;
    else if (group.isText || declared || (group.isWhole() && namesCodes(group.name)))
        group.role = inferTextRole(group);
    else
        group.role = inferNumberRole(group);
    if (declared && declared->declaredRole == ColumnRole::Ignored)
        group.reason = "marked so in the file";
}

void markSharedUnits(TableFamily& family)
{
    constexpr std::size_t minBlockSize = 8;
    std::map<std::string, std::vector<ColumnGroup*>> blocks;
    for (ColumnGroup& group : family.groups) {
        if (group.role == ColumnRole::Numeric)
            blocks[stripDigits(group.name)].push_back(&group);
    }
    for (const auto& [pattern, block] : blocks) {
        if (block.size() >= minBlockSize && haveLikeScale(block))
            std::ranges::for_each(block, [](ColumnGroup* group) { group->sharesUnit = true; });
    }
}

} // namespace taskscape
