#include "core/figure/text_report.h"

#include "core/analysis/reliability.h"
#include "core/base/text.h"
#include "core/figure/figure_text.h"
#include "core/figure/views.h"
#include "core/report/methods_text.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

using Row = std::vector<std::string>;

std::string heatmapTable(const Heatmap& heatmap)
{
    std::vector<Row> rows{{heatmap.quantity}};
    rows[0].append_range(heatmap.columns.shortNames);
    for (Index row = 0; row < heatmap.values.rows(); ++row) {
        rows.push_back({heatmap.rows.shortNames[row]});
        for (Index column = 0; column < heatmap.values.cols(); ++column)
            rows.back().push_back(heatmap.wholeText(row, column));
    }
    return textTable(rows);
}

std::string rankingTable(const std::vector<Heatmap>& heatmaps, const std::string& target)
{
    std::vector<Row> rows{{"", "Nearest to " + target}};
    for (const Heatmap& heatmap : heatmaps) {
        rows[0].push_back(heatmap.quantity);
        for (Index row = 0; row < heatmap.values.rows(); ++row) {
            if (std::ssize(rows) <= row + 1)
                rows.push_back({std::to_string(row + 1), heatmap.rows.names[row]});
            rows[row + 1].push_back(heatmap.wholeText(row, 0));
        }
    }
    return textTable(rows, "><");
}

std::string describeReliability(const TaskMatrix& matrix)
{
    const Reliability reliability = computeReliability(matrix);
    if (std::isnan(reliability.value))
        return describeUnreliability(getMethodNoun(matrix.method), reliability) + "\n";
    return fmt::format("{}: {} over all pairs; {} within a target\n", getMethodInfo(matrix.method).title,
                       formatReliability(reliability), formatReliability(computeReliabilityWithinTargets(matrix)));
}

std::string describeCorrelation(const TaskMatrix& x, const TaskMatrix& y)
{
    const Comparison comparison = compareMatrices(x, y);
    if (!comparison.fit)
        return {};
    std::string text = fmt::format("{} against {}: r = {:.4f}", getMethodInfo(y.method).title,
                                   getMethodInfo(x.method).title, comparison.fit->pearson);
    if (getMethodInfo(x.method).needsNetwork() || getMethodInfo(y.method).needsNetwork())
        text +=
            fmt::format("{} over {} pairs", formatCeiling(computeCeiling(computeReliability(x), computeReliability(y))),
                        withCommas(comparison.x.size()));
    return text + "\n";
}

} // namespace

std::string resultReport(const Result& result)
{
    std::vector<Row> rows{{"Task", "Rows used", "Classes", ""}};
    for (const TaskInfo& task : result.tasks) {
        rows.push_back(makeTaskRow(task));
        rows.back().push_back(fmt::format("{}", fmt::join(task.getNotes(), "; ")));
    }
    std::string text = textTable(rows, "<>><") + fmt::format("Compared as {}.\n", printable(result.space));
    text += describeWteProjection(result);
    if (result.isTrained())
        text += fmt::format("Trained at the {}. Each row is a source.\n", formatBudget(result));

    const std::vector<Heatmap> heatmaps = makeHeatmaps(result);
    if (result.getTarget() && result.taskCount() > 1) {
        text += fmt::format("\n{}", rankingTable(heatmaps, result.tasks[*result.getTarget()].name));
    } else {
        for (const Heatmap& heatmap : heatmaps)
            text += fmt::format("\n{}", heatmapTable(heatmap));
    }

    text += "\n";
    for (const TaskMatrix& matrix : result.matrices) {
        if (getMethodInfo(matrix.method).needsNetwork())
            text += describeReliability(matrix);
    }
    const auto [x, y] = defaultMethods(result);
    if (x != y && !getMethodInfo(y).traits.isDerived)
        text += describeCorrelation(*result.find(x), *result.find(y));
    Row times;
    for (const auto& [stage, seconds] : result.report.seconds) {
        if (stage != "total")
            times.push_back(fmt::format("{} {}", printable(stage), result.report.formatStageTime(stage)));
    }
    const auto total = result.report.seconds.find("total");
    return text +
           fmt::format("{}: {}\n",
                       total == result.report.seconds.end() ? "Unfinished" : "Took " + shortDuration(total->second),
                       fmt::join(times, ", "));
}

} // namespace taskscape
