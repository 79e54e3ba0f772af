#include "core/figure/views.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace taskscape {

ViewParameters pairChoices(const Result& result, const Selection& selection, const std::string& first,
                           const std::string& second)
{
    const auto [a, b] = getSides(selection);
    if (b.empty() || a.empty() || a.front().task == b.front().task)
        return {};
    return {{first, result.tasks[a.front().task].name}, {second, result.tasks[b.front().task].name}};
}

ViewParameters targetChoice(const Result& result, const Selection& selection)
{
    return selection.size() == 1 && !result.getTarget()
               ? ViewParameters{{"target", result.tasks[selection.front().task].name}}
               : ViewParameters();
}

void addCurve(Scatter& scatter, const std::string& name, const Vector& x, const Vector& y)
{
    const std::size_t first = scatter.marks.size();
    for (Index point = 0; point < x.size(); ++point) {
        if (!std::isfinite(x[point] + y[point]))
            continue;
        if (scatter.marks.size() > first)
            scatter.links.push_back({std::ssize(scatter.marks) - 1, std::ssize(scatter.marks), true});
        scatter.marks.push_back(
            {x[point], y[point], {}, name, {}, std::ssize(scatter.legend), x.size() > 12 ? 0 : 0.8});
    }
    scatter.legend.push_back(name);
}

std::pair<Method, Method> defaultMethods(const Result& result)
{
    const Method leading = result.leading().method;
    const auto isApt = [&](const TaskMatrix& matrix) {
        const MethodInfo& info = getMethodInfo(matrix.method);
        return std::tuple(matrix.method != leading, !info.traits.isDerived, info.needsNetwork());
    };
    return {leading, std::ranges::max_element(result.matrices, {}, isApt)->method};
}

std::vector<Heatmap> makeHeatmaps(const Result& result)
{
    std::vector<Panel> panels = result.taskCount() > 1 || result.isTrained()
                                    ? matrixPanels(result)
                                    : labelsView().makeFigure(result, {}).panels;
    std::vector<Heatmap> heatmaps;
    for (Panel& panel : panels) {
        if (auto* heatmap = std::get_if<Heatmap>(&panel.content))
            heatmaps.push_back(std::move(*heatmap));
    }
    return heatmaps;
}

} // namespace taskscape
