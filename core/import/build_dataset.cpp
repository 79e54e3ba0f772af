#include "core/import/build_dataset.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/columns.h"
#include "core/data/sparse_rows.h"
#include "core/import/array_input.h"
#include "core/import/build_labels.h"
#include "core/import/column_groups.h"
#include "core/import/column_names.h"
#include "core/import/concatenate_columns.h"
#include "core/import/role_inference.h"
#include "core/import/schema_inference.h"

#include <map>
#include <unicode/unistr.h>

namespace taskscape {
namespace {

struct FeaturePart {
    FeaturesPtr values;
    std::vector<Column> columns;
};

FeaturePart makeNumericPart(const TableColumn& column, const ColumnSchema& schema)
{
    FeaturePart part{column.numbers ? column.numbers : share(narrowed(column.toNumbers())), {}};
    Column feature{column.name};
    feature.hasOwnUnit = schema.role == ColumnRole::Numeric && !schema.sharesUnit;
    feature.vectorName = schema.role == ColumnRole::Vector ? column.name : "";
    for (Index entry = 0; entry < part.values->width(); ++entry) {
        if (schema.role == ColumnRole::Vector)
            feature.name = fmt::format("{}[{}]", column.name, entry);
        part.columns.push_back(feature);
    }
    return part;
}

FeaturePart makeCategoricalPart(const TableColumn& column)
{
    Labels values = column.toLabels();
    std::ignore = unifySpellings({&values});
    Column feature{column.name};
    feature.isCategorical = true;
    feature.categories = std::move(values.names);
    feature.missingCount = std::ranges::count(values.codes, noLabel);
    const Vector codes = Eigen::VectorXi::Map(values.codes.data(), std::ssize(values.codes)).cast<double>();
    return {share(narrowed((codes.array() + 1).matrix().eval())), {std::move(feature)}};
}

std::string describeRole(const ColumnSchema& column)
{
    return fmt::format("{} ({})", column.name, column.reason.empty() ? toString(column.role) : column.reason);
}

/// Joins the texts of each row with spaces into `dataset.texts`, and returns the one column that stands for them.
FeaturePart makeTextPart(Dataset& dataset, const InputTable& input, const Indices& columns)
{
    std::vector<std::string> texts(input.table.rowCount);
    for (const auto index : columns) {
        const TableColumn& column = input.table.columns[index];
        const Labels converted = column.numbers ? column.toLabels() : Labels();
        const Labels& cells = column.numbers ? converted : column.texts;
        for (std::size_t row = 0; row < texts.size(); ++row) {
            if (cells.codes[row] != noLabel)
                texts[row].append(texts[row].empty() ? "" : " ").append(cells.names[cells.codes[row]]);
        }
    }
    constexpr int hashBitCount = 52;
    Matrix hashes(std::ssize(texts), 1);
    std::ranges::transform(texts, hashes.data(), [](const std::string& text) {
        return std::ldexp(static_cast<double>(computeHash(text).low >> (64 - hashBitCount) | 1), -hashBitCount);
    });
    dataset.texts = std::make_shared<const std::vector<std::string>>(std::move(texts));
    if (columns.size() > 1)
        dataset.diagnostics.push_back(
            makeInfo("joined-text",
                     fmt::format("text columns joined: {}", listed(pick(input.table.getColumnNames(), columns)))));
    // One name in every dataset, so that text is matched whatever its columns are called.
    return {share({std::move(hashes)}), {{.name = "text", .isText = true}}};
}

void addTableFeatures(Dataset& dataset, const InputTable& input)
{
    const std::vector<ColumnSchema>& roles = dataset.schema.columns;
    Indices selected = firstIndices(input.featureColumnCount);
    std::erase_if(selected, [&](auto index) { return !isFeatureRole(roles[index].role); });
    if (selected.empty()) {
        std::vector<std::string> columns(roles.size());
        std::ranges::transform(roles, columns.begin(), describeRole);
        throw InputError("{} has no column of features. Its columns are {}. {}.", input.source, listed(columns),
                         roles.size() == 1 ? "If they have another separator, name it with " + citeOption("separator")
                                           : "To make one a feature, use " + citeOption("role"));
    }
    // Tables without a header are matched by position, and those in a list of features by its order.
    if (!input.options.features.empty()) {
        const Indices requested = requireColumns(input.table, input.options.features, input.source);
        std::ranges::stable_sort(selected, {}, [&](auto index) { return std::ranges::find(requested, index); });
    }
    const auto isText = [&](auto index) { return roles[index].role == ColumnRole::Text; };
    const Indices textColumns = selected | std::views::filter(isText) | std::ranges::to<Indices>();
    std::erase_if(selected, isText);
    std::ranges::stable_partition(selected, [&](auto index) { return roles[index].role != ColumnRole::Categorical; });
    std::vector<FeaturePart> parts(selected.size());
    parallelChunks(std::ssize(selected), 1 + std::ssize(selected) / 64, [&](Index first, Index count) {
        for (Index k = first; k < first + count; ++k) {
            const TableColumn& column = input.table.columns[selected[k]];
            parts[k] = roles[selected[k]].role == ColumnRole::Categorical ? makeCategoricalPart(column)
                                                                          : makeNumericPart(column, roles[selected[k]]);
        }
    });
    if (!textColumns.empty())
        parts.push_back(makeTextPart(dataset, input, textColumns));
    std::vector<FeaturesPtr> values;
    for (FeaturePart& part : parts) {
        const bool needsScale = parts.size() > 1 && part.values->scale != 1;
        values.push_back(needsScale ? share({part.values->values()}) : part.values);
        std::ranges::move(part.columns, std::back_inserter(dataset.columns));
    }
    dataset.features = values.size() == 1 ? values.front() : share(concatenateColumns(values, input.source));
}

void addWeights(Dataset& dataset, const InputTable& input, const TableColumn& column)
{
    if (!dataset.weights.empty())
        throw InputError("{} has several weight columns. Exclude all but one with {}.", input.source,
                         citeOption("exclude"));
    const Vector weights = column.toNumbers();
    dataset.weights.assign(weights.begin(), weights.end());
    dataset.areWeightsOptional =
        input.hasArrayKeys && column.declaredRole == ColumnRole::Weight && !lowerCase(column.name).contains("sample");
}

void addAttributes(Dataset& dataset, const InputTable& input)
{
    // In a wider table the whole numbers are pixels or counts.
    constexpr Index maxExaminedColumnCount = 64;
    std::vector<std::shared_ptr<const Labels>> values(input.table.columnCount());
    parallelChunks(std::ssize(values), 1 + std::ssize(values) / 64, [&](Index first, Index count) {
        for (Index index = first; index < first + count; ++index) {
            const TableColumn& column = input.table.columns[index];
            const ColumnRole role = dataset.schema.columns[index].role;
            if (role == ColumnRole::Label || role == ColumnRole::Weight || column.type == ColumnType::Unsupported ||
                (role == ColumnRole::Numeric && input.featureColumnCount > maxExaminedColumnCount))
                continue;
            // The first rows rule out most measurements at once.
            constexpr Index probedRowCount = 16;
            if (column.type == ColumnType::Vector ||
                (column.numbers && !isWhole(column.numbers->values(0, std::min(probedRowCount, input.table.rowCount)))))
                continue;
            const ProfiledColumn profile = profileColumn(column);
            const bool isMeasurement = role == ColumnRole::Numeric || role == ColumnRole::Time;
            if (profile.isWhole && !(isMeasurement && profile.countDistinct(maxCategoryCount) > maxCategoryCount) &&
                profile.hasRepeatedValues())
                values[index] = std::make_shared<const Labels>(column.toLabels());
        }
    });
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (values[index])
            dataset.attributes.push_back({input.table.columns[index].name, values[index]});
    }
}

void reportUnusedColumns(Dataset& dataset, const InputTable& input)
{
    constexpr std::size_t maxListedCount = 10;
    DiagnosticValues values;
    std::vector<std::string> descriptions;
    for (const ColumnSchema& column : dataset.schema.columns) {
        if (!isFeatureRole(column.role) && column.role != ColumnRole::Label && column.role != ColumnRole::Weight) {
            values.columns.push_back(column.name);
            descriptions.push_back(describeRole(column));
        }
    }
    if (descriptions.empty())
        return;
    const std::string list = listed(descriptions, maxListedCount);
    dataset.diagnostics.push_back(
        input.hasArrayKeys
            ? makeInfo("unused-columns", "not features: " + list, values)
            : makeWarning("unused-columns",
                          fmt::format("Not used as features: {}.{}", list,
                                      input.array ? "" : " To change a column's role, use " + citeOption("role") + "."),
                          values));
}

void reportStrayCells(Dataset& dataset, const InputTable& input)
{
    constexpr std::size_t maxQuotedLength = 60;
    for (Index index = 0; index < input.table.columnCount(); ++index) {
        const TableColumn& column = input.table.columns[index];
        const ColumnSchema& schema = dataset.schema.columns[index];
        const bool isClass = schema.role == ColumnRole::Label && dataset.schema.target.kind == LabelKind::Classes;
        if (column.strayCells.empty() || schema.role == ColumnRole::Categorical || schema.role == ColumnRole::Text ||
            !(isFeatureRole(schema.role) || schema.role == ColumnRole::Label) ||
            (schema.role == ColumnRole::Label && dataset.schema.target.kind == LabelKind::MultiLabel))
            continue;
        const StrayCell& first = column.strayCells.front();
        DiagnosticValues values{{schema.name}, std::ssize(column.strayCells)};
        if (column.firstStrayLine > 0)
            values.lines = {column.firstStrayLine};
        dataset.diagnostics.push_back(makeWarning(
            "stray-cells",
            fmt::format("The column {} has {} among its {}, read as {}; {} holds \"{}\".", schema.name,
                        counted(values.rowCount, "other value", "other values"),
                        column.type == ColumnType::Vector ? "vectors" : "numbers", isClass ? "a class" : "missing",
                        values.lines.empty() ? fmt::format("row {} (counting from 0)", first.row)
                                             : fmt::format("line {}", column.firstStrayLine),
                        first.text.substr(0, maxQuotedLength)),
            values));
    }
}

/// The same value in two encodings would count as two categories.
void reportInvalidText(Dataset& dataset)
{
    const auto isInvalid = [](const std::string& text) {
        std::string roundTrip;
        return icu::UnicodeString::fromUTF8(text).toUTF8String(roundTrip) != text;
    };
    DiagnosticValues values;
    for (const Column& column : dataset.columns) {
        if (std::ranges::any_of(column.categories, isInvalid))
            values.columns.push_back(column.name);
    }
    if (dataset.texts && std::ranges::any_of(*dataset.texts, isInvalid))
        values.columns.push_back(dataset.columns.back().name);
    if (dataset.schema.isTable && std::ranges::any_of(dataset.labels.names, isInvalid))
        values.columns.append_range(dataset.schema.target.columns);
    if (!values.columns.empty())
        dataset.diagnostics.push_back(makeWarning(
            "invalid-utf8",
            fmt::format(
                "The text of {} is not UTF-8, so its accented values match those of no UTF-8 file. Save it as UTF-8.",
                listed(values.columns, 6)),
            values));
}

void applyImageShape(Dataset& dataset, const ReadOptions& options)
{
    const std::string& option = options.shape;
    if (option.empty())
        return;
    std::vector<Index> axes{1};
    for (const std::string& size : splitText(lowerCase(option), "x×, "))
        axes.push_back(parseNumber<std::uint16_t>(size).value_or(0));
    const std::optional<ImageShape> shape = toImageShape(axes);
    if (!shape || shape->size() == 0)
        throw InputError("The option shape cannot be \"{}\". Give one such as 28x28, 32x32x3 or 3x32x32.", option);
    if (dataset.image)
        return;
    // A sparse file ends at the last pixel that is ever non-zero.
    if (!dataset.columns.empty() && dataset.columns.front().isZeroIfAbsent && dataset.width() < shape->size() &&
        !dataset.deferred) {
        Indices columns = firstIndices(dataset.width());
        columns.resize(shape->size(), -1);
        dataset.features = share(dataset.features->selectColumns(columns));
    }
    if (dataset.width() != shape->size())
        throw InputError("{} has {}, but an image of {} has {}. Correct {}.", dataset.source,
                         counted(dataset.width(), "feature", "features"), option, withCommas(shape->size()),
                         citeOption("shape"));
    if (dataset.features->sparse())
        dataset.features = share(toDense(*dataset.features));
    dataset.image = shape;
    dataset.imageOrigin.bitDepth = options.bitDepth;
    dataset.columns.clear();
}

/// Warns where a column's cells state another unit than they do in an earlier input.
void reportUnitChanges(std::vector<Dataset>& datasets, const std::vector<InputPtr>& inputs)
{
    std::map<std::string, std::string> unitByColumn;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        for (const TableColumn& column : inputs[index]->table.columns) {
            if (column.unit.empty())
                continue;
            const std::string& first = unitByColumn.try_emplace(looseName(column.name), column.unit).first->second;
            if (lowerCase(first) != lowerCase(column.unit))
                datasets[index].diagnostics.push_back(
                    makeWarning("column-units",
                                fmt::format("The column {} changes its unit from {} to {}, and its numbers are "
                                            "compared without conversion.",
                                            column.name, first, column.unit),
                                {{column.name}}));
        }
    }
}

} // namespace

