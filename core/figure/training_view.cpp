#include "core/figure/views.h"

namespace taskscape {
namespace {

Panel makeCurvesPanel(const Result& result, std::string title, std::string subtitle,
                      std::span<const LossCurve* const> curves)
{
    Scatter scatter{"Training progress (%)", "Loss"};
    scatter.showsOrigin = true;
    // A task's own network takes the task's series, and so its colour. Other runs take those after the tasks'.
    std::map<Index, const LossCurve*> curveBySeries;
    for (Index spareSeries = result.taskCount(); const LossCurve* curve : curves) {
        const auto task = std::ranges::find(result.tasks, curve->title,
                                            [](const TaskInfo& info) { return "Training on " + info.name; });
        if (task == result.tasks.end() || !curveBySeries.emplace(task - result.tasks.begin(), curve).second)
            curveBySeries.emplace(spareSeries++, curve);
    }
    for (const auto& [series, curve] : curveBySeries) {
        scatter.legend.resize(series);
        const Index count = std::ssize(curve->losses);
        addCurve(scatter, curve->title, Vector::LinSpaced(count, 100.0 / static_cast<double>(count), 100),
                 Vector::Map(curve->losses.data(), count));
    }
    return {std::move(title), std::move(subtitle), std::move(scatter), 1.2};
}

Figure trainingFigure(const ViewArguments& arguments)
{
    constexpr std::size_t maxSources = 12;
    constexpr std::size_t maxOthers = 6;
    std::vector<const LossCurve*> sources;
    std::vector<const LossCurve*> others;
    for (const LossCurve& curve : arguments.result.curves) {
        if (!curve.losses.empty() && curve.title.contains(arguments.getText("containing")))
            (curve.isSource ? sources : others).push_back(&curve);
    }
    const auto describeRuns = [&](std::size_t count, std::size_t maxCount) {
        return formatBudget(arguments.result) +
               (count > maxCount ? fmt::format("; the last {} of {} runs", maxCount, count) : "");
    };
    Figure figure{"training", {}};
    if (!sources.empty())
        figure.panels.push_back(makeCurvesPanel(arguments.result, "Source networks",
                                                describeRuns(sources.size(), maxSources),
                                                std::span(sources).last(std::min(sources.size(), maxSources))));
    if (!others.empty())
        figure.panels.push_back(makeCurvesPanel(arguments.result, "Latest runs", describeRuns(others.size(), maxOthers),
                                                std::span(others).last(std::min(others.size(), maxOthers))));
    if (figure.panels.empty())
        figure.panels.push_back(
            {"Training", {}, Notice{"No network has been trained. Press Start Training in the Transfer workspace."}});
    return figure;
}

} // namespace

ViewInfo trainingView()
{
    return {"training",
            "Training",
            "The loss of each network, as it trains.",
            {{"containing", "Name filter", "Shows only the runs whose name contains this text."}},
            trainingFigure};
}

} // namespace taskscape
