#include "core/data/table_encoding.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"

#include <unordered_map>
#include <unordered_set>

namespace taskscape {
namespace {

/// "true" or "false" for their spellings, and otherwise nothing.
std::string_view toBoolean(const std::string& value)
{
    const std::string key = makeValueKey(value);
    const auto isAmong = [&](std::initializer_list<std::string_view> spellings) {
        return std::ranges::contains(spellings, key);
    };
    return isAmong({"1", "t", "true", "y", "yes"}) ? "true" : isAmong({"0", "f", "false", "n", "no"}) ? "false" : "";
}

bool isBoolean(const Column& column)
{
    return column.categories.size() <= 2 &&
           std::ranges::none_of(column.categories, &std::string_view::empty, toBoolean);
}

/// The joint code of each of a column's codes, or -1. Another spelling of a category counts, unless the column has
/// both.
Indices mapCategories(const Column& column, const Column& joint)
{
    const auto makeKey = [areBoolean = isBoolean(column) && isBoolean(joint)](const std::string& name) {
        return areBoolean ? std::string(toBoolean(name)) : makeValueKey(name);
    };
    const std::unordered_set<std::string_view> localNames(column.categories.begin(), column.categories.end());
    std::unordered_map<std::string_view, std::int32_t> codeByName;
    std::unordered_map<std::string, std::int32_t> codeByKey;
    for (std::int32_t code = 1; const std::string& name : joint.categories) {
        codeByName.emplace(name, code);
        if (!localNames.contains(name))
            codeByKey.emplace(makeKey(name), code);
        ++code;
    }
    Indices codes{0};
    for (const std::string& name : column.categories) {
        const auto respelt = codeByName.contains(name) ? codeByKey.end() : codeByKey.find(makeKey(name));
        codes.push_back(codeByName.contains(name)    ? codeByName.at(name)
                        : respelt != codeByKey.end() ? respelt->second
                                                     : -1);
        if (respelt != codeByKey.end())
            codeByKey.erase(respelt);
    }
    return codes;
}

void requireSameKind(const Dataset& dataset, Index index, const Column& joint)
{
    const bool isCategorical = index >= 0 && !dataset.columns.empty() && dataset.columns[index].isCategorical;
    if (const bool isText = index >= 0 && !dataset.columns.empty() && dataset.columns[index].isText;
        isText != joint.isText)
        throw InputError("{} has {} column of text where the other tasks have {}. Set the columns' roles with {}.",
                         dataset.source, isText ? "a" : "no", isText ? "none" : "one", citeOption("role"));
    if (isCategorical != joint.isCategorical)
        throw InputError(
            "The column \"{}\" is {} in {}, but not in the other tasks. Give it one role with {}, or leave "
            "it out with {}.",
            joint.name, isCategorical ? "categorical" : "numeric", dataset.source, citeOption("role"),
            citeOption("exclude"));
}

void mergeColumn(Column& joint, const Column& column)
{
    joint.hasOwnUnit |= column.hasOwnUnit;
    joint.missingCount += column.missingCount;
    const Indices codes = mapCategories(column, joint);
    for (std::size_t code = 1; code < codes.size(); ++code) {
        if (codes[code] < 0)
            joint.categories.push_back(column.categories[code - 1]);
    }
}

std::vector<EncodedFeature> listFeatures(const std::vector<Column>& columns, bool addsIndicators)
{
    using Kind = EncodedFeature::Kind;
    std::vector<EncodedFeature> features;
    for (std::int32_t index = 0; index < std::ssize(columns); ++index) {
        const Column& column = columns[index];
        if (!column.isCategorical && !column.isText)
            features.push_back({Kind::Value, index});
        for (std::int32_t code = 1; code <= std::ssize(column.categories); ++code)
            features.push_back({Kind::Category, index, code});
    }
    for (std::int32_t index = 0; addsIndicators && index < std::ssize(columns); ++index) {
        const Column& column = columns[index];
        if (column.missingCount == 0)
            continue;
        // A vector is missing as a whole, so it has one indicator.
        if (!column.vectorName.empty() && features.back().kind == Kind::MissingIndicator &&
            columns[features.back().column].vectorName == column.vectorName)
            ++features.back().parameter;
        else
            features.push_back(
                {column.isCategorical ? Kind::Category : Kind::MissingIndicator, index, column.isCategorical ? 0 : 1});
    }
    std::ranges::stable_partition(features, [](const EncodedFeature& feature) { return feature.kind == Kind::Value; });
    return features;
}

/// A sparse file's width ends at its last non-zero, so it may have columns beyond a library's, which are `indices`.
/// Throws InputError if `rows` has a non-zero in one of them, since distances without it would be too small.
void requireNoExtraSparseColumns(const Features& rows, const Dataset& dataset, Indices indices)
{
    std::ranges::sort(indices);
    Indices extraColumns = indicesBesides(std::ssize(dataset.columns), indices);
    std::erase_if(extraColumns, [&](auto index) {
        return !dataset.columns[index].isZeroIfAbsent || dataset.columns[index].isExcluded;
    });
    if (extraColumns.empty())
        return;
    const SparseMatrix extraValues = toSparse(rows.selectColumns(extraColumns));
    if (extraValues.indices.empty())
        return;
    std::vector<std::string> names;
    for (const auto index : findUsedColumns({&extraValues}))
        names.push_back(dataset.columns[extraColumns[index]].name);
    throw InputError("{} has non-zero values in {} that the library lacks: {}. Distances without those values would "
                     "be too small. Create the library with this file among its inputs, or compare the files "
                     "without a library.",
                     dataset.source, counted(std::ssize(names), "column", "columns"), listed(names, 6));
}

} // namespace

TableEncoding fitTableEncoding(const std::vector<NamedDataset>& datasets, const SharedColumns& shared,
                               bool addsIndicators)
{
    const auto isTable = [](const NamedDataset& named) {
        return named.dataset->schema.isTable && !named.dataset->columns.empty();
    };
    const auto first = std::ranges::find_if(datasets, isTable);
    if (first == datasets.end())
        return {};
    TableEncoding encoding;
    for (const auto index : locateColumns(shared, *first->dataset)) {
        Column& column = encoding.columns.emplace_back(first->dataset->columns[index]);
        column.missingCount = 0;
    }
    for (const NamedDataset& named : datasets) {
        const Indices indices = locateColumns(shared, *named.dataset);
        for (std::size_t k = 0; k < indices.size(); ++k) {
            requireSameKind(*named.dataset, indices[k], encoding.columns[k]);
            if (isTable(named))
                mergeColumn(encoding.columns[k], named.dataset->columns[indices[k]]);
        }
    }
    encoding.features = listFeatures(encoding.columns, addsIndicators);
    return encoding;
}

Features alignColumns(Features rows, const Dataset& dataset, const SharedColumns& shared, const TableEncoding& encoding,
                      Diagnostics& diagnostics)
{
    const Indices indices = locateColumns(shared, dataset);
    if (!findDiagnostic(shared.diagnostics, "unshared-columns"))
        requireNoExtraSparseColumns(rows, dataset, indices);
    if (indices != firstIndices(dataset.width()))
        rows = rows.selectColumns(indices);
    for (Index k = 0; k < std::ssize(encoding.columns); ++k) {
        const Column& joint = encoding.columns[k];
        requireSameKind(dataset, indices[k], joint);
        if (!joint.isCategorical)
            continue;
        const Column& column = dataset.columns[indices[k]];
        Indices codes = mapCategories(column, joint);
        std::vector<std::string> unknown;
        for (std::size_t code = 1; code < codes.size(); ++code) {
            if (codes[code] < 0)
                unknown.push_back(column.categories[code - 1]);
        }
        if (!unknown.empty())
            diagnostics.push_back(makeWarning(
                "unknown-categories",
                fmt::format("The column {} has values that the other tasks lacked when they were encoded, and that all "
                            "count as one: {}.",
                            column.name, listed(unknown, 6)),
                {{column.name}}));
        const auto unknownCode = static_cast<std::int32_t>(joint.categories.size()) + 1;
        std::ranges::replace(codes, -1, unknownCode);
        if (rows.bytes() && std::cmp_greater(unknownCode, std::numeric_limits<std::uint8_t>::max()))
            rows.stored = MatrixOf<float>(rows.bytes()->cast<float>());
        visitDense(
            [&]<typename T>(MatrixOf<T>& matrix) {
                for (T& value : matrix.col(k))
                    value = static_cast<T>(codes[static_cast<std::size_t>(value)]);
            },
            rows.stored);
    }
    return rows;
}

Features encodeColumns(Features aligned, const TableEncoding& encoding)
{
    using Kind = EncodedFeature::Kind;
    const std::vector<EncodedFeature>& features = encoding.features;
    if (features.size() == encoding.columns.size() &&
        std::ranges::all_of(features, [](const EncodedFeature& feature) { return feature.kind == Kind::Value; }))
        return aligned;
    visitDense(
        [&]<typename T>(MatrixOf<T>& matrix) {
            MatrixOf<T> encoded = largeMatrix<T>(matrix.rows(), std::ssize(features));
            parallelChunks(matrix.rows(), 256, [&](Index first, Index count) {
                for (Index row = first; row < first + count; ++row) {
                    std::ranges::transform(
                        features, encoded.data() + row * encoded.cols(), [&](const EncodedFeature& feature) -> T {
                            const T* value = &matrix(row, feature.column);
                            if (feature.kind == Kind::MissingIndicator)
                                return std::any_of(value, value + feature.parameter, isMissingValue) ? 1 : 0;
                            return feature.kind == Kind::Value                        ? *value
                                   : *value == static_cast<double>(feature.parameter) ? 1
                                                                                      : 0;
                        });
                }
            });
            matrix = std::move(encoded);
        },
        aligned.stored);
    return aligned;
}

} // namespace taskscape
