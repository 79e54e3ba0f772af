#include "core/figure/views.h"
#include "core/queries/sweep/sweep.h"

namespace taskscape {
namespace {

using Series = std::vector<std::pair<std::string, Spread SweepPoint::*>>;

Scatter makeCurves(const std::vector<SweepPoint>& points, const std::string& xTitle, std::string yTitle,
                   const Series& series)
{
    const bool areNumbers = std::ranges::all_of(
        points, [](const SweepPoint& point) { return parseNumber<double>(point.value).has_value(); });
    Scatter scatter{xTitle, std::move(yTitle)};
    for (Index line = 0; line < std::ssize(series); ++line) {
        const std::size_t first = scatter.marks.size();
        for (Index index = 0; index < std::ssize(points); ++index) {
            const Spread& spread = points[index].*series[line].second;
            if (std::isnan(spread.mean))
                continue;
            if (areNumbers && scatter.marks.size() > first)
                scatter.links.push_back({std::ssize(scatter.marks) - 1, std::ssize(scatter.marks), true});
            scatter.marks.push_back(
                {areNumbers ? parseNumber<double>(points[index].value).value_or(0) : static_cast<double>(index),
                 spread.mean,
                 {},
                 fmt::format("{} ± {}", series[line].first, shortNumber(spread.deviation, 2)),
                 {},
                 line,
                 1,
                 spread.deviation});
        }
        if (series.size() > 1)
            scatter.legend.push_back(series[line].first);
    }
    if (!areNumbers)
        std::ranges::transform(points, std::back_inserter(scatter.xNames), &SweepPoint::value);
    return scatter;
}

std::string getSweepTitle(const SweepResult& sweep)
{
    return sweep.options.option == "tasks" ? "Number of tasks" : optionSpec(sweep.options.option).title;
}

} // namespace

Report makeReport(const Result& /*result*/, const SweepResult& sweep)
{
    const std::vector<SweepPoint>& points = sweep.points;
    const std::string xTitle = getSweepTitle(sweep);
    ResultTable table{"points", {{"value", xTitle}}};
    const std::vector<std::tuple<std::string, std::string, Spread SweepPoint::*>> columns{
        {"otdd_squared", "OTDD²", &SweepPoint::otdd},
        {"wte_squared", "WTE²", &SweepPoint::wte},
        {"pearson", "r", &SweepPoint::pearson},
        {"difference", "Difference", &SweepPoint::difference},
        {"otdd_seconds", "OTDD (s)", &SweepPoint::otddSeconds},
        {"wte_seconds", "WTE (s)", &SweepPoint::wteSeconds}};
    for (const SweepPoint& point : points)
        table.rows.push_back({point.value});
    for (const auto& [key, title, member] : columns) {
        table.headings.insert(table.headings.end(), {{key, title}, {key + "_deviation", "±"}});
        for (std::size_t k = 0; k < points.size(); ++k)
            table.rows[k].insert(table.rows[k].end(), {(points[k].*member).mean, (points[k].*member).deviation});
    }
    const SweepPoint& first = points.front();
    const SweepPoint& last = points.back();
    const std::string summary =
        fmt::format("As {} goes from {} to {}, the mean OTDD² goes from {} to {} and WTE² from {} to {}. "
                    "At {}, OTDD takes {} and WTE {}.",
                    sweep.options.option, first.value, last.value, shortNumber(first.otdd.mean),
                    shortNumber(last.otdd.mean), shortNumber(first.wte.mean), shortNumber(last.wte.mean), last.value,
                    shortDuration(last.otddSeconds.mean), shortDuration(last.wteSeconds.mean));
    return {summary, {{"option", sweep.options.option}, {"seeds", sweep.options.seedCount}}, {std::move(table)}};
}

Figure makeFigure(const Result& /*result*/, const SweepResult& sweep)
{
    const std::vector<SweepPoint>& points = sweep.points;
    const std::string xTitle = getSweepTitle(sweep);
    const std::string bars =
        fmt::format("mean and deviation over {}", counted(sweep.options.seedCount, "seed", "seeds"));
    const bool hasPearson =
        std::ranges::any_of(points, [](const SweepPoint& point) { return !std::isnan(point.pearson.mean); });
    Scatter time =
        makeCurves(points, xTitle, "Seconds", {{"OTDD", &SweepPoint::otddSeconds}, {"WTE", &SweepPoint::wteSeconds}});
    time.showsOrigin = true;
    Figure figure{"sweep",
                  {{"Distance", bars,
                    makeCurves(points, xTitle, "Mean over the pairs",
                               {{"OTDD²", &SweepPoint::otdd}, {"WTE²", &SweepPoint::wte}})}}};
    if (Scatter agreement =
            hasPearson ? makeCurves(points, xTitle, "Pearson's r", {{"r", &SweepPoint::pearson}})
                       : makeCurves(points, xTitle, "Relative difference", {{"difference", &SweepPoint::difference}});
        !agreement.marks.empty())
        figure.panels.push_back({"Agreement with OTDD", "of WTE²", std::move(agreement)});
    figure.panels.push_back({"Time", "each method alone, with no cache", std::move(time)});
    return figure;
}

QueryInfo defineSweepQuery()
{
    using Binder = OptionBinder<SweepOptions>;
    QueryInfo info{
        {"sweep", "How Much Do the Settings Matter?",
         "Varies one option over several seeds, and plots the distance, WTE's agreement with OTDD, and the time."}};
    info.isSlow = true;
    const OptionTable<SweepOptions> table{
        Binder::bindChoice({.name = "vary",
                            .title = "Vary",
                            .help = "The option to vary. 'tasks' varies the number of tasks that are compared.",
                            .isMain = true},
                           {"samples", "mds-dimensions", "reference", "reference-size", "tasks", "label-distance",
                            "image-size", "pca", "shrinkage"},
                           &SweepOptions::option),
        Binder::bindText({.name = "values",
                          .title = "Values",
                          .help = "The values to try, as a comma-separated list; by default a standard series.",
                          .isMain = true},
                         &SweepOptions::values),
        Binder::bindNumber({"seeds", "Seeds", "The number of seeds with which each value is run."}, 1, 100,
                           &SweepOptions::seedCount),
        Binder::bindNumber({"rows", "Max samples per task",
                            "The maximum number of rows from each task, unless that is the option that varies."},
                           1, 100'000'000, &SweepOptions::maxRowCount),
    };
    return defineQuery(info, table, sweepOption);
}

} // namespace taskscape
