#include "core/analysis/reliability.h"
#include "core/figure/views.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

bool isOnOtddScale(Method method)
{
    return method == Method::Wte || method == Method::Otdd || method == Method::Estimate || method == Method::Sinkhorn;
}

std::string makeSubtitle(const Result& result, Method method)
{
    const char* halved = result.options.halved && isOnOtddScale(method) ? ", halved" : "";
    if (const MethodInfo& info = getMethodInfo(method); info.isExperiment())
        return fmt::format("{}{}", info.isDirected() ? "from row to column" : "symmetric",
                           info.needsNetwork()
                               ? fmt::format("; {}; {}", formatBudget(result),
                                             formatReliability(computeReliability(*result.find(method))))
                               : "");
    switch (method) {
    case Method::Wte:
        return fmt::format("between task embeddings{}", halved);
    case Method::Otdd:
        return fmt::format("exact transport{}", halved);
    case Method::Estimate:
        return fmt::format("≈ marks an estimate{}", halved);
    case Method::Sinkhorn:
        return fmt::format("debiased{}", halved);
    default:
        return getMethodInfo(method).traits.needsLabels ? "" : "without labels";
    }
}

Figure getMatrices(const ViewArguments& arguments, const std::vector<Method>& methods)
{
    const Result& result = arguments.result;
    Indices rows = result.getSourceTasks();
    const Indices columns = result.getTargetTasks();
    if (result.getTarget()) {
        // Nearest first, and then those that have no value yet.
        const Vector values = result.leading().remoteness().col(*result.getTarget());
        std::ranges::stable_sort(rows, {},
                                 [&](auto task) { return std::isnan(values[task]) ? HUGE_VAL : values[task]; });
    }
    if (rows.empty())
        return {"matrices", {{"Matrices", {}, Notice{"There is no other task."}}}};
    Figure figure{"matrices", {}};
    for (const Method method : methods) {
        const TaskMatrix& matrix = *result.find(method);
        const std::string title(getMethodInfo(method).title);
        Heatmap heatmap{title,
                        matrix.values(rows, columns),
                        taskSide(result, rows),
                        taskSide(result, columns),
                        ColourMap::Sequential,
                        matrix.cells(rows, columns)};
        heatmap.isDirected = getMethodInfo(method).isDirected();
        if (matrix.details.contains("deviation"))
            heatmap.deviations = matrix.details.at("deviation")(rows, columns);
        if (method == Method::Size)
            heatmap.decimals = 0;
        figure.panels.push_back(
            {title, makeSubtitle(result, method), std::move(heatmap),
             result.getTarget() ? std::clamp(450 / (90 + 40 * static_cast<double>(rows.size())), 0.8, 2.2) : 1.12});
    }
    std::vector<Heatmap*> heatmaps(figure.panels.size());
    std::ranges::transform(figure.panels, heatmaps.begin(),
                           [](Panel& panel) { return &std::get<Heatmap>(panel.content); });
    const Matrix squared = heatmaps.back()->isDirected ? squaredTaskDistances(*result.find(methods.back())) : Matrix();
    arrangeHeatmaps(heatmaps, arguments, std::nullopt,
                    squared.size() > 0 && arguments.getText("order") == "clusters" ? &squared : nullptr);
    if (heatmaps.size() > 1 && std::ranges::all_of(methods, isOnOtddScale))
        shareColourScale(heatmaps);
    return figure;
}

Figure matrixFigure(const ViewArguments& arguments)
{
    const auto [leading, other] = defaultMethods(arguments.result);
    Method left = arguments.getMethod("first", other);
    Method right = arguments.getMethod("second", leading);
    if (arguments.getText("first").empty() && arguments.getText("second").empty() && right < left)
        std::swap(left, right);
    return getMatrices(arguments, left == right ? std::vector{left} : std::vector{left, right});
}

} // namespace

std::vector<Panel> matrixPanels(const Result& result)
{
    std::vector<Method> methods(result.matrices.size());
    std::ranges::transform(result.matrices, methods.begin(), &TaskMatrix::method);
    return getMatrices({result, matricesView().options, {}, {}}, methods).panels;
}

ViewInfo matricesView()
{
    return {"matrices", "Matrices",
            "Two methods' distances between the tasks. Those on OTDD's scale share a colour bar.",
            withHeatmapChoices({{"first", "Left matrix", "The method of the left matrix.", OptionType::Method},
                                {"second", "Right matrix", "The method of the right matrix.", OptionType::Method}}),
            matrixFigure};
}

} // namespace taskscape
