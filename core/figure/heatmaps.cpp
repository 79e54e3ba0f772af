#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/figure/views.h"

#include <unordered_map>

namespace taskscape {
namespace {

/// Names that are not listed keep their order, at the end.
Indices handOrder(const HeatmapSide& side, const std::string& list)
{
    std::unordered_map<std::string, std::size_t> places;
    for (const std::string& name : splitText(list, "\n"))
        places.emplace(name, places.size());
    Indices order = firstIndices(std::ssize(side.names));
    std::ranges::stable_sort(
        order, {}, [&](auto k) { return places.contains(side.names[k]) ? places[side.names[k]] : places.size(); });
    return order;
}

void reorder(Heatmap& heatmap, const Indices& rows, const Indices& columns)
{
    heatmap.values = heatmap.values(rows, columns).eval();
    if (heatmap.cells.size() > 0)
        heatmap.cells = heatmap.cells(rows, columns).eval();
    if (heatmap.deviations.size() > 0)
        heatmap.deviations = heatmap.deviations(rows, columns).eval();
    heatmap.rows = heatmap.rows.reordered(rows);
    heatmap.columns = heatmap.columns.reordered(columns);
}

void orderHeatmaps(const std::vector<Heatmap*>& heatmaps, const ViewArguments& arguments, const Matrix& values)
{
    const Heatmap& last = *heatmaps.back();
    const std::string how = arguments.getText("order");
    const bool isSquare = last.rows.items == last.columns.items;
    Indices rows = firstIndices(values.rows());
    Indices columns = firstIndices(values.cols());
    std::vector<Merge> merges;
    std::optional<Index> sortRow;
    if (how == "clusters" && isSquare && values.allFinite()) {
        rows = computeClusterOrder(values, merges, arguments.context.progress);
    } else if (how == "hand") {
        rows = handOrder(last.rows, arguments.getText("hand"));
    } else if (how == "one row") {
        const Index row = findName(last.rows.names, arguments.getText("row")).value_or(0);
        std::ranges::stable_sort(
            columns, {}, [&](auto column) { return std::isnan(values(row, column)) ? HUGE_VAL : values(row, column); });
        rows = isSquare ? columns : rows;
        sortRow = std::ranges::find(rows, row) - rows.begin();
    } else {
        return;
    }
    for (Heatmap* heatmap : heatmaps) {
        reorder(*heatmap, rows, isSquare ? rows : columns);
        heatmap->dendrogram = merges;
        heatmap->sortRow = sortRow;
    }
}

} // namespace

HeatmapSide taskSide(const Result& result, const Indices& tasks)
{
    HeatmapSide side;
    for (const Index task : tasks) {
        side.items.push_back({task});
        side.names.push_back(result.tasks[task].name);
    }
    side.shortNames = side.names;
    return side;
}

HeatmapSide classSide(const Result& result, const Indices& tasks)
{
    HeatmapSide side;
    for (const Index task : tasks) {
        const TaskInfo& info = result.tasks[task];
        side.bands.push_back({std::ssize(side.items), info.classCount(), info.name});
        for (Index label = 0; label < info.classCount(); ++label) {
            side.names.push_back(formatName(result, side.items.emplace_back(Item{task, label})));
            side.shortNames.push_back(info.classNames[label]);
        }
    }
    return side;
}

std::vector<OptionInfo> withHeatmapChoices(std::vector<OptionInfo> choices)
{
    choices.insert(choices.end(),
                   {{"order",
                     "Order",
                     "By task; by average-linkage clusters, in the optimal leaf order; by distance to the selected "
                     "row; or manually, by dragging names.",
                     OptionType::Choice,
                     {"tasks", "clusters", "one row", "hand"},
                     true},
                    {"row", {}, {}, OptionType::Hidden},
                    {"hand", {}, {}, OptionType::Hidden},
                    {"colours",
                     "Colour map",
                     "Each rises evenly in lightness, and so is safe for colour-blind readers.",
                     OptionType::Choice,
                     {"viridis", "cividis", "magma", "grey"}},
                    {"low", "Colour minimum", "The value that gets the first colour. Smaller ones get it too.",
                     OptionType::Number},
                    {"high", "Colour maximum", "The value that gets the last colour. Larger ones get it too.",
                     OptionType::Number}});
    return choices;
}

void arrangeHeatmaps(const std::vector<Heatmap*>& heatmaps, const ViewArguments& arguments,
                     std::optional<std::pair<double, double>> range, const Matrix* distances)
{
    if (arguments.getText("order") != "tasks")
        orderHeatmaps(heatmaps, arguments, distances ? *distances : Matrix(heatmaps.back()->values));
    for (Heatmap* heatmap : heatmaps) {
        heatmap->canBeOrdered = true;
        if (heatmap->map != ColourMap::Diverging)
            heatmap->map = findColourMap(arguments.getText("colours"));
        heatmap->maskDiagonal();
        const auto [low, high] = range ? *range : heatmap->computeValueRange();
        const std::pair clamps(arguments.getNumber("low").value_or(low), arguments.getNumber("high").value_or(high));
        if (clamps != std::pair(low, high) && clamps.first >= clamps.second)
            throw InputError("The colour minimum, {}, must be below the colour maximum, {}.", shortNumber(clamps.first),
                             shortNumber(clamps.second));
        heatmap->colourIn(clamps);
    }
}

void shareColourScale(const std::vector<Heatmap*>& heatmaps)
{
    std::pair range(HUGE_VAL, -HUGE_VAL);
    ColourMap map = ColourMap::Sequential;
    for (const Heatmap* heatmap : heatmaps) {
        map = map == ColourMap::Sequential ? heatmap->map : map;
        // A heatmap whose cells are all pending has only a placeholder range.
        const auto [minimum, maximum] = heatmap->computeValueRange();
        if (minimum < maximum)
            range = {std::min(range.first, heatmap->low), std::max(range.second, heatmap->high)};
    }
    if (range.first > range.second && !heatmaps.empty())
        range = {heatmaps.front()->low, heatmaps.front()->high};
    for (Heatmap* heatmap : heatmaps) {
        heatmap->sharesColourBar = true;
        heatmap->map = map;
        heatmap->colourIn(range);
    }
}

} // namespace taskscape