Dataset buildDataset(const InputTable& input, Schema schema)
{
    Dataset dataset = input.array.value_or(Dataset{input.source});
    dataset.schema = std::move(schema);
    dataset.diagnostics.insert_range(dataset.diagnostics.begin(), input.diagnostics);
    dataset.isStoredTransposed = input.isStoredTransposed;
    if (!input.array)
        addTableFeatures(dataset, input);
    for (Index index = 0; index < input.table.columnCount(); ++index) {
        if (dataset.schema.columns[index].role == ColumnRole::Weight)
            addWeights(dataset, input, input.table.columns[index]);
    }
    addAttributes(dataset, input);
    addLabels(dataset, input);
    reportUnusedColumns(dataset, input);
    reportStrayCells(dataset, input);
    reportInvalidText(dataset);
    applyImageShape(dataset, input.options);
    if (input.loadTestSplit)
        dataset.testSplit = [load = input.loadTestSplit, prior = dataset.schema](const Progress& progress) {
            const InputPtr test = load(progress);
            const DatasetPtr built = test ? importDatasets({test}, prior, progress).front() : nullptr;
            return built && built->labels.names.size() > 1 ? built : nullptr;
        };
    return dataset;
}

std::vector<DatasetPtr> importDatasets(const std::vector<InputPtr>& inputs, const std::optional<Schema>& prior,
                                       const Progress& progress)
{
    std::vector<Schema> schemas = inferSchemas(inputs, prior, progress);
    std::vector<Dataset> drafts(inputs.size());
    parallelFor(std::ssize(inputs), [&](Index index) {
        progress.throwIfCancelled();
        drafts[index] = buildDataset(*inputs[index], std::move(schemas[index]));
    });

    reportUnitChanges(drafts, inputs);

    // People type a table's labels, whereas a program writes those of an array.
    Indices tables = firstIndices(std::ssize(inputs));
    std::erase_if(tables, [&](auto index) { return inputs[index]->array.has_value(); });
    std::vector<Labels*> labels(tables.size());
    std::ranges::transform(tables, labels.begin(), [&](auto index) { return &drafts[index].labels; });
    const std::vector<bool> hasChanged = unifySpellings(labels);
    for (std::size_t k = 0; k < tables.size(); ++k) {
        if (hasChanged[k])
            drafts[tables[k]].diagnostics.push_back(
                makeInfo("label-spellings", "class names that differ only in letter case or a final full stop joined"));
    }

    std::vector<DatasetPtr> datasets(inputs.size());
    parallelFor(std::ssize(inputs), [&](Index index) { datasets[index] = finishDataset(std::move(drafts[index])); });
    return datasets;
}

} // namespace taskscape
