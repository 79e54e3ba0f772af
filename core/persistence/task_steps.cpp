#include "core/persistence/task_steps.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/data/feature_space.h"
#include "core/data/image_sizes.h"
#include "core/persistence/row_edits.h"

#include <set>

namespace taskscape {
namespace {

constexpr Index maxParts = 1000;

/// The codes of a name, or of a range of whole numbers.
Indices findCodes(const Labels& labels, const std::string& value)
{
    const std::size_t dash = value.find('-', 1);
    const auto low = parseNumber<Index>(value.substr(0, dash));
    const auto high = dash == std::string::npos ? std::nullopt : parseNumber<Index>(value.substr(dash + 1));
    Indices codes = firstIndices(std::ssize(labels.names));
    if (low && high && !std::ranges::contains(labels.names, value)) {
        std::erase_if(codes, [&](auto code) {
            const auto number = parseNumber<Index>(labels.names[code]);
            return !number || *number < *low || *number > *high;
        });
    } else {
        // A loose match must be the only one: loosely, -1 is 1, and "<=50K" is ">50K".
        auto found = findName(labels.names, value);
        if (found && makeValueKey(labels.names[*found]) != makeValueKey(value) &&
            (parseNumber<double>(value) || std::ranges::count(labels.names, looseName(value), looseName) > 1))
            found.reset();
        std::erase_if(codes, [&](auto code) { return code != found; });
    }
    return codes;
}

/// The same, but throws InputError if there is none.
Indices getCodes(const Labels& labels, const std::string& value, const std::string& what, const std::string& source)
{
    Indices codes = findCodes(labels, value);
    if (codes.empty())
        throw InputError("{} has no {} \"{}\". It has {}.", source, what, value,
                         labels.names.empty() ? "no labels" : listed(labels.names));
    return codes;
}

Dataset withValues(const Dataset& dataset, const Labels& labels, const std::vector<std::string>& values,
                   const std::string& what)
{
    std::vector<bool> isWanted(labels.names.size());
    for (const std::string& value : values) {
        for (const auto code : getCodes(labels, value, what, dataset.source))
            isWanted[code] = true;
    }
    Indices rows = firstIndices(std::ssize(labels.codes));
    std::erase_if(rows, [&](auto row) { return labels.codes[row] == noLabel || !isWanted[labels.codes[row]]; });
    if (rows.empty())
        throw InputError("A task of {} keeps no {}. Choose at least one.", dataset.source, what);
    return withRows(dataset, rows);
}

/// A column that decides the task or the class would give the answer away as a feature.
void excludeColumn(Dataset& dataset, const std::string& name, ColumnRole role)
{
    for (Column& column : dataset.columns)
        column.isExcluded |= looseName(column.name) == looseName(name);
    for (ColumnSchema& column : dataset.schema.columns) {
        if (looseName(column.name) == looseName(name))
            column.role = role;
    }
}

void relabel(Dataset& dataset, Labels labels)
{
    dataset.labels = std::move(labels);
    dataset.hash =
        computeHash(dataset.hash, dataset.labels.codes, fmt::format("{}", fmt::join(dataset.labels.names, "\n")));
}

/// An attribute's values for the dataset's own rows. Throws InputError, listing the attributes, if it has no such one.
Labels attributeValues(const Dataset& dataset, const std::string& name)
{
    std::vector<std::string> names(dataset.attributes.size());
    std::ranges::transform(dataset.attributes, names.begin(), &Attribute::name);
    const Indices rows = dataset.fileRows(firstIndices(dataset.rows()));
    if (const auto found = findName(names, name))
        return dataset.attributes[*found].values->ofRows(rows);
    const auto column = std::ranges::find(dataset.columns, name, &Column::name);
    if (column != dataset.columns.end() && !dataset.deferred) {
        const Vector values = dataset.features->column(column - dataset.columns.begin());
        if (!column->isCategorical)
            return Labels::fromNumbers(values).ofRows(rows);
        const Eigen::VectorXi codes = values.cast<int>().array() - 1;
        return Labels::fromCodes({codes.begin(), codes.end()}, column->categories).ofRows(rows);
    }
    throw InputError("{} has no attribute \"{}\". {}.", dataset.source, name,
                     names.empty() ? "Besides its labels, it has no column or array whose values rows share"
                                   : "It has " + listed(names));
}

const std::string& getNewClass(const TaskStep& step)
{
    if (step.values.size() != 1 || step.values.front().empty())
        throw InputError("A relabel step needs one class name that is not empty.");
    return step.values.front();
}

/// `edits` holds only Remove and Relabel steps.
std::vector<TaskStep> foldRowEdits(std::span<const TaskStep> edits)
{
    std::set<std::int32_t> removedRows;
    std::map<std::int32_t, std::string_view> classByRow;
    for (const TaskStep& edit : edits) {
        if (edit.kind == TaskStep::Kind::Remove) {
            removedRows.insert_range(edit.fileRows);
            continue;
        }
        for (const std::string& className = getNewClass(edit); const auto row : edit.fileRows)
            classByRow[row] = className;
    }
    std::map<std::string_view, Indices> rowsByClass;
    for (const auto& [row, className] : classByRow) {
        if (!removedRows.contains(row))
            rowsByClass[className].push_back(row);
    }
    std::vector<TaskStep> folded;
    folded.reserve(rowsByClass.size() + 1);
    for (const auto& [className, rows] : rowsByClass)
        folded.push_back({.kind = TaskStep::Kind::Relabel, .values = {std::string(className)}, .fileRows = rows});
    if (!removedRows.empty())
        folded.push_back({.kind = TaskStep::Kind::Remove, .fileRows = {removedRows.begin(), removedRows.end()}});
    return folded;
}

Dataset afterStep(Dataset dataset, const TaskStep& step)
{
    switch (step.kind) {
    case TaskStep::Kind::Keep:
        dataset = withValues(dataset, dataset.labels, step.values, "class");
        break;
    case TaskStep::Kind::Where:
        dataset = withValues(dataset, attributeValues(dataset, step.attribute), step.values, step.attribute);
        dataset.diagnostics.push_back(makeInfo(
            "row-filter", fmt::format("where {} is {}", step.attribute, listed(step.values, 4)), {{step.attribute}}));
        excludeColumn(dataset, step.attribute, ColumnRole::Ignored);
        break;
    case TaskStep::Kind::LabelBy:
        relabel(dataset, attributeValues(dataset, step.attribute));
        dataset = withValues(dataset, dataset.labels, dataset.labels.names, step.attribute);
        std::erase_if(dataset.diagnostics, [](const Diagnostic& diagnostic) {
            return std::ranges::contains(
                std::array{"label", "regression-target", "multi-label-target", "invalid-labels"}, diagnostic.code);
        });
        dataset.diagnostics.push_back(makeInfo("label", "labelled by " + step.attribute, {{step.attribute}}));
        for (const std::string& previous : dataset.schema.target.columns)
            excludeColumn(dataset, previous, ColumnRole::Ignored);
        dataset.schema.target = {LabelKind::Classes, {step.attribute}};
        excludeColumn(dataset, step.attribute, ColumnRole::Label);
        break;
    case TaskStep::Kind::Rename: {
        std::vector<std::string> names = dataset.labels.names;
        // One renaming may be given for all tasks, in order to bring some to the names that others already have.
        if (!step.names.empty() && std::ranges::all_of(step.names, [&](const auto& entry) {
                return findCodes(dataset.labels, entry.first).empty() && std::ranges::contains(names, entry.second);
            })) {
            dataset.diagnostics.push_back(makeWarning(
                "unused-rename", "No class was renamed, since it has the new names and none of the old ones."));
            break;
        }
        for (const auto& [from, to] : step.names) {
            for (const auto code : getCodes(dataset.labels, from, "class", dataset.source))
                names[code] = to;
        }
        relabel(dataset, Labels::fromCodes(dataset.labels.codes, names));
        break;
    }
    case TaskStep::Kind::Rows: {
        const std::set wanted(step.fileRows.begin(), step.fileRows.end());
        Indices rows = firstIndices(dataset.rows());
        std::erase_if(rows, [&](auto row) { return !wanted.contains(dataset.kept.empty() ? row : dataset.kept[row]); });
        if (rows.empty())
            throw InputError("{} has none of the rows that a task names. Choose them again.", dataset.source);
        dataset = withRows(dataset, rows);
        break;
    }
    case TaskStep::Kind::Remove:
        dataset = removeRows(std::move(dataset), step.fileRows);
        break;
    case TaskStep::Kind::Relabel:
        dataset = relabelRows(std::move(dataset), step.fileRows, getNewClass(step));
        break;
    case TaskStep::Kind::First:
        dataset = withRows(dataset, firstIndices(std::clamp<Index>(step.rows, 1, dataset.rows())));
        break;
    }
    return dataset;
}

/// Null if the test rows lack what the step names.
DatasetPtr testAfterStep(const DatasetPtr& test, const TaskStep& step)
{
    try {
        return test ? afterSteps(test, {step}) : nullptr;
    } catch (const InputError&) {
        return nullptr;
    }
}

std::vector<std::pair<std::string, TaskStep>> classParts(const Dataset& dataset, const Division& division)
{
    const std::vector<std::string>& names = dataset.labels.names;
    const Index all = std::ssize(names);
    const Index tasks = division.tasks > 0 ? division.tasks : all / std::max<Index>(division.classes, 1);
    if (tasks < 1 || tasks > all || division.classes > all / tasks)
        throw InputError("{} has {}, too few for {} of {}.", dataset.source, counted(all, "class", "classes"),
                         counted(std::max<Index>(tasks, 1), "task", "tasks"), std::max<Index>(division.classes, 1));
    const Index used = division.classes > 0 ? tasks * division.classes : all;
    const Indices order = division.seed ? Random(*division.seed).permutation(all) : firstIndices(all);
    std::vector<std::pair<std::string, TaskStep>> parts;
    for (Index task = 0; task < tasks; ++task) {
        Indices own(order.begin() + task * used / tasks, order.begin() + (task + 1) * used / tasks);
        std::ranges::sort(own);
        parts.emplace_back(std::to_string(task), TaskStep{TaskStep::Kind::Keep, {}, pick(names, own)});
    }
    return parts;
}

} // namespace

DatasetPtr afterSteps(DatasetPtr dataset, const std::vector<TaskStep>& steps)
{
    for (const TaskStep& step : steps) {
        Dataset next = afterStep(*dataset, step);
        // Chosen rows say nothing of which test rows go with them.
        if (step.kind == TaskStep::Kind::Rows)
            next.testSplit = nullptr;
        else if (next.testSplit && step.kind != TaskStep::Kind::First && !step.isRowEdit())
            next.testSplit = [read = dataset->testSplit, step](const Progress& progress) {
                return testAfterStep(read(progress), step);
            };
        dataset = std::make_shared<const Dataset>(std::move(next));
    }
    return dataset;
}

std::vector<TaskStep> foldSteps(const std::vector<TaskStep>& steps)
{
    std::vector<TaskStep> folded;
    for (auto first = steps.begin(); first != steps.end();) {
        const auto last = std::ranges::find_if_not(first, steps.end(), &TaskStep::isRowEdit);
        folded.append_range(foldRowEdits({first, last}));
        first = last;
        if (first != steps.end())
            folded.push_back(*first++);
    }
    return folded;
}

std::vector<std::pair<std::string, TaskStep>> getParts(const Dataset& dataset, const Division& division)
{
    std::vector<std::pair<std::string, TaskStep>> parts;
    if (division.kind == Division::Kind::Classes) {
        parts = classParts(dataset, division);
    } else if (division.kind == Division::Kind::By) {
        for (const Labels values = attributeValues(dataset, division.attribute);
             const std::string& value : values.names)
            parts.emplace_back(value, TaskStep{TaskStep::Kind::Where, division.attribute, {value}});
    } else {
        for (const Attribute& attribute : dataset.attributes) {
            if (attribute.isTarget)
                parts.emplace_back(attribute.name, TaskStep{TaskStep::Kind::LabelBy, attribute.name});
        }
    }
    if (parts.empty())
        throw InputError("{} is no multi-label set. For a table, name its label columns with {}.", dataset.source,
                         citeOption("label-column", "a,b,c"));
    if (std::ssize(parts) > maxParts)
        throw InputError("{} would make {} tasks, and the most is {}. Divide it by something coarser.", dataset.source,
                         withCommas(std::ssize(parts)), withCommas(maxParts));
    return parts;
}

/// The merged pixels have the reduced size at which datasets present large files, which is too small for an encoder.
void keepOriginalImages(Dataset& whole, const std::vector<NamedDataset>& tasks, const FeatureSpace& space,
                        const Indices& origins)
{
    for (const NamedDataset& task : tasks) {
        const std::optional<ImageShape>& shape = task.dataset->imageOrigin.fileShape;
        if (shape && shape->size() > whole.imageOrigin.fileShape.value_or(ImageShape()).size())
            whole.imageOrigin.fileShape = shape;
    }
    if (!whole.imageOrigin.fileShape)
        return;
    whole.fetchOriginals = [=](const Indices& rows, const Redraw& redraw, const Progress& progress) {
        FeatureSpace modelSpace = space;
        modelSpace.image = redraw.to;
        modelSpace.crop = redraw.crop;
        modelSpace.modelResize = redraw.modelResize;
        std::vector<Features> images;
        Diagnostics alreadyReported;
        for (const auto row : rows) {
            NamedDataset task = tasks[origins[row]];
            task.orientation = task.orientation.then(redraw.orientation);
            const Index firstRow = std::ranges::lower_bound(origins, origins[row]) - origins.begin();
            const Indices taskRows = indicesFrom(row - firstRow, 1);
            images.push_back(isSizeRequest(redraw)
                                 ? Features{fetchImageSizes(*task.dataset, taskRows, task.getOrientation(),
                                                            space.image.value(), progress)}
                                 : intoSpace(task, taskRows, modelSpace, alreadyReported, progress).features);
        }
        return FetchedRows{stackRows(images)};
    };
}

DatasetPtr merged(const std::vector<NamedDataset>& tasks, bool keepsClassesApart, const Progress& progress)
{
    // Categories stay codes, and images that are all stored transposed stay so, until the run encodes all tasks.
    Dataset whole;
    whole.isStoredTransposed = std::ranges::all_of(tasks, [](const NamedDataset& task) {
        return task.dataset->isStoredTransposed && task.orientation == Orientation{};
    });
    FeatureSpace space = chooseSpace(tasks, {.keepsStoredOrientation = whole.isStoredTransposed});
    space.tableEncoding.features.clear();
    for (const auto column : firstIndices(std::ssize(space.tableEncoding.columns)))
        space.tableEncoding.features.push_back({EncodedFeature::Kind::Value, column});
    std::vector<std::string> sources;
    double bytes = 0;
    for (const NamedDataset& task : tasks) {
        sources.push_back(task.name);
        const Features& features = *task.dataset->features;
        bytes += 2 * static_cast<double>(task.dataset->rows()) *
                 (features.sparse() && !space.image ? features.getRowBytes()
                                                    : static_cast<double>(space.width * features.valueBytes()));
    }
    whole.source = fmt::format("{}", fmt::join(sources, " + "));
    requireMemory(bytes, "Merging " + whole.source, "Merge smaller tasks.");

    std::vector<Features> parts;
    Indices codes;
    Indices origins;
    std::vector<std::string> names;
    std::vector<std::string> texts;
    for (const NamedDataset& task : tasks) {
        const Dataset& dataset = *task.dataset;
        FetchedRows fetched = intoSpace(task, firstIndices(dataset.rows()), space, whole.diagnostics, progress);
        parts.push_back(std::move(fetched.features));
        if (space.hasTextColumn())
            texts.append_range(pick(*dataset.texts, dataset.fileRows(firstIndices(dataset.rows()))));
        const std::size_t first = codes.size();
        for (Index row = 0; row < dataset.rows(); ++row)
            codes.push_back(dataset.isLabelled() ? dataset.labels.codes[row] + static_cast<std::int32_t>(names.size())
                                                 : noLabel);
        for (const auto row : fetched.unreadable)
            codes[first + row] = noLabel;
        origins.resize(codes.size(), static_cast<std::int32_t>(parts.size()) - 1);
        for (const std::string& name : dataset.labels.names)
            names.push_back(keepsClassesApart ? fmt::format("{} {}", task.name, name) : name);
        whole.weights.append_range(dataset.weights);
        whole.areWeightsOptional |= dataset.areWeightsOptional;
        for (const Diagnostic& diagnostic : dataset.diagnostics) {
            if (!std::ranges::contains(whole.diagnostics, diagnostic))
                whole.diagnostics.push_back(diagnostic);
        }
    }
    whole.features = share(stackRows(parts));
    if (space.hasTextColumn())
        whole.texts = std::make_shared<const std::vector<std::string>>(std::move(texts));
    whole.image = space.image;
    keepOriginalImages(whole, tasks, space, origins);
    whole.schema = space.schema;
    whole.schema.isTable = space.hasTables;
    whole.schema.hasHeader = !space.columns.names.empty();
    whole.columns = space.tableEncoding.columns;
    for (std::size_t index = 0; index < space.columns.names.size(); ++index) {
        whole.columns.resize(space.columns.names.size());
        whole.columns[index].name = space.columns.names[index];
    }
    if (!names.empty())
        whole.labels = Labels::fromCodes(std::move(codes), names);
    whole.attributes.push_back(
        {"origin", std::make_shared<const Labels>(Labels::fromCodes(std::move(origins), sources))});
    if (std::ssize(whole.weights) != whole.rows())
        whole.weights.clear();
    return finishDataset(std::move(whole));
}

} // namespace taskscape
