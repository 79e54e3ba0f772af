#include "core/base/text.h"
#include "core/figure/views.h"

namespace taskscape {
namespace {

Figure makeTimingFigure(const ViewArguments& arguments)
{
    const Result& result = arguments.result;
    const RunReport& report = result.report;
    // The wall-clock time of a cached stage is that of reading the cache.
    const std::string clock = arguments.getText("clock");
    const bool hasEveryCost = std::ranges::all_of(result.matrices, [&](const TaskMatrix& matrix) {
        return report.costs.contains(std::string(getMethodInfo(matrix.method).key));
    });
    const bool isWallClock = clock == "wall" || (clock == "auto" && (report.cached.empty() || !hasEveryCost));
    const auto& seconds = isWallClock ? report.seconds : report.costs;
    Bars bars{isWallClock ? "Wall-clock time (s)" : "CPU time (s)"};
    const auto addStage = [&](const std::string& key, std::string name) {
        if (const auto found = seconds.find(key); found != seconds.end() && std::isfinite(found->second))
            bars.bars.push_back({std::move(name), found->second,
                                 isWallClock ? report.formatStageTime(key) : shortDuration(found->second)});
        else if (!isWallClock)
            bars.bars.push_back({std::move(name), 0, "not measured"});
    };
    for (const TaskMatrix& matrix : result.matrices)
        addStage(std::string(getMethodInfo(matrix.method).key), getPlainTitle(matrix.method));
    if (isWallClock)
        addStage("labels", "Label distances (shared)");
    if (bars.bars.empty())
        return {"timing", {{"Computation time", {}, Notice{"No stage has been timed yet."}}}};
    return {"timing",
            {{"Computation time",
              fmt::format("{}, {}{}", counted(result.taskCount(), "task", "tasks"),
                          counted(std::ssize(result.getPairs()), "pair", "pairs"),
                          isWallClock ? "" : "; each method alone, without the cache"),
              std::move(bars), 1.6}}};
}

} // namespace

ViewInfo timingView()
{
    return {"timing",
            "Computation Time",
            "The time that each method took.",
            {{"clock",
              "Clock",
              "Wall-clock or CPU time. Auto is CPU time if the run used the cache and that time is known.",
              OptionType::Choice,
              {"auto", "wall", "cpu"},
              true}},
            makeTimingFigure};
}

} // namespace taskscape
