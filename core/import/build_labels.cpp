#include "core/import/build_labels.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/data/columns.h"
#include "core/import/target_inference.h"

#include <map>

namespace taskscape {
namespace {

constexpr const char* emptyTagSetName = "(none)";

Labels binValues(const Vector& values, const std::vector<double>& edges)
{
    std::vector<std::string> names;
    for (std::size_t bin = 0; bin <= edges.size(); ++bin) {
        const std::string range = edges.empty()         ? "all"
                                  : bin == 0            ? fmt::format("< {:.5g}", edges.front())
                                  : bin == edges.size() ? fmt::format("≥ {:.5g}", edges.back())
                                                        : fmt::format("{:.5g} to {:.5g}", edges[bin - 1], edges[bin]);
        names.push_back(fmt::format("bin {}: {}", bin + 1, range));
    }
    Indices codes(values.size());
    std::ranges::transform(values, codes.begin(), [&](double value) {
        return std::isfinite(value) ? static_cast<std::int32_t>(std::ranges::upper_bound(edges, value) - edges.begin())
                                    : noLabel;
    });
    return Labels::fromCodes(std::move(codes), names);
}

std::string joinTags(const std::vector<std::string>& tags)
{
    return tags.empty() ? emptyTagSetName : fmt::format("{}", fmt::join(tags, std::string(1, tagSeparator)));
}

void addTagLabels(Dataset& dataset, const TableColumn& column)
{
    Labels cells = column.toLabels();
    std::ranges::replace(cells.codes, noLabel, static_cast<std::int32_t>(cells.names.size()));
    cells.names.emplace_back();
    std::map<std::string, Indices, decltype(&naturalLess)> cellsByTag(naturalLess);
    for (std::int32_t code = 0; code < std::ssize(cells.names); ++code) {
        const std::vector<std::string> tags = splitTags(cells.names[code], dataset.schema.target.tagSeparator);
        for (const std::string& tag : tags)
            cellsByTag[tag].push_back(code);
        cells.names[code] = joinTags(tags);
    }
    requireMemory(4 * static_cast<double>(cellsByTag.size()) * static_cast<double>(cells.codes.size()),
                  fmt::format("{}: the {} tags of {}", dataset.source, withCommas(std::ssize(cellsByTag)), column.name),
                  fmt::format("Use {}.", citeOption("label-kind", "classes")));
    for (const auto& [tag, codes] : cellsByTag) {
        Indices hasTag(cells.names.size());
        for (const auto code : codes)
            hasTag[code] = 1;
        dataset.attributes.push_back(
            {tag, std::make_shared<const Labels>(Labels::fromCodes(pick(hasTag, cells.codes), {"0", "1"})), true});
    }
    dataset.labels = Labels::fromCodes(std::move(cells.codes), cells.names);
}

/// Several columns are the classes if each row marks exactly one, and otherwise the tags of a multi-label target.
void addMatrixLabels(Dataset& dataset, const std::vector<std::string>& names,
                     const std::function<Vector(Index)>& getColumn)
{
    Target& target = dataset.schema.target;
    const Index rowCount = dataset.rows();
    Indices classes(rowCount, noLabel);
    Indices markCounts(rowCount);
    bool areWhole = true;
    for (std::int32_t column = 0; column < std::ssize(names); ++column) {
        const Vector values = getColumn(column);
        areWhole = areWhole && isWhole(values);
        for (Index row = 0; row < rowCount; ++row) {
            markCounts[row] += values[row] > 0 ? 1 : values[row] == 0 ? 0 : 2;
            classes[row] = values[row] > 0 ? column : classes[row];
        }
    }
    const auto invalid = std::ranges::find_if(markCounts, [](auto count) { return count != 1; });
    if (invalid == markCounts.end()) {
        target.kind = LabelKind::Classes;
        dataset.labels = Labels::fromCodes(std::move(classes), names);
        return;
    }
    std::vector<std::vector<std::string>> tagsByRow(areWhole ? rowCount : 0);
    for (Index column = 0; areWhole && column < std::ssize(names); ++column) {
        const Vector values = getColumn(column);
        dataset.attributes.push_back(
            {names[column], std::make_shared<const Labels>(Labels::fromNumbers(values)), true});
        for (Index row = 0; row < rowCount; ++row) {
            if (values[row] > 0)
                tagsByRow[row].push_back(names[column]);
        }
    }
    if (!areWhole || target.kind == LabelKind::Classes) {
        target.kind = LabelKind::None;
        dataset.diagnostics.push_back(
            makeWarning("invalid-labels",
                        fmt::format("The {} label columns are not used: row {} (counting from 0) is not one-hot. {}.",
                                    names.size(), invalid - markCounts.begin(),
                                    areWhole ? fmt::format("Make a task of each with {}, or take one with {}",
                                                           citeOption("each-attribute"), citeOption("label-by"))
                                             : "Save each row's argmax, or one of the columns"),
                        {target.columns}));
        return;
    }
    TextEncoder encoder;
    for (std::vector<std::string>& tags : tagsByRow) {
        std::ranges::sort(tags, naturalLess);
        encoder.append(joinTags(tags));
    }
    const Labels tagSets = std::move(encoder).finish();
    dataset.labels = Labels::fromCodes(tagSets.codes, tagSets.names);
}

void addMatrixLabels(Dataset& dataset, const InputTable& input, const std::vector<const TableColumn*>& columns)
{
    if (columns.size() == 1) {
        const Features& matrix = *columns.front()->numbers;
        std::vector<std::string> names = input.getLabelNames;
        while (std::ssize(names) < matrix.width())
            names.push_back(std::to_string(names.size()));
        names.resize(matrix.width());
        return addMatrixLabels(dataset, names, [&](Index column) { return matrix.column(column); });
    }
    for (const TableColumn* column : columns) {
        if (column->type == ColumnType::Vector || column->type == ColumnType::Unsupported ||
            (column->type != ColumnType::Number && !column->toNumbers().array().isFinite().any()))
            throw InputError(
                "{}: the column {} does not hold numbers, as each of several label columns must. Name one.",
                input.source, column->name);
    }
    addMatrixLabels(dataset, dataset.schema.target.columns, [&](Index column) { return columns[column]->toNumbers(); });
}

/// -1 is a class in -1/+1 and -1/0/1 data, but beside 0, 1, 2 and so on it often means "no label".
void resolveMinusOne(Dataset& dataset, const std::string& option)
{
    Labels& labels = dataset.labels;
    if (labels.names.empty() || labels.names.front() != "-1" || option == "class")
        return;
    if (option == "unlabelled") {
        std::ranges::replace(labels.codes, 0, noLabel);
        labels = Labels::fromCodes(std::move(labels.codes), labels.names);
    } else if (labels.names.size() > 3 && labels.names[1] == "0" && labels.names[3] == "2") {
        throw InputError("{}: {} the label -1, beside 0 to {}. Say whether that is a class with {}, or means no label "
                         "with {}.",
                         dataset.source, counted(labels.counts().front(), "row has", "rows have"), labels.names.back(),
                         citeOption("minus-one", "class"), citeOption("minus-one", "unlabelled"));
    }
}

Diagnostic describeTarget(const Dataset& dataset)
{
    const Target& target = dataset.schema.target;
    const std::string name = (dataset.schema.hasHeader ? "" : "column ") + listed(target.columns, 6);
    if (target.kind == LabelKind::Regression)
        return makeWarning("regression-target",
                           fmt::format("The label {} is a regression target, so its {} quantile bins over all inputs "
                                       "are the classes. To change that, use {} or {}.",
                                       name, target.binEdges.size() + 1, citeOption("bins"),
                                       citeOption("label-kind", "classes")),
                           {target.columns});
    if (target.kind == LabelKind::MultiLabel)
        return makeInfo(
            "multi-label-target",
            fmt::format("labelled by {}, a multi-label target with {}; each set of tags is a class", name,
                        counted(std::ranges::count_if(dataset.attributes, &Attribute::isTarget), "tag", "tags")),
            {target.columns});
    return makeInfo("label", "labelled by " + name, {target.columns});
}

} // namespace

void addLabels(Dataset& dataset, const InputTable& input)
{
    const Target& target = dataset.schema.target;
    std::vector<const TableColumn*> columns;
    for (Index index = 0; index < input.table.columnCount(); ++index) {
        if (dataset.schema.columns[index].role == ColumnRole::Label)
            columns.push_back(&input.table.columns[index]);
    }
    if (columns.empty())
        return;
    if (columns.size() > 1 || columns.front()->type == ColumnType::Vector) {
        addMatrixLabels(dataset, input, columns);
    } else if (target.kind == LabelKind::Regression) {
        dataset.labels = binValues(columns.front()->toNumbers(), target.binEdges);
    } else if (target.kind == LabelKind::MultiLabel) {
        addTagLabels(dataset, *columns.front());
    } else {
        dataset.labels = columns.front()->toLabels();
        resolveMinusOne(dataset, input.options.minusOne);
    }
    if (target.kind != LabelKind::None && (target.kind != LabelKind::Classes || !input.hasArrayKeys))
        dataset.diagnostics.push_back(describeTarget(dataset));
}

std::vector<bool> unifySpellings(const std::vector<Labels*>& columns)
{
    constexpr std::size_t maxShortLength = 2;
    std::map<std::string, std::map<std::string, Index>> countsByKey;
    std::map<std::string, bool> isAmbiguous;
    for (const Labels* labels : columns) {
        std::map<std::string, Index> spellingCounts;
        const std::vector<Index> counts = labels->counts();
        for (std::size_t code = 0; code < counts.size(); ++code) {
            const std::string key = makeValueKey(labels->names[code]);
            countsByKey[key][labels->names[code]] += counts[code];
            isAmbiguous[key] |= ++spellingCounts[key] > 1 && key.size() <= maxShortLength && key != "no";
        }
    }
    std::vector<bool> hasChanged;
    for (Labels* labels : columns) {
        std::vector<std::string> names = labels->names;
        for (std::string& name : names) {
            const std::string key = makeValueKey(name);
            if (!isAmbiguous[key])
                name = std::ranges::max_element(countsByKey[key], {}, [](const auto& spelling) {
                           return std::pair(!spelling.first.ends_with('.'), spelling.second);
                       })->first;
        }
        hasChanged.push_back(names != labels->names);
        if (hasChanged.back())
            *labels = Labels::fromCodes(std::move(labels->codes), names);
    }
    return hasChanged;
}

} // namespace taskscape
