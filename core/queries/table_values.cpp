#include "core/queries/table_values.h"

namespace taskscape {
namespace {

Features fetchAlignedRows(const Result& result, Index task)
{
    const Dataset& dataset = *result.inputs.datasets[task].dataset;
    const Indices& fileRows = result.tasks[task].sourceRows;
    const FeatureSpace& space = *result.inputs.space;
    Diagnostics alreadyReported;
    return alignColumns(dataset.deferred ? dataset.deferred->fetch(fileRows, {}, {}).features
                                         : dataset.features->selectRows(fileRows),
                        dataset, space.columns, space.tableEncoding, alreadyReported);
}

} // namespace

bool hasColumnFeatures(const Result& result)
{
    const std::optional<FeatureSpace>& space = result.inputs.space;
    return space && !space->tableEncoding.columns.empty() &&
           (!space->encoding || (space->encodesText() && space->width > 0)) && space->transform.components.rows() == 0;
}

Index getFeatureColumn(const FeatureSpace& space, Index feature)
{
    const auto& [columns, features] = space.tableEncoding;
    return feature < std::ssize(features) ? features[feature].column
                                          : std::ranges::find_if(columns, &Column::isText) - columns.begin();
}

TableValues::TableValues(const Result& result, TaskPair pair)
    : m_result(&result), m_pair(pair),
      m_rows{fetchAlignedRows(result, pair.first), fetchAlignedRows(result, pair.second)}
{
}

std::optional<TableValues> TableValues::load(const Result& result, TaskPair pair)
{
    if (!hasColumnFeatures(result) || std::ssize(result.inputs.datasets) != result.taskCount())
        return std::nullopt;
    return TableValues(result, pair);
}

std::string TableValues::formatValue(Index column, double value) const
{
    const Column& info = getColumns()[column];
    if (isMissingValue(value) || (info.isCategorical && value == 0))
        return "missing";
    if (info.isCategorical)
        return info.categories.at(static_cast<std::size_t>(value) - 1);
    // Whole numbers such as years and counts are shown in full.
    return value == std::round(value) && std::abs(value) < 1e9 ? fmt::format("{:.0f}", value)
                                                               : fmt::format("{:.5g}", value);
}

std::string TableValues::describeDifference(Index firstRow, Index secondRow, Index maxColumnCount) const
{
    const Tasks& tasks = m_result->inputs.tasks;
    const std::vector<Column>& columns = getColumns();
    const RowVector squared =
        (tasks[m_pair.first]->features()->values(firstRow, 1) - tasks[m_pair.second]->features()->values(secondRow, 1))
            .cwiseAbs2();
    // A vector's entries count towards its first column.
    Indices leaders = firstIndices(std::ssize(columns));
    for (std::size_t column = 1; column < columns.size(); ++column) {
        if (!columns[column].vectorName.empty() && columns[column].vectorName == columns[column - 1].vectorName)
            leaders[column] = leaders[column - 1];
    }
    std::vector<double> costs(columns.size());
    for (Index feature = 0; feature < squared.size(); ++feature)
        costs[leaders[getFeatureColumn(*m_result->inputs.space, feature)]] += squared[feature];
    Indices order = firstIndices(std::ssize(columns));
    std::erase_if(order, [&](auto column) { return costs[column] == 0 || columns[column].isText; });
    std::ranges::stable_sort(order, std::greater(), [&](auto column) { return costs[column]; });

    const auto formatCell = [&](std::size_t member, Index row, Index column) {
        return formatValue(column, m_rows.at(member).getStoredValue(row, column));
    };
    std::vector<std::string> parts;
    for (const auto column : order | std::views::take(maxColumnCount))
        parts.push_back(!columns[column].vectorName.empty()
                            ? columns[column].vectorName
                            : fmt::format("{} {} → {}", columns[column].name, formatCell(0, firstRow, column),
                                          formatCell(1, secondRow, column)));
    return parts.empty() ? "equal values" : fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace taskscape
