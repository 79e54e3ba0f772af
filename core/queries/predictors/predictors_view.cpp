#include "core/figure/views.h"
#include "core/queries/predictors/predictors.h"

namespace taskscape {
namespace {

/// "r = -0.338", as the correlation view shows it.
std::string formatCorrelation(const PredictorsResult& ranked, const Predictor& predictor)
{
    return fmt::format("{} = {:.3f}", ranked.isPooled ? "r" : "ρ", ranked.getCorrelation(predictor));
}

Panel makeCostPanel(const PredictorsResult& ranked, std::string subtitle)
{
    constexpr double minLogSeconds = 0.1;
    Scatter scatter{"Processor time (s)",
                    ranked.isPooled ? "r, positive if as expected" : "Mean ρ, positive if as expected"};
    scatter.showsOrigin = true;
    constexpr std::array seriesNames{"no network", "trains networks", "wrong sign"};
    scatter.legend.resize(seriesNames.size());
    std::vector<std::string> omitted;
    for (const Predictor& each : ranked.predictors) {
        const double merit = ranked.getMerit(each);
        if (!std::isfinite(each.seconds + merit)) {
            omitted.push_back(getPlainTitle(each.method));
            continue;
        }
        const int series = merit < 0 ? 2 : static_cast<int>(getMethodInfo(each.method).needsNetwork());
        scatter.legend[series] = seriesNames[series];
        scatter.marks.push_back({each.seconds,
                                 merit,
                                 getPlainTitle(each.method),
                                 fmt::format("{}, {}, {}", getPlainTitle(each.method), formatCorrelation(ranked, each),
                                             shortDuration(each.seconds)),
                                 {},
                                 series});
    }
    if (scatter.marks.empty())
        return {"Against its cost", {}, Notice{"No measure has both a correlation and a known time."}, 1.3};
    if (!omitted.empty())
        subtitle += "; not shown, since cached or without a correlation: " + listed(omitted);
    // A logarithmic axis has a tick only at each power of ten, so it must span two decades.
    const auto [fastest, slowest] = std::ranges::minmax(scatter.marks | std::views::transform(&Mark::x));
    if (slowest >= 100 * std::max(fastest, minLogSeconds)) {
        scatter.xTitle = "Processor time";
        scatter.xNames = {"≤ 0.1 s", "1 s", "10 s", "100 s", "1,000 s", "10⁴ s", "10⁵ s", "10⁶ s", "10⁷ s"};
        for (Mark& mark : scatter.marks)
            mark.x = std::log10(std::max(mark.x / minLogSeconds, 1.0));
    }
    return {"Against its cost", std::move(subtitle), std::move(scatter), 1.3};
}

std::string describeVerdict(const PredictorsResult& ranked)
{
    const Predictor& first = ranked.predictors.front();
    const std::string truth = getMethodNoun(ranked.truth);
    if (!ranked.reliability.isSufficient())
        return "No measure can be called best. " +
               describeUnreliability(truth + (ranked.isPooled ? "" : " within a target"), ranked.reliability);
    if (ranked.getMerit(first) <= 0)
        return fmt::format("No measure follows {} here.", truth);
    if (!ranked.isFirstSignificant)
        return fmt::format("No measure follows {} significantly {}. The best has {}{}.", truth,
                           ranked.isPooled ? "over all pairs" : "within a target", formatCorrelation(ranked, first),
                           std::isnan(first.margin)
                               ? ", but a test needs more tasks"
                               : fmt::format(" ± {:.2f}, and more tasks would narrow that interval", first.margin));
    if (ranked.findWinner())
        return fmt::format("{} follows {}{}, with {}{}.", getPlainTitle(first.method), truth,
                           ranked.predictors.size() > 1 ? " best" : "", formatCorrelation(ranked, first),
                           std::isnan(first.seconds) ? "" : ", in " + shortDuration(first.seconds));
    std::vector<std::string> leaders;
    for (const Predictor& predictor : ranked.predictors | std::views::filter(&Predictor::isTiedWithFirst))
        leaders.push_back(
            fmt::format("{} ({})", getPlainTitle(predictor.method), formatCorrelation(ranked, predictor)));
    return fmt::format("No single measure follows {} best. These cannot be told apart: {}.", truth, listed(leaders, 6));
}

std::string summarisePredictors(const Result& result, const PredictorsResult& ranked)
{
    const Predictor& first = ranked.predictors.front();
    if (std::isnan(ranked.getMerit(first)))
        return "A correlation needs three pairs that differ.";
    std::string text = describeVerdict(ranked);
    if (ranked.reliability.isSufficient()) {
        if (getMethodInfo(ranked.truth).needsNetwork())
            text += fmt::format(" With {} {}, noise limits the magnitude of a correlation to about {:.2f}.",
                                formatReliability(ranked.reliability),
                                ranked.isPooled ? "over all pairs" : "within a target",
                                computeCeiling(ranked.reliability, {}));
        if (ranked.getMerit(first) > 0 && ranked.getCorrelation(first) < 0)
            text += " A negative correlation is the expected sign between a distance and a score.";
        const auto size = std::ranges::find(ranked.predictors, Method::Size, &Predictor::method);
        if (size != ranked.predictors.end() && !size->isTiedWithFirst && !std::isnan(ranked.getMerit(*size)))
            text += fmt::format(" Source size has {}.", formatCorrelation(ranked, *size));
    }
    return text + fmt::format(" Networks: {}.", formatBudget(result));
}

} // namespace

Report makeReport(const Result& result, const PredictorsResult& ranked)
{
    const bool hasWrongSign =
        std::ranges::any_of(ranked.predictors, [&](const Predictor& each) { return ranked.getMerit(each) < 0; });
    ResultTable table{"measures",
                      {{"measure", "Measure"},
                       {"within_targets", {}},
                       {"spearman", "ρ within targets"},
                       {"pearson", "r over all pairs"},
                       {"mantel_p", "Its Mantel p"},
                       {"regret", "Mean regret"},
                       {"seconds", "CPU seconds"},
                       {"pearson_p", "Its Pearson p"},
                       {"reliability", ranked.isPooled ? "Reliability" : "Reliability within targets"},
                       {"ceiling", ranked.isPooled ? "Ceiling of r" : "Ceiling of ρ"},
                       {"margin", ranked.isPooled ? "95% margin of r" : "95% margin of ρ"},
                       {"wrong_sign", hasWrongSign ? "Wrong sign" : ""}}};
    for (const Predictor& each : ranked.predictors)
        table.rows.push_back({std::string(getMethodInfo(each.method).key), each.withinTargets, each.spearman,
                              each.pearson, each.mantelP, each.regret, each.seconds, each.pearsonP,
                              each.reliability.value, computeCeiling(ranked.reliability, each.reliability), each.margin,
                              ranked.getMerit(each) < 0});
    const Predictor* winner = ranked.findWinner();
    return {summarisePredictors(result, ranked),
            {{"truth", std::string(getMethodInfo(ranked.truth).key)},
             {"budget", optionSpec("budget").get(result.options)},
             {"reliability", ranked.reliability.value},
             {"best", winner ? Datum(std::string(getMethodInfo(winner->method).key)) : Datum(missing)}},
            {std::move(table)}};
}

Figure makeFigure(const Result& result, const PredictorsResult& ranked)
{
    const std::string magnitudeTitle = ranked.isPooled ? "|r| over all pairs" : "|Mean ρ| within a target";
    Bars bars{magnitudeTitle,
              {},
              getMethodInfo(ranked.truth).needsNetwork() ? computeCeiling(ranked.reliability, {}) : missing};
    for (const Predictor& each : ranked.predictors) {
        const double merit = ranked.getMerit(each);
        bars.bars.push_back(
            {getPlainTitle(each.method),
             std::abs(merit),
             std::isnan(merit) ? "undefined" : formatCorrelation(ranked, each) + (merit < 0 ? ", wrong sign" : ""),
             {},
             missing,
             missing,
             merit < 0 ? 0 : missing});
    }
    const auto cost = result.report.costs.find(std::string(getMethodInfo(ranked.truth).key));
    const std::string ceiling =
        std::isnan(bars.threshold)
            ? ""
            : fmt::format("; dashed: ceiling {:.2f} for a measure without noise", bars.threshold);
    const char* verdict = ranked.findWinner()                 ? ""
                          : ranked.reliability.isSufficient() ? "; no measure is significantly best"
                                                              : "; too noisy to rank the measures";
    return {
        "predictors",
        {{"What predicts " + getMethodNoun(ranked.truth),
          (ranked.isPooled ? "Pearson's r over all pairs" : "mean Spearman's ρ within a target") + ceiling + verdict,
          std::move(bars), 1.1},
         makeCostPanel(ranked, formatBudget(result) + (cost == result.report.costs.end()
                                                           ? ""
                                                           : fmt::format("; the truth takes {} of processor time",
                                                                         shortDuration(cost->second))))}};
}

QueryInfo definePredictorsQuery()
{
    QueryInfo info{
        {"predictors", "Which Measure Predicts Transfer?",
         "Ranks every measure by how well it predicts the transfer that was measured, against what it costs."}};
    info.needsMatrix = true;
    info.defaultMethods = {
        Method::Wte,    Method::Otdd,  Method::Forward,     Method::Task2Vec, Method::AsymmetricTask2Vec,
        Method::Gram,   Method::Otce,  Method::FeatureOtce, Method::Nce,      Method::Leep,
        Method::HScore, Method::LogMe, Method::Rsa,         Method::Size};
    const OptionTable<PredictorsOptions> table{
        bindMethod(
            {.name = "truth", .title = "Predict", .help = "The measured transfer; by default forward.", .isMain = true},
            &PredictorsOptions::truth),
        OptionBinder<PredictorsOptions>::bindChoice(
            {.name = "by",
             .title = "Rank by",
             .help = "How well it orders each target's sources, or its correlation over all pairs.",
             .isMain = true},
            {"targets", "pooled"}, &PredictorsOptions::isPooled),
    };
    info.completeMethods = [table](std::set<Method>& methods, const ViewParameters& parameters) {
        if (!parseOptions(table, parameters).truth &&
            std::ranges::none_of(measuredTransferMethods, [&](Method method) { return methods.contains(method); }))
            methods.insert(Method::Forward);
    };
    return defineQuery(info, table, rankPredictors);
}

} // namespace taskscape
