#include "core/figure/selection_details.h"

#include "core/base/text.h"

#include <ranges>

namespace taskscape {
namespace {

constexpr std::size_t maxNeighbourCount = 5;

std::string describeSelectionKind(const Selection& selection)
{
    const Item& item = selection.front();
    const auto [one, many] = item.row     ? std::pair("sample", "samples")
                             : item.label ? std::pair("class", "classes")
                                          : std::pair("task", "tasks");
    return selection.size() == 1   ? one
           : selection.size() == 2 ? fmt::format("pair of {}", many)
                                   : counted(std::ssize(selection), one, many);
}

std::string joinItemNames(const Result& result, const Selection& items)
{
    constexpr std::size_t maxNamedCount = 3;
    std::vector<std::string> names(items.size());
    for (std::size_t index = 0; index < std::min(items.size(), maxNamedCount); ++index)
        names[index] = formatName(result, items[index]);
    return listed(names, maxNamedCount);
}

void addPairValues(SelectionDetails& details, const Result& result, const Item& a, const Item& b)
{
    if (a.label && b.label && result.labels->squared.size() > 0) {
        const std::vector<Index> offsets = result.getClassOffsets();
        if (const double squared = result.labels->squared(offsets[a.task] + *a.label, offsets[b.task] + *b.label);
            !std::isnan(squared))
            details.values.emplace_back("Label distance²", shortNumber(squared, 5));
    }
    for (const TaskMatrix& matrix : result.matrices) {
        if (a.task == b.task || !matrix.isUsable(a.task, b.task))
            continue;
        const bool isExact = matrix.method == Method::Estimate && matrix.cell(a.task, b.task) == Cell::Done;
        details.values.emplace_back(fmt::format("{}{}", getMethodInfo(isExact ? Method::Otdd : matrix.method).title,
                                                a.label ? " of the tasks" : ""),
                                    shortNumber(matrix.values(a.task, b.task), 5));
    }
}

void addNeighbours(SelectionDetails& details, const Result& result, const Item& item)
{
    if (!item.label && !result.matrices.empty()) {
        const TaskMatrix& matrix = result.leading();
        details.neighbourQuantity = getMethodInfo(matrix.method).title;
        for (const Index task : ranking(matrix, item.task) | std::views::take(maxNeighbourCount))
            details.neighbours.push_back({{task}, {}, matrix.values(task, item.task)});
    } else if (item.label && !item.row && result.labels->squared.size() > 0) {
        details.neighbourQuantity = "Label distance²";
        const Index index = result.getClassOffsets()[item.task] + *item.label;
        for (Index task = 0, other = 0; task < result.taskCount(); ++task) {
            for (Index label = 0; label < result.tasks[task].classCount(); ++label, ++other) {
                if (const double squared = result.labels->squared(index, other); other != index && !std::isnan(squared))
                    details.neighbours.push_back({{task, label}, {}, squared});
            }
        }
        std::ranges::stable_sort(details.neighbours, {}, &SelectionDetails::Neighbour::distance);
        details.neighbours.resize(std::min(details.neighbours.size(), maxNeighbourCount));
    }
    for (SelectionDetails::Neighbour& neighbour : details.neighbours)
        neighbour.name = formatName(result, neighbour.item);
}

} // namespace

SelectionDetails getSelectionDetails(const Result& result, const Selection& selection)
{
    const auto [first, second] = getSides(selection);
    SelectionDetails details{describeSelectionKind(selection),
                             joinItemNames(result, first) +
                                 (second.empty() ? "" : " × " + joinItemNames(result, second))};
    const Item& item = selection.front();
    if (selection.size() == 2)
        addPairValues(details, result, item, selection.back());
    if (!item.row && selection.size() != 2) {
        const Index rowCount = std::transform_reduce(selection.begin(), selection.end(), Index{0}, std::plus(),
                                                     [&](const Item& each) { return getRows(result, each).second; });
        details.values.emplace_back("Rows used", withCommas(rowCount));
    }
    if (selection.size() == 1 && !item.label) {
        details.values.emplace_back("Rows in all", withCommas(result.tasks[item.task].totalRows));
        details.values.emplace_back("Classes", withCommas(result.tasks[item.task].classCount()));
    }
    if (selection.size() == 1)
        addNeighbours(details, result, item);
    return details;
}

std::optional<TaskPair> findSelectedPair(const Selection& selection)
{
    const auto [first, second] = getSides(selection);
    if (first.empty() || second.empty() || first.front().task == second.front().task)
        return std::nullopt;
    return TaskPair(first.front().task, second.front().task);
}

} // namespace taskscape
