#include "core/queries/shift/pooled_sample.h"

#include "core/base/random.h"
#include "core/data/sparse_rows.h"
#include "core/numerics/pca.h"
#include "core/numerics/quantile.h"
#include "core/queries/distinct_rows.h"
#include "core/queries/resample.h"
#include "core/queries/table_values.h"

#include <bit>
#include <ranges>

namespace taskscape {
namespace {

using SetSizes = std::array<std::vector<Index>, 2>;

Features readTableRows(const Dataset& dataset, const Indices& fileRows, const FeatureSpace& space,
                       const Progress& progress)
{
    Diagnostics reportedBefore;
    Features rows = alignColumns(dataset.deferred ? dataset.deferred->fetch(fileRows, {}, progress).features
                                                  : dataset.features->selectRows(fileRows),
                                 dataset, space.columns, space.tableEncoding, reportedBefore);
    rows.scale = space.byteScale || space.pixels == Pixels::Stored ? 1 : rows.scale;
    return rows;
}

/// The axes are fitted to both tasks together, so the permutation tests stay exact.
void appendTextComponents(PooledSample& sample, const Result& result, TaskPair pair, const Progress& progress)
{
    constexpr Index maxComponentCount = 16;
    const FeatureSpace& space = *result.inputs.space;
    const Indices textFeatures = indicesFrom(space.width, space.encodedWidth() - space.width);
    const Features embeddings = stackRows({result.inputs.tasks[pair.first]->features()->selectColumns(textFeatures),
                                           result.inputs.tasks[pair.second]->features()->selectColumns(textFeatures)});
    const Matrix components =
        projectRows(embeddings, principalComponents({&embeddings}, maxComponentCount, progress, PcaAccuracy::Fast));
    Matrix values(components.rows(), sample.values.width() + components.cols());
    values << sample.values.values(), components;
    sample.values = {std::move(values)};
    sample.columns.insert(sample.columns.end(), components.cols(),
                          {.name = std::string(textColumnName), .vectorName = std::string(textColumnName)});
    sample.hasTextComponents = true;
}

/// Sets `values`, `columns` and `image`, for all rows of both tasks.
void readValues(PooledSample& sample, const Result& result, TaskPair pair, const Progress& progress)
{
    if (!result.inputs.space)
        throw InputError("A shift is tested in one feature space, and these tasks have a space each. Run them with {}.",
                         citeOption("method", "otdd"));
    const FeatureSpace& space = *result.inputs.space;
    const bool isTable = !space.tableEncoding.columns.empty() && (!space.encoding || hasColumnFeatures(result)) &&
                         !result.inputs.datasets.empty();
    std::vector<Features> parts;
    for (const Index task : {pair.first, pair.second})
        parts.push_back(isTable ? readTableRows(*result.inputs.datasets[task].dataset, result.tasks[task].sourceRows,
                                                space, progress)
                                : *result.inputs.tasks[task]->features());
    sample.values = stackRows(parts);
    // The row scores encode every cell in float.
    if (const SparseMatrix* matrix = sample.values.sparse())
        requireDenseMemory(*matrix, static_cast<double>(matrix->rows * matrix->columns) * sizeof(float));
    sample.image = space.finalImage();
    if (isTable)
        sample.columns = space.tableEncoding.columns;
    if (isTable && space.encodesText())
        appendTextComponents(sample, result, pair, progress);
    const bool isArray = !isTable && !space.image && !space.encoding;
    for (Index column = 0; isArray && column < sample.values.width(); ++column)
        sample.columns.push_back(
            {fmt::format("{} {}", space.transform.components.rows() > 0 ? "component" : "feature", column)});
}

/// Whether identical rows are much more common within the tasks than between them, as independent rows are not.
bool hasCopies(const DistinctRows& distinct, const SetSizes& sizes, std::array<Index, 2> rowCounts)
{
    double pairsWithin = 0;
    double pairsBetween = 0;
    for (Index set = 0; set < distinct.getSetCount(); ++set) {
        const auto a = static_cast<double>(distinct.isDistinctive[set] ? sizes[0][set] : 0);
        const auto b = static_cast<double>(distinct.isDistinctive[set] ? sizes[1][set] : 0);
        pairsWithin += (a * (a - 1) + b * (b - 1)) / 2;
        pairsBetween += a * b;
    }
    const auto n = static_cast<double>(rowCounts[0]);
    const auto m = static_cast<double>(rowCounts[1]);
    return pairsBetween * (n * (n - 1) + m * (m - 1)) / 2 < 0.5 * pairsWithin * n * m;
}

/// Reduces the sets' sizes in one task to their numbers of independent rows.
void discountCopies(std::vector<Index>& sizes, const DistinctRows& distinct, Index rowCount, Random& random)
{
    std::vector<Index> distinctiveSizes;
    for (Index set = 0; set < distinct.getSetCount(); ++set) {
        if (distinct.isDistinctive[set] && sizes[set] > 0)
            distinctiveSizes.push_back(sizes[set]);
    }
    if (distinctiveSizes.empty())
        return;
    // One row that fills a large part of a task, as a stuck sensor's does, is a feature of its distribution.
    const Index maxCopyCount = std::max({Index{20}, rowCount / 20, 10 * quantile(distinctiveSizes, 0.5)});
    std::erase_if(distinctiveSizes, [=](Index size) { return size > maxCopyCount; });
    const double meanCopyCount = static_cast<double>(std::reduce(distinctiveSizes.begin(), distinctiveSizes.end())) /
                                 static_cast<double>(distinctiveSizes.size());
    for (Index set = 0; set < distinct.getSetCount(); ++set) {
        // Common values were copied as often as the others, so they are thinned by the same factor.
        sizes[set] = distinct.isDistinctive[set] && sizes[set] <= maxCopyCount
                         ? std::min<Index>(sizes[set], 1)
                         : static_cast<Index>(static_cast<double>(sizes[set]) / meanCopyCount + random.uniform());
    }
}

/// Each task's rows without copies, in random order. Sets the number of rows that each row of `values` stands for.
std::array<Indices, 2> selectIndependentRows(const Features& values, std::array<Index, 2> rowCounts, Random& random,
                                             std::vector<double>& multiplicities)
{
    const DistinctRows distinct = findDistinctRows(values);
    SetSizes sizes{std::vector<Index>(distinct.getSetCount()), std::vector<Index>(distinct.getSetCount())};
    for (Index row = 0; row < values.rows(); ++row)
        ++sizes.at(row < rowCounts[0] ? 0 : 1)[distinct.sets[row]];
    const bool discounts = hasCopies(distinct, sizes, rowCounts);
    std::array<Indices, 2> rows;
    for (std::size_t side = 0; side < 2; ++side) {
        const std::vector<Index> fullSizes = sizes.at(side);
        if (discounts)
            discountCopies(sizes.at(side), distinct, rowCounts.at(side), random);
        std::vector<Index> remaining = sizes.at(side);
        for (const auto row : random.permutation(rowCounts.at(side))) {
            const Index pooledRow = row + (side == 0 ? 0 : rowCounts[0]);
            if (const auto set = distinct.sets[pooledRow]; remaining[set]-- > 0) {
                rows.at(side).push_back(row);
                multiplicities[pooledRow] =
                    static_cast<double>(fullSizes[set]) / static_cast<double>(sizes.at(side)[set]);
            }
        }
    }
    return rows;
}

/// `rows` by their group in `groups`; each alone if that is empty.
std::vector<Indices> collectGroups(const Indices& rows, const Indices& groups)
{
    const Indices numbers = numberedByFirstAppearance(groups.empty() ? rows : pick(groups, rows));
    std::vector<Indices> members(std::ranges::max(numbers) + 1);
    for (std::size_t k = 0; k < rows.size(); ++k)
        members[numbers[k]].push_back(rows[k]);
    return members;
}

void listUntestedColumns(PooledSample& sample, const Result& result, TaskPair pair, const std::string& groupAttribute)
{
    std::set<std::string> listedNames;
    const auto add = [&](const std::string& name, std::string reason) {
        if (listedNames.insert(looseName(name)).second)
            sample.untestedColumns.push_back({name, std::move(reason)});
    };
    for (Column& column : sample.columns) {
        // The text's own column holds only a hash.
        if (column.isText) {
            column.isExcluded = true;
            continue;
        }
        column.isExcluded = !groupAttribute.empty() && looseName(column.name) == looseName(groupAttribute);
        if (column.isExcluded)
            add(column.name, "groups the rows");
        listedNames.insert(looseName(column.vectorName.empty() ? column.name : column.vectorName));
    }
    const bool isMatchedByName = !result.inputs.space->columns.names.empty() && !sample.columns.empty();
    for (const Index task : {pair.first, pair.second}) {
        for (const ColumnSchema& column : result.inputs.datasets.empty()
                                              ? std::vector<ColumnSchema>()
                                              : result.inputs.datasets[task].dataset->schema.columns) {
            if (column.role == ColumnRole::Label) {
                if (findDiagnostic(result.diagnostics, "no-labels"))
                    add(column.name, "the other task has no labels");
            } else if (column.role == ColumnRole::Text) {
                if (!result.inputs.space->encodesText())
                    add(column.name, "text, without an encoder");
            } else if (!isFeatureRole(column.role)) {
                add(column.name, column.reason.empty() ? std::string(toString(column.role)) : column.reason);
            } else if (isMatchedByName && result.inputs.datasets[task].dataset->schema.isTable &&
                       result.inputs.datasets[task].dataset->schema.hasHeader) {
                add(column.name, "not a feature of both tasks");
            }
        }
    }
}

} // namespace

Vector PooledSample::getColumn(Index column) const
{
    Vector numbers = values.column(column);
    if (!columns.empty() && columns[column].isCategorical)
        return numbers;
    numbers = numbers.array() * values.scale + values.offset;
    std::ranges::replace_if(numbers, isMissingValue, missing);
    const auto isSingle = [](double value) {
        return std::isnan(value) || static_cast<double>(static_cast<float>(value)) == value;
    };
    const bool hasSingleSide = std::ranges::all_of(numbers.head(rowCounts[0]), isSingle) ||
                               std::ranges::all_of(numbers.tail(rowCounts[1]), isSingle);
    // Otherwise a double is rounded to 13 digits, which removes the traces of arithmetic.
    constexpr std::uint64_t roundingUnit = 1 << 10;
    for (double& value : numbers) {
        value =
            hasSingleSide && std::abs(value) < std::numeric_limits<float>::max()
                ? static_cast<float>(value)
                : std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + roundingUnit / 2) & ~(roundingUnit - 1));
    }
    return numbers;
}

