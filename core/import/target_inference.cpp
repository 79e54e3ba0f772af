#include "core/import/target_inference.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/import/column_groups.h"
#include "core/import/column_names.h"

#include <map>
#include <set>

namespace taskscape {
namespace {

/// Up to this many distinct numbers are classes, whatever they measure.
constexpr Index maxLevelCount = 20;

/// Whether whole numbers with many distinct values are a quantity, such as an age, rather than class numbers.
/// Class numbers start near 0 and spread evenly, or fall from a most frequent first class.
bool isQuantity(const std::vector<double>& sorted, Index distinctCount, bool isInTable)
{
    const auto getQuantile = [&](double fraction) {
        return sorted[static_cast<std::size_t>(fraction * static_cast<double>(sorted.size() - 1))];
    };
    std::map<double, Index> counts;
    for (const double value : sorted)
        ++counts[value];
    const auto getCount = [](const auto& entry) { return entry.second; };
    const auto& rarest = *std::ranges::min_element(counts, {}, getCount);
    const auto& commonest = *std::ranges::max_element(counts, {}, getCount);
    const double range = sorted.back() - sorted.front();
    const bool startsAtZero = std::abs(sorted.front()) <= 1 + 0.02 * range;
    const bool isDense = static_cast<double>(distinctCount) >= 0.9 * range;
    if ((commonest.second - rarest.second <= 1 && rarest.second > 1) ||
        (startsAtZero && isDense && commonest.first <= sorted.front() + 0.1 * range))
        return false;
    // The ratio is 0.51 for an even spread, and 0.29 for a normal one.
    const bool hasThinTails = getQuantile(0.75) - getQuantile(0.25) < 0.38 * (getQuantile(0.99) - getQuantile(0.01));
    return hasThinTails || (!startsAtZero && (isInTable || std::ssize(sorted) < 3 * distinctCount));
}

bool isRegression(const std::vector<double>& sorted, const InputTable& input, const std::string& name)
{
    Index distinctCount = 0;
    for (std::size_t index = 0; index < sorted.size(); ++index)
        distinctCount += index == 0 || sorted[index] != sorted[index - 1] ? 1 : 0;
    if (!isWhole(Vector::Map(sorted.data(), std::ssize(sorted))))
        return distinctCount > maxLevelCount || (distinctCount > 4 && 4 * distinctCount > 3 * std::ssize(sorted));
    if (distinctCount <= maxLevelCount || (namesClasses(name) && std::ssize(sorted) >= 3 * distinctCount) ||
        (input.array && input.array->image))
        return false;
    return classifyLabelName(name) == LabelName::TargetIfLast || isQuantity(sorted, distinctCount, !input.array);
}

std::vector<double> computeBinEdges(const std::vector<double>& sorted, Index binCount)
{
    std::vector<double> edges;
    for (Index bin = 1; bin < binCount && !sorted.empty(); ++bin) {
        // A value that fills several quantiles, such as 0 among counts, gets one bin of its own.
        auto edge = sorted.begin() + bin * std::ssize(sorted) / binCount;
        const double previous = edges.empty() ? sorted.front() : edges.back();
        if (*edge <= previous && edges.empty())
            edge = std::ranges::upper_bound(sorted, previous);
        if (edge != sorted.end() && *edge > previous)
            edges.push_back(*edge);
    }
    return edges;
}

Index getBinCount(const std::string& option, Index minRowCount)
{
    constexpr Index defaultBinCount = 10;
    constexpr Index minRowsPerBin = 20;
    constexpr Index maxBinCount = 1000;
    if (option.empty())
        return std::clamp<Index>(minRowCount / minRowsPerBin, 2, defaultBinCount);
    const Index count = parseNumber<Index>(option).value_or(0);
    if (count < 2 || count > maxBinCount)
        throw InputError("{} cannot be \"{}\". Give a whole number from 2 to {}.", citeOption("bins"), option,
                         maxBinCount);
    return count;
}

/// The character that divides the cells into tags, or 0. A separator is also part of many class names, so the same tags
/// must recur in different cells.
char findTagSeparator(const std::set<std::string_view>& cells, bool acceptsSpaces, bool isRequested)
{
    for (const char separator : {'|', ';', ',', ' '}) {
        std::map<std::string, Index> cellCounts;
        std::set<std::vector<std::string>> tagSets;
        bool isReordered = false;
        for (const std::string_view cell : cells) {
            if (!cell.contains(separator))
                continue;
            const std::vector<std::string> tags = splitTags(cell, separator);
            isReordered |= !tagSets.insert(tags).second;
            for (const std::string& tag : tags)
                ++cellCounts[tag];
        }
        const auto loneCount =
            std::ranges::count_if(cellCounts, [&](const auto& tag) { return cells.contains(tag.first); });
        const bool isShared = std::ranges::any_of(cellCounts, [](const auto& tag) { return tag.second > 1; });
        const bool isRareInNames = separator == '|' || separator == ';';
        if (isRequested ? !tagSets.empty()
                        : (separator != ' ' || acceptsSpaces) &&
                              (isReordered || loneCount >= 2 || (isRareInNames && (isShared || loneCount > 0))))
            return separator;
    }
    return isRequested ? tagSeparator : '\0';
}

struct LabelColumn {
    const InputTable* input;
    const TableColumn* column;
    Target* target;
    std::optional<LabelKind> requestedKind;
};

void inferNumberTargets(const std::vector<LabelColumn>& labels, const std::optional<Schema>& prior)
{
    std::vector<double> sorted;
    Index minRowCount = std::numeric_limits<Index>::max();
    std::vector<LabelColumn> undecided;
    for (const LabelColumn& label : labels) {
        // Most labels are a few classes, which need no sort.
        const ProfiledColumn profile = profileColumn(*label.column);
        const bool isFewClasses = profile.isWhole && profile.maximum - profile.minimum < maxLevelCount;
        if (label.requestedKind.value_or(isFewClasses ? LabelKind::Classes : LabelKind::Regression) !=
            LabelKind::Regression)
            continue;
        undecided.push_back(label);
        std::ranges::copy_if(label.column->toNumbers(), std::back_inserter(sorted),
                             [](double value) { return std::isfinite(value); });
        minRowCount = std::min(minRowCount, label.input->rowCount());
    }
    if (undecided.empty())
        return;
    std::ranges::sort(sorted);
    const LabelColumn& first = undecided.front();
    if (sorted.empty() && first.requestedKind)
        throw InputError("{}: the label {} holds no numbers, so it cannot be a regression target. Use {}.",
                         first.input->source, first.column->name, citeOption("label-kind", "classes"));
    const bool isInferred = isRegression(sorted, *first.input, first.column->name);
    const std::vector<double> edges =
        prior && prior->target.kind == LabelKind::Regression
            ? prior->target.binEdges
            : computeBinEdges(sorted, getBinCount(first.input->options.bins, minRowCount));
    for (const LabelColumn& label : undecided) {
        if (label.requestedKind || isInferred)
            *label.target = {LabelKind::Regression, label.target->columns, edges};
    }
}

void inferTextTargets(const std::vector<LabelColumn>& labels)
{
    std::set<std::string_view> cells;
    bool isRequested = false;
    bool isPlural = false;
    for (const LabelColumn& label : labels) {
        cells.insert(label.column->texts.names.begin(), label.column->texts.names.end());
        for (const StrayCell& cell : label.column->strayCells)
            cells.insert(cell.text);
        isRequested |= label.requestedKind == LabelKind::MultiLabel;
        isPlural |= std::ranges::contains(std::array{"labels", "tags", "genres"}, lowerCase(label.column->name)) &&
                    !label.input->hasArrayKeys;
    }
    const char separator = findTagSeparator(cells, isPlural, isRequested);
    for (const LabelColumn& label : labels) {
        const bool isList = label.column->type == ColumnType::TagList;
        if (separator != 0 || isList)
            *label.target = {LabelKind::MultiLabel, label.target->columns, {}, isList ? tagSeparator : separator};
    }
}

} // namespace

std::vector<std::string> splitTags(std::string_view cell, char separator)
{
    std::vector<std::string> tags;
    for (const std::string& tag : splitText(cell, std::string(1, separator))) {
        if (!trimmed(tag).empty() && !std::ranges::contains(tags, trimmed(tag)))
            tags.emplace_back(trimmed(tag));
    }
    std::ranges::sort(tags, naturalLess);
    return tags;
}

void inferTargets(const std::vector<InputPtr>& inputs, const std::vector<Indices>& labelColumns,
                  const std::optional<Schema>& prior, std::vector<Schema>& schemas)
{
    std::vector<LabelColumn> numbers;
    std::vector<LabelColumn> texts;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const InputTable& input = *inputs[index];
        Target& target = schemas[index].target;
        if (labelColumns[index].empty())
            continue;
        LabelColumn label{&input, &input.table.columns[labelColumns[index].front()], &target,
                          parseEnum<LabelKind>(labelKindNames, input.options.labelKind)};
        if (!label.requestedKind && prior && prior->target.kind != LabelKind::None)
            label.requestedKind = prior->target.kind;
        if (label.column->type == ColumnType::Unsupported)
            throw InputError("{}: the label {} {}.", input.source, label.column->name, label.column->problem);
        // Several columns that turn out to be one-hot are classes; building the labels finds that out.
        const bool isMatrix = labelColumns[index].size() > 1 || label.column->type == ColumnType::Vector;
        const bool isClasses = label.requestedKind == LabelKind::Classes;
        target.kind = isMatrix && !isClasses ? LabelKind::MultiLabel : LabelKind::Classes;
        if (isMatrix || isClasses)
            continue;
        if (label.requestedKind == LabelKind::Regression ||
            (label.column->type == ColumnType::Number && label.requestedKind != LabelKind::MultiLabel))
            numbers.push_back(label);
        if (label.requestedKind != LabelKind::Regression &&
            (label.column->type != ColumnType::Number || !label.column->strayCells.empty() || label.requestedKind))
            texts.push_back(label);
    }
    inferNumberTargets(numbers, prior);
    inferTextTargets(texts);
}

} // namespace taskscape
