#include "core/figure/views.h"
#include "core/queries/select/select.h"

#include <ranges>

namespace taskscape {
namespace {

const Labels& getDatasetLabels(const Result& result, Index task)
{
    return result.inputs.datasets[task].dataset->labels;
}

Datum getClassDatum(const Result& result, Index task, std::int32_t label)
{
    return label == noLabel ? Datum(missing) : Datum(getDatasetLabels(result, task).names[label]);
}

double toSelectedFraction(const SelectResult& selection, Index count)
{
    return static_cast<double>(count) / static_cast<double>(selection.selected.size());
}

/// Each source's task and its number of selected rows, from the most.
std::vector<std::pair<Index, Index>> countBySource(const SelectResult& selection)
{
    std::vector<std::pair<Index, Index>> counts;
    for (Index task = 0; task < std::ssize(selection.poolSizes); ++task) {
        if (task != selection.target)
            counts.emplace_back(task, std::ranges::count(selection.selected, task, &PoolRow::task));
    }
    std::ranges::stable_sort(counts, std::greater(), [](const auto& entry) { return entry.second; });
    return counts;
}

struct SelectedClass {
    Index count = 0;
    double targetFraction = missing;
};

/// By the target's class where a row stands for one, and otherwise by its own.
auto countByClass(const Result& result, const SelectResult& selection)
{
    std::map<std::string, SelectedClass, decltype(&naturalLess)> classes(&naturalLess);
    const Labels& targetLabels = getDatasetLabels(result, selection.target);
    if (selection.matchesLabels) {
        for (const auto& [name, count] : std::views::zip(targetLabels.names, targetLabels.counts()))
            classes[name].targetFraction = static_cast<double>(count) / static_cast<double>(targetLabels.codes.size());
    }
    for (const PoolRow& row : selection.selected) {
        if (row.targetLabel != noLabel)
            ++classes[targetLabels.names[row.targetLabel]].count;
        else if (row.label != noLabel)
            ++classes[getDatasetLabels(result, row.task).names[row.label]].count;
    }
    return classes;
}

std::string summariseSelection(const Result& result, const SelectResult& selection)
{
    std::vector<std::string> parts;
    for (const auto& [task, count] : countBySource(selection)) {
        if (count > 0)
            parts.push_back(fmt::format("{} from {}", withCommas(count), result.tasks[task].name));
    }
    const std::string& target = result.tasks[selection.target].name;
    std::string text =
        fmt::format("Selected {} for {}: {}. Their OTDD² to it is {}, against {} for as many random rows.",
                    counted(std::ssize(selection.selected), "row", "rows"), target, listed(parts, 6),
                    shortNumber(selection.distance), shortNumber(selection.randomDistance));
    if (selection.distance > selection.randomDistance)
        text += " So by this distance, selecting gains nothing here.";
    if (!selection.matchesLabels)
        text += " Not every task has labels, so rows are matched by their features alone.";
    if (!selection.flowMatches.empty())
        text += fmt::format(" {} no namesake in the target, and {} matched by the class flow.",
                            counted(std::ssize(selection.flowMatches), "class has", "classes have"),
                            selection.flowMatches.size() == 1 ? "was" : "were");
    if (!selection.unmatchedClasses.empty())
        text += fmt::format(" The pool has no rows for these classes of the target: {}.",
                            listed(pick(getDatasetLabels(result, selection.target).names, selection.unmatchedClasses)));
    if (const Index count = std::ranges::count(selection.selected, noLabel, &PoolRow::targetLabel);
        selection.matchesLabels && count > 0)
        text += fmt::format(" The count is filled with {} of classes that the target lacks.",
                            counted(count, "row", "rows"));
    if (selection.copyCount > 0)
        text += fmt::format(" {} also in {}, so do not test on it.",
                            counted(selection.copyCount, "selected row is", "selected rows are"), target);
    return text;
}

std::vector<TaskRows> groupRowsByTask(const SelectResult& selection)
{
    std::vector<TaskRows> groups;
    for (const PoolRow& row : selection.selected) {
        if (groups.empty() || groups.back().task != row.task)
            groups.push_back({row.task, {}});
        groups.back().fileRows.push_back(row.fileRow);
    }
    return groups;
}

} // namespace

Report makeReport(const Result& result, const SelectResult& selection)
{
    constexpr std::size_t maxPrintedRowCount = 20;
    ResultTable sources{"sources",
                        {{"task", "Source"}, {"rows", "Rows"}, {"count", "Selected"}, {"fraction", "Fraction"}}};
    for (const auto& [task, count] : countBySource(selection))
        sources.rows.push_back(
            {result.tasks[task].name, selection.poolSizes[task], count, toSelectedFraction(selection, count)});
    ResultTable classes{.key = "classes",
                        .headings = {{"label", "Class"},
                                     {"count", "Selected"},
                                     {"fraction", "Fraction"},
                                     {"target_fraction", selection.matchesLabels ? "In the target" : ""}},
                        .maxPrintedRows = maxPrintedRowCount};
    for (const auto& [name, entry] : countByClass(result, selection))
        classes.rows.push_back({name, entry.count, toSelectedFraction(selection, entry.count), entry.targetFraction});
    ResultTable matches{.key = "flow_matches",
                        .headings = {{"task", "Source"}, {"label", "Class"}, {"target_label", "Stands for"}},
                        .maxPrintedRows = maxPrintedRowCount};
    for (const SelectResult::FlowMatch& match : selection.flowMatches)
        matches.rows.push_back({result.tasks[match.task].name, getClassDatum(result, match.task, match.label),
                                getClassDatum(result, selection.target, match.targetLabel)});
    ResultTable curve{"curve", {{"count", "Count"}, {"otdd_squared", "OTDD² to the target"}}};
    for (const SelectResult::CurvePoint& point : selection.curve)
        curve.rows.push_back({point.count, point.distance});
    ResultTable selected{.key = "selected",
                         .headings = {{"task", {}}, {"row", {}}, {"label", {}}, {"target_label", {}}},
                         .isLong = true};
    for (const PoolRow& row : selection.selected)
        selected.rows.push_back({result.tasks[row.task].name, Index{row.fileRow},
                                 getClassDatum(result, row.task, row.label),
                                 getClassDatum(result, selection.target, row.targetLabel)});
    return {summariseSelection(result, selection),
            {{"target", result.tasks[selection.target].name},
             {"count", std::ssize(selection.selected)},
             {"otdd_squared", selection.distance},
             {"random_otdd_squared", selection.randomDistance},
             {"target_copies", selection.copyCount}},
            {std::move(sources), std::move(classes), std::move(matches), std::move(curve), std::move(selected)},
            groupRowsByTask(selection)};
}

Figure makeFigure(const Result& result, const SelectResult& selection)
{
    constexpr std::size_t maxBarCount = 30;
    const auto makeBar = [&](const std::string& name, Index count, Selection items) {
        const double percentage = 100 * toSelectedFraction(selection, count);
        return Bars::Bar{name, percentage, fmt::format("{:.1f}%", percentage), std::move(items)};
    };
    Bars sources{"Selected rows (%)"};
    for (const auto& [task, count] : countBySource(selection) | std::views::take(maxBarCount))
        sources.bars.push_back(makeBar(result.tasks[task].name, count, {{task}}));
    Figure figure{"select", {{"Sources", "for " + result.tasks[selection.target].name, std::move(sources)}}};

    const auto classCounts = countByClass(result, selection);
    Bars classes{"Selected rows (%)"};
    for (const auto& [name, entry] : classCounts | std::views::take(maxBarCount))
        classes.bars.push_back(makeBar(name, entry.count, {}));
    if (!classes.bars.empty())
        figure.panels.push_back({"Classes",
                                 classCounts.size() > maxBarCount ? fmt::format("the first {}", maxBarCount) : "",
                                 std::move(classes)});

    Scatter curve{"Selected rows", "OTDD²"};
    for (const SelectResult::CurvePoint& point : selection.curve) {
        const bool isSelected = point.count == std::ssize(selection.selected);
        if (!curve.marks.empty())
            curve.links.push_back({std::ssize(curve.marks) - 1, std::ssize(curve.marks), true});
        curve.marks.push_back({static_cast<double>(curve.xNames.size()),
                               point.distance,
                               isSelected ? "selected" : "",
                               counted(point.count, "row", "rows"),
                               {},
                               0,
                               isSelected ? 1.5 : 1});
        curve.xNames.push_back(withCommas(point.count));
    }
    figure.panels.push_back(
        {"Distance to the target", "random rows: " + shortNumber(selection.randomDistance), std::move(curve), 1.2});
    return figure;
}

QueryInfo defineSelectQuery()
{
    using Binder = OptionBinder<SelectOptions>;
    QueryInfo info{{"select", "Which Rows for My Target?",
                    "Selects the rows of several sources that best cover a target, by exact partial transport within "
                    "matched classes."}};
    info.follow = targetChoice;
    info.isSlow = info.usesCache = info.usesAllRows = true;
    const OptionTable<SelectOptions> table{
        Binder::bindText({"target", "Target", "The task to select rows for; by default the last.", OptionType::Task},
                         &SelectOptions::target),
        Binder::bindNumber(
            {.name = "count",
             .title = "Count",
             .help = "The number of rows to select; auto is 1,000, or half of the pool if that is fewer.",
             .isMain = true},
            1, 1e9, &SelectOptions::count, "auto"),
        Binder::bindChoice(
            {"curve", "Distance curve",
             "Whether to also measure the distance of selections from a quarter to four times the count."},
            {"off", "on"}, &SelectOptions::computesCurve),
    };
    return defineQuery(info, table, selectRows);
}

} // namespace taskscape
