#include "core/figure/paper_figures.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace taskscape {
namespace {

ViewParameters chooseComparedTasks(const Result& result)
{
    const auto findByPrefix = [&](std::string_view prefix) {
        return std::ranges::find_if(result.tasks,
                                    [&](const TaskInfo& task) { return lowerCase(task.name).starts_with(prefix); });
    };
    const auto mnist = findByPrefix("mnist");
    const auto usps = findByPrefix("usps");
    if (mnist != result.tasks.end() && usps != result.tasks.end())
        return {{"rows", mnist->name}, {"columns", usps->name}};
    return {{"rows", result.tasks.front().name}, {"columns", result.tasks[result.taskCount() > 1 ? 1 : 0].name}};
}

} // namespace

FigureSpec makePaperFigureSpec(PaperFigure figure, const Result& result, const std::string& venue)
{
    const int number = std::to_underlying(figure);
    const bool needsOtdd = figure != PaperFigure::LabelEmbedding;
    if (!result.find(Method::Wte) || (needsOtdd && !result.find(Method::Otdd)))
        throw InputError("Figure {} needs the {}. Select {} and run the tasks again.", number,
                         needsOtdd ? "methods WTE and OTDD" : "method WTE", needsOtdd ? "both" : "it");
    FigureSpec spec{fmt::format("figure-{}.pdf", number), {}, {{"venue", venue}}};
    if (figure == PaperFigure::ComputationTime) {
        spec.views = {{"timing", {}, {{"panel", "0"}}}};
        return spec;
    }
    spec.page.insert({{"letters", "yes"}, {"colour-bar", "shared"}});
    if (figure == PaperFigure::TaskDistances) {
        const ViewParameters methods{{"first", "otdd"}, {"second", "wte"}};
        spec.views = {{"matrices", methods, {{"panel", "0"}}},
                      {"matrices", methods, {{"panel", "1"}}},
                      {"correlation", {{"x", "otdd"}, {"y", "wte"}}, {{"panel", "0"}}}};
        return spec;
    }
    ViewParameters choices = chooseComparedTasks(result);
    choices["show"] = "all three";
    spec.views = {{"labels", choices, {{"panel", "0"}, {"y-title", "Distance²"}}},
                  {"labels", choices, {{"panel", "1"}, {"y-title", "Distance²"}, {"title", "MDS distances"}}},
                  {"labels", choices, {{"panel", "2"}, {"y-title", "Error"}}}};
    for (ViewSpec& view : spec.views)
        view.edits["cell-values"] = "hidden";
    return spec;
}

} // namespace taskscape
