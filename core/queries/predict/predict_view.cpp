#include "core/figure/views.h"
#include "core/queries/pairs/pair_views.h"
#include "core/queries/predict/predict.h"
#include "core/queries/predict/read_matrix.h"

namespace taskscape {
namespace {

Panel makeTimePanel(const Result& result)
{
    Bars bars{"Seconds"};
    const auto add = [&](std::string_view key, std::string name) {
        if (const auto found = result.report.seconds.find(std::string(key)); found != result.report.seconds.end())
            bars.bars.push_back({std::move(name), found->second, result.report.formatStageTime(found->first)});
    };
    add("labels", "Label distances");
    for (const TaskMatrix& matrix : result.matrices)
        add(getMethodInfo(matrix.method).key, getPlainTitle(matrix.method));
    return {"Time", result.labels->isProjected ? "WTE uses no label distances" : "label distances are shared",
            std::move(bars), 0.65};
}

/// Empty for a result without tasks.
Selection selectNamedTasks(const Result& result, const std::vector<std::string>& names)
{
    Selection items;
    for (std::size_t k = 0; result.taskCount() > 0 && k < names.size(); ++k)
        items.push_back({std::ranges::find(result.tasks, names[k], &TaskInfo::name) - result.tasks.begin()});
    return items;
}

std::string formatCeilingIfTrained(const Agreement& agreement)
{
    return agreement.xReliability || agreement.yReliability ? formatCeiling(agreement.getCeiling()) : "";
}

Panel makeFitPanel(const Agreement& agreement, const std::string& xTitle, const std::string& yTitle, bool residuals,
                   const Result& result)
{
    const auto& fit = agreement.fit;
    Scatter scatter{xTitle, residuals ? "Residual of " + yTitle : yTitle};
    for (const Agreement::Point& point : agreement.points) {
        const std::string& source = agreement.rows[point.row];
        const std::string& target = agreement.columns[point.column];
        const std::string name = fmt::format("{} {} {}", source, agreement.isSymmetric ? "×" : "→", target);
        scatter.marks.push_back({point.x,
                                 point.y - (residuals && fit ? fit->at(point.x) : 0),
                                 agreement.points.size() > 15    ? ""
                                 : agreement.columns.size() == 1 ? source
                                                                 : name,
                                 name,
                                 selectNamedTasks(result, {source, target}),
                                 {},
                                 1,
                                 point.yDeviation});
    }
    const std::string pairs = counted(std::ssize(agreement.points), "pair", "pairs");
    const std::string title = fmt::format("{} against {}", yTitle, xTitle);
    if (!fit)
        return {title, pairs + "; r needs three that differ", std::move(scatter), 1.2};
    scatter.fit = residuals ? LineFit{} : *fit;
    const auto [minimum, maximum] = std::ranges::minmax(agreement.points, {}, &Agreement::Point::x);
    scatter.band = Vector::LinSpaced(33, minimum.x, maximum.x).replicate(1, 2);
    scatter.band.col(1) = scatter.band.col(0).unaryExpr([&](double x) { return agreement.bandAt(x); });
    const bool hasErrorBars =
        std::ranges::any_of(agreement.points, [](const Agreement::Point& point) { return point.yDeviation > 0; });
    return {title,
            fmt::format("r = {:.3f}{}, ρ = {:.3f}, Mantel {}, Pearson {}, {}{}", fit->pearson,
                        formatCeilingIfTrained(agreement), agreement.pooled.spearman, formatPValue(agreement.mantel.p),
                        formatPValue(agreement.pearsonP), pairs,
                        hasErrorBars ? "; bars: standard deviation of the repeats; band: 95%" : ""),
            std::move(scatter), 1.2};
}

ResultTable makeTargetTable(const Agreement& agreement, Index topK)
{
    ResultTable table{"targets",
                      {{"target", "Target"},
                       {"sources", "Sources"},
                       {"pearson", "Pearson"},
                       {"spearman", "Spearman"},
                       {"kendall", "Kendall"},
                       {"regret", "Top-1 regret"},
                       {"top_k_regret", fmt::format("Top-{} regret", topK)}}};
    for (const Agreement::Target& target : agreement.targets)
        table.rows.push_back({agreement.columns[target.column], target.sources, target.correlations.pearson,
                              target.correlations.spearman, target.correlations.kendall, target.regret,
                              target.topRegret});
    return table;
}

std::string summariseAgreement(const Agreement& agreement, const std::string& xTitle, const std::string& yTitle)
{
    const MantelTest& test = agreement.mantel;
    std::string text =
        agreement.fit
            ? fmt::format(
                  "Pearson {:.3f}{}, Spearman {:.3f}, Kendall {:.3f}. Mantel {} (two-sided, {} {} permutations). "
                  "Pearson's own {} treats the pairs as independent.",
                  agreement.pooled.pearson, formatCeilingIfTrained(agreement), agreement.pooled.spearman,
                  agreement.pooled.kendall, formatPValue(test.p), test.isExact ? "all" : "from",
                  withCommas(test.permutations), formatPValue(agreement.pearsonP))
            : "A correlation needs three pairs that differ.";
    if (agreement.fit && test.permutations < 20)
        text += " With so few tasks, Mantel's p cannot fall below 0.05.";
    for (const auto& [reliability, title] :
         {std::pair(agreement.xReliability, xTitle), std::pair(agreement.yReliability, yTitle)}) {
        if (reliability && agreement.fit)
            text += reliability->isSufficient() ? fmt::format(" {} has {}.", title, formatReliability(*reliability))
                                                : " " + describeUnreliability(title, *reliability);
    }
    if (!std::isnan(agreement.blockMeanR))
        text += fmt::format(" Over the square blocks, r averages {:.3f} and p {:.2g}, which is no p-value.",
                            agreement.blockMeanR, agreement.blockMeanP);
    for (const auto& [names, title] :
         {std::pair(&agreement.onlyInX, &xTitle), std::pair(&agreement.onlyInY, &yTitle)}) {
        if (!names->empty())
            text += fmt::format(" Only in {}: {}.", *title, listed(*names));
    }
    return text;
}

template <typename Target>
OptionTable<Target> withAgreementOptions(OptionTable<Target> table)
{
    using Binder = OptionBinder<Target>;
    table.push_back(Binder::bindChoice({"show", "Show", "The values with their line, or how far each is from it."},
                                       {"fit", "residuals"}, [](auto& o) { return &o.agreement.showsResiduals; }));
    table.push_back(Binder::bindChoice(
        {"better", "Better is",
         "Which end of the second matrix is the good one, for the regret. Auto is higher for a file."},
        {"auto", "lower", "higher"}, [](auto& o) { return &o.agreement.better; }));
    table.push_back(Binder::bindNumber({"top", "Top k", "The regret of trying this many of the nearest sources."}, 1,
                                       1000, [](auto& o) { return &o.agreement.topCount; }));
    return table;
}

OptionTable<PredictOptions> makePredictOptionTable()
{
    using Binder = OptionBinder<PredictOptions>;
    return withAgreementOptions<PredictOptions>({
        Binder::bindText({"results", "Results", "A matrix with sources as rows, or rows of source, target and value.",
                          OptionType::File},
                         &PredictOptions::resultsPath),
        Binder::bindText({"value", "Column", "Which column holds the values, if several could."},
                         &PredictOptions::valueColumn),
        bindMethod({"method", "Method", "The distance."}, &PredictOptions::method),
    });
}

Figure makeCorrelationFigure(const Result& result, const PredictResult& predicted)
{
    Figure figure = makeFigure(result, predicted);
    figure.name = "correlation";
    figure.report = makeReport(result, predicted);
    return figure;
}

void addIdentityLine(Panel& panel)
{
    auto& scatter = std::get<Scatter>(panel.content);
    const auto [minX, maxX] = std::ranges::minmax(scatter.marks | std::views::transform(&Mark::x));
    const auto [minY, maxY] = std::ranges::minmax(scatter.marks | std::views::transform(&Mark::y));
    scatter.guide = LineFit{1, 0};
    // If the line misses the marks' bounding box, the origin brings it into view.
    scatter.showsOrigin = minY >= maxX || maxY <= minX;
    panel.subtitle += "; dashed:\u00A0y\u00A0=\u00A0x";
}

struct CorrelationOptions {
    std::optional<Method> x = {};
    std::optional<Method> y = {};
    bool showsTargets = false;
    AgreementOptions agreement = {};
};

Figure correlateMethods(const Result& result, const CorrelationOptions& options, const Progress& progress)
{
    const TaskMatrix& x = requireMatrix(result, options.x.value_or(defaultMethods(result).first));
    const TaskMatrix& y = requireMatrix(result, options.y.value_or(defaultMethods(result).second));
    if (&x == &y || compareMatrices(x, y).pairs.empty())
        return {"correlation",
                {{"Agreement",
                  {},
                  Notice{&x == &y                 ? "Choose two methods to compare them."
                         : result.report.finished ? "There is no pair of tasks."
                                                  : "Not computed yet."},
                  1.2},
                 makeTimePanel(result)}};
    Figure figure = makeCorrelationFigure(
        result, correlateMatrices(NamedMatrix::of(result, x), NamedMatrix::of(result, y), options.agreement, progress));
    if (haveSameUnit(x.method, y.method, result.options) && !options.agreement.showsResiduals)
        addIdentityLine(figure.panels.front());
    if (getMethodInfo(x.method).needsNetwork() || getMethodInfo(y.method).needsNetwork())
        figure.panels.front().subtitle += "; " + formatBudget(result);
    if (!options.showsTargets)
        figure.panels.back() = makeTimePanel(result);
    return figure;
}

} // namespace

Report makeReport(const Result& /*result*/, const PredictResult& predicted)
{
    const Agreement& agreement = predicted.agreement;
    ResultTable unmatched{"unmatched", {{"name", "Name"}, {"only_in", "Only in"}}, {}, true};
    for (const std::string& name : agreement.onlyInX)
        unmatched.rows.push_back({name, predicted.xTitle});
    for (const std::string& name : agreement.onlyInY)
        unmatched.rows.push_back({name, predicted.yTitle});
    return {summariseAgreement(agreement, predicted.xTitle, predicted.yTitle),
            {{"pearson", agreement.pooled.pearson},
             {"spearman", agreement.pooled.spearman},
             {"kendall", agreement.pooled.kendall},
             {"pearson_p", agreement.pearsonP},
             {"mantel_p", agreement.mantel.p},
             {"ceiling", agreement.getCeiling()},
             {"permutations", agreement.mantel.permutations},
             {"test", std::string(agreement.mantel.isExact ? "exact" : "sampled")},
             {"pairs", std::ssize(agreement.points)},
             {"block_mean_r", agreement.blockMeanR},
             {"block_mean_p", agreement.blockMeanP}},
            {makeTargetTable(agreement, predicted.options.topCount), std::move(unmatched)}};
}

Figure makeFigure(const Result& result, const PredictResult& predicted)
{
    const Agreement& agreement = predicted.agreement;
    Bars regrets{"Top-1 regret"};
    for (const Agreement::Target& target : agreement.targets) {
        const std::string& name = agreement.columns[target.column];
        const double spearman = target.correlations.spearman;
        regrets.bars.push_back(
            {name, target.regret,
             shortNumber(target.regret, 3) + (std::isnan(spearman) ? "" : fmt::format(", ρ = {:.2f}", spearman)),
             selectNamedTasks(result, {name}), missing, missing, target.topRegret});
    }
    return {"predict",
            {makeFitPanel(agreement, predicted.xTitle, predicted.yTitle, predicted.options.showsResiduals, result),
             {"Regret for each target",
              fmt::format("of the nearest source; solid: of the nearest {}", predicted.options.topCount),
              std::move(regrets), 0.9}}};
}

Figure correlateFiles(const std::string& xPath, const std::string& yPath, const ViewParameters& parameters,
                      const Progress& progress)
{
    const PredictOptions options = parseOptions(makePredictOptionTable(), parameters);
    Figure figure =
        makeCorrelationFigure({}, correlateMatrices(readMatrix(xPath), readMeasuredTransfer(yPath, options.valueColumn),
                                                    options.agreement, progress));
    figure.isAnswer = true;
    return figure;
}

ViewInfo correlationView()
{
    const auto table = withAgreementOptions<CorrelationOptions>({
        bindMethod({.name = "y", .title = "Y axis", .help = "The method on the vertical axis.", .isMain = true},
                   &CorrelationOptions::y),
        bindMethod({.name = "x", .title = "X axis", .help = "The method on the horizontal axis.", .isMain = true},
                   &CorrelationOptions::x),
        OptionBinder<CorrelationOptions>::bindChoice(
            {"beside", "Second panel", "The time of each stage, or the agreement for each target."},
            {"time", "targets"}, &CorrelationOptions::showsTargets),
    });
    return {"correlation",
            "Correlation",
            "One method against another, with the fitted line, its 95% band, y = x if they have the same unit, and the "
            "time that each took.",
            {table.begin(), table.end()},
            [table](const ViewArguments& arguments) {
                return correlateMethods(arguments.result, parseOptions(table, arguments.getParameters()),
                                        arguments.context.progress);
            }};
}

QueryInfo definePredictQuery()
{
    QueryInfo info{{"predict", "Does Distance Predict My Results?",
                    "Joins measured transfer to the distances by name, and tests their correlation by Mantel's test."}};
    info.needsMatrix = true;
    return defineQuery(info, makePredictOptionTable(), predictResults);
}

} // namespace taskscape