PooledSample poolTasks(const Result& result, TaskPair pair, const std::string& groupAttribute, const Progress& progress)
{
    PooledSample sample;
    readValues(sample, result, pair, progress);
    listUntestedColumns(sample, result, pair, groupAttribute);
    const std::array tasks{pair.first, pair.second};
    const std::array rowCounts{result.tasks[pair.first].rows(), result.tasks[pair.second].rows()};
    Random random(result.options.seed());
    std::vector<double> multiplicities(sample.values.rows());
    const std::array<Indices, 2> rows = selectIndependentRows(sample.values, rowCounts, random, multiplicities);

    // Groups that are larger in one task than in the other are not exchangeable, so all are cut to one size.
    std::array<std::vector<Indices>, 2> groups;
    std::size_t maxGroupSize = SIZE_MAX;
    for (std::size_t side = 0; side < 2; ++side) {
        const Index task = tasks.at(side);
        groups.at(side) =
            collectGroups(rows.at(side), findRowGroups(result, task, *result.inputs.tasks[task], groupAttribute));
        maxGroupSize = std::min(maxGroupSize, quantile(groups.at(side) | std::views::transform(&Indices::size), 0.5));
    }
    Indices pooledRows;
    std::int32_t group = 0;
    for (std::size_t side = 0; side < 2; ++side) {
        sample.copyCounts.at(side) = rowCounts.at(side) - std::ssize(rows.at(side));
        sample.groupCounts.at(side) = std::ssize(groups.at(side));
        for (const Indices& members : groups.at(side)) {
            for (const auto row : members | std::views::take(maxGroupSize)) {
                sample.taskRows.push_back(row);
                sample.groups.push_back(group);
                pooledRows.push_back(static_cast<std::int32_t>(row + (side == 0 ? 0 : rowCounts[0])));
                ++sample.rowCounts.at(side);
            }
            ++group;
        }
    }
    sample.values = sample.values.selectRows(pooledRows);
    sample.multiplicities = pick(multiplicities, pooledRows);
    constexpr std::size_t maxPilotCount = 3000;
    sample.pilotRows = random.permutation(sample.values.rows());
    sample.pilotRows.resize(std::min(sample.pilotRows.size(), maxPilotCount));
    return sample;
}

} // namespace taskscape
