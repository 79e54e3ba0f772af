#include "core/queries/explain/wte_error_view.h"

#include "core/figure/views.h"
#include "core/measures/pair_solver.h"
#include "core/queries/explain/explain.h"
#include "core/queries/panel_text.h"

namespace taskscape {
namespace {

struct ErrorPart {
    const char* key;
    const char* title;
    const char* cause;
    const char* remedy;
    Matrix WteError::* values;
};

constexpr std::array<ErrorPart, 3> errorParts{{
    {"label_embedding", "Label embedding", "label vectors distort the label distances",
     "More MDS dimensions may reduce it.", &WteError::labelEmbedding},
    {"reference_matching", "Reference matching", "matches through the reference are suboptimal",
     "The estimate of OTDD corrects for it.", &WteError::referenceMatching},
    {"averaging", "Averaging", "samples at one reference point are averaged",
     "Tasks of equal size, or a larger reference, reduce it.", &WteError::averaging},
}};

/// The class pairs between which the glued plan moves mass, from the largest magnitude of `total`.
std::vector<TaskPair> rankClassPairsByError(const WteError& error, const Matrix& total)
{
    std::vector<TaskPair> pairs;
    for (Index from = 0; from < total.rows(); ++from) {
        for (Index to = 0; to < total.cols(); ++to) {
            if (error.gluedFlow(from, to) > 0)
                pairs.emplace_back(from, to);
        }
    }
    std::ranges::stable_sort(pairs, std::greater(),
                             [&](const TaskPair& pair) { return std::abs(total(pair.first, pair.second)); });
    return pairs;
}

/// The magnitude below which a part is rounding. OTDD's duals are certified to 1e-11 of its cost.
double computeErrorResolution(const WteError& error)
{
    return 1e-11 * std::max(error.otddSquared, error.wteSquared);
}

std::string formatErrorPart(const WteError& error, double value)
{
    return formatSigned(std::abs(value) <= computeErrorResolution(error) ? 0 : value, 3);
}

std::string summariseWteError(const WteError& error)
{
    const double difference = error.wteSquared - error.otddSquared;
    const auto computeMagnitude = [&](const ErrorPart& part) { return std::abs((error.*part.values).sum()); };
    const ErrorPart& largest = *std::ranges::max_element(errorParts, {}, computeMagnitude);
    if (computeMagnitude(largest) <= computeErrorResolution(error))
        return fmt::format("WTE² is {}, which equals OTDD².", shortNumber(error.wteSquared));
    std::vector<std::string> parts;
    parts.reserve(errorParts.size());
    for (const ErrorPart& part : errorParts)
        parts.push_back(
            fmt::format("{} from {}", formatErrorPart(error, (error.*part.values).sum()), lowerCase(part.title)));
    return fmt::format("WTE² is {}, and differs from OTDD² by {}{}: {}. The largest part arises because {}. {}",
                       shortNumber(error.wteSquared), formatErrorPart(error, difference),
                       error.otddSquared > 0 ? fmt::format(" ({:+.1f}%)", 100 * difference / error.otddSquared) : "",
                       listed(parts), largest.cause, largest.remedy);
}

Panel makeErrorPartsPanel(const Result& result, TaskPair pair, const WteError& error)
{
    Bars bars{"Part of WTE² − OTDD²"};
    const auto addBar = [&](const char* name, double value) {
        bars.bars.push_back({name, value, formatErrorPart(error, value), {{pair.first}, {pair.second}}});
    };
    for (const ErrorPart& part : errorParts)
        addBar(part.title, (error.*part.values).sum());
    addBar("Total", error.wteSquared - error.otddSquared);
    return {"WTE² − OTDD²",
            fmt::format("{}: {} − {}", CompactNames(result).formatPair({pair.first}, {pair.second}),
                        shortNumber(error.wteSquared), shortNumber(error.otddSquared)),
            std::move(bars), 1.12};
}

Panel makeErrorRankingPanel(const Result& result, TaskPair pair, const WteError& error)
{
    constexpr Index maxBarCount = 10;
    const Matrix total = error.computeTotal();
    Bars bars{"Part of WTE² − OTDD²"};
    const std::vector<TaskPair> ranked = rankClassPairsByError(error, total);
    for (const auto& [from, to] : ranked | std::views::take(maxBarCount))
        bars.bars.push_back({fmt::format("{} × {}", result.tasks[pair.first].classNames[from],
                                         result.tasks[pair.second].classNames[to]),
                             total(from, to),
                             formatErrorPart(error, total(from, to)),
                             {{pair.first, from}, {pair.second, to}}});
    return {"Class pairs by error", "sum of the parts" + formatTruncation(maxBarCount, std::ssize(ranked)),
            std::move(bars), 1.12};
}

Figure makeWteErrorFigure(const Result& result, const ExplainOptions& options, const ExecutionContext& context)
{
    if (result.taskCount() < 2 || !result.embedding || result.inputs.tasks.empty()) {
        const char* text = result.taskCount() < 2 ? "This compares two tasks. Add another, and run them."
                           : !result.find(Method::Wte)
                               ? "This needs WTE. Add it to the methods, and run the tasks again."
                           : !result.report.finished ? "Not computed yet."
                                                     : "This needs WTE's transport plans, which a saved result does "
                                                       "not hold. Open its project or its datasets, and run them.";
        return {"wte-error", {{"WTE² − OTDD²", {}, Notice{text}}}};
    }
    const TaskPair pair = selectExplainedPair(result, options);
    context.progress.setStage("Matching the samples");
    const WteError error = decomposeWteError(
        result, pair, PairSolver(result.inputs.tasks, result.options, context).solve(pair), context.progress);

    const auto makeHeatmap = [&](const char* quantity, const Matrix& values, double limit) {
        Heatmap heatmap{quantity, values, classSide(result, {static_cast<std::int32_t>(pair.first)}),
                        classSide(result, {static_cast<std::int32_t>(pair.second)}), ColourMap::Diverging};
        heatmap.colourIn(std::pair(-limit, limit));
        // Two significant digits for the largest value.
        heatmap.decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(heatmap.high))), 0, 12);
        return heatmap;
    };
    // A tenth of a percent of the mass, so that rounding does not fill the colour scale.
    constexpr double minFlowLimit = 0.1;
    const Matrix flowChange = 100 * (error.gluedFlow - error.optimalFlow);
    Figure figure{
        "wte-error",
        {makeErrorPartsPanel(result, pair, error),
         makeErrorRankingPanel(result, pair, error),
         {"Change in flow", "WTE's plan minus the optimal plan",
          makeHeatmap("Mass (%)", flowChange, std::max(flowChange.cwiseAbs().maxCoeff(), minFlowLimit)), 1.12}},
        3};
    // One colour scale for the three parts shows their relative sizes.
    double limit = 1e6 * computeErrorResolution(error);
    for (const ErrorPart& part : errorParts)
        limit = std::max(limit, (error.*part.values).cwiseAbs().maxCoeff());
    for (const ErrorPart& part : errorParts)
        figure.panels.push_back({part.title, part.cause, makeHeatmap(part.title, error.*part.values, limit), 1.12});
    appendWteError(figure.report, result, pair, error);
    return figure;
}

ViewParameters followTaskPair(const Result& result, const Selection& selection)
{
    ViewParameters parameters = pairChoices(result, selection, "first", "second");
    if (!parameters.empty())
        parameters["pair"] = "chosen";
    return parameters;
}

} // namespace

void appendWteError(Report& report, const Result& result, TaskPair pair, const std::optional<WteError>& error)
{
    const TaskInfo& a = result.tasks[pair.first];
    const TaskInfo& b = result.tasks[pair.second];
    ResultTable& table = report.tables.emplace_back("wte_error_by_class");
    table.maxPrintedRows = 10;
    table.headings = {{"first_class", a.name}, {"second_class", b.name}, {"total", "Part of WTE² − OTDD²"}};
    for (const ErrorPart& part : errorParts)
        table.headings.push_back({part.key, part.title});
    report.facts.emplace_back("wte_squared", error ? error->wteSquared : missing);
    if (!error) {
        report.facts.emplace_back("wte_error", missing);
        return;
    }
    report.summary += (report.summary.empty() ? "" : " ") + summariseWteError(*error);
    for (const ErrorPart& part : errorParts)
        report.facts.emplace_back(std::string("wte_error.") + part.key, ((*error).*part.values).sum());
    const Matrix total = error->computeTotal();
    for (const auto& [from, to] : rankClassPairsByError(*error, total))
        table.rows.push_back({a.classNames[from], b.classNames[to], total(from, to), error->labelEmbedding(from, to),
                              error->referenceMatching(from, to), error->averaging(from, to)});
}

ViewInfo defineWteErrorView()
{
    const OptionTable<ExplainOptions> table = makePairOptionTable();
    return {"wte-error",
            "Why Does WTE Differ?",
            "Splits a pair's WTE² − OTDD² into label embedding, reference matching and averaging, by class pair.",
            {table.begin(), table.end()},
            [table](const ViewArguments& arguments) {
                return makeWteErrorFigure(arguments.result, parseOptions(table, arguments.getParameters()),
                                          arguments.context);
            },
            followTaskPair};
}

} // namespace taskscape
