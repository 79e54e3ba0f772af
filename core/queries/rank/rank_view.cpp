#include "core/figure/views.h"
#include "core/queries/rank/rank.h"

#include <ranges>

namespace taskscape {
namespace {

using RankedSource = RankResult::Source;

double getProbeScore(const RankedSource& source)
{
    return source.probe ? source.probe->score : missing;
}

double getProbeAccuracy(const RankedSource& source)
{
    return source.probe ? source.probe->targetAccuracy : missing;
}

bool isUninformative(const RankedSource& source)
{
    return source.probe && !source.probe->isLearnable;
}

double getChanceAccuracy(const Result& result, const RankResult& ranked)
{
    return 1 / static_cast<double>(result.tasks[ranked.target].classCount());
}

std::string describeRecommendation(const Result& result, const RankResult& ranked)
{
    const std::string& target = result.tasks[ranked.target].name;
    const RankedSource& first = ranked.sources.front();
    if (!first.probe)
        return fmt::format("No source is recommended for {}: {}", target,
                           first.isCopy ? "every source is a copy of it."
                           : !result.inputs.space
                               ? "the tasks have no common feature space, so no probe can be fitted."
                               : "that needs labels in the sources, and two classes or more in the target.");
    if (!ranked.findRecommended())
        return fmt::format("No source is recommended for {}: no source's linear probe labels it significantly better "
                           "than chance, which is {:.1f}%.",
                           target, 100 * getChanceAccuracy(result, ranked));
    std::string text = fmt::format("{} is recommended for {}: a linear probe trained on it has a balanced accuracy of "
                                   "{:.1f}% there, where chance is {:.1f}%.",
                                   result.tasks[first.task].name, target, 100 * getProbeAccuracy(first),
                                   100 * getChanceAccuracy(result, ranked));
    if (ranked.sources.size() > 1) {
        if (const RankedSource& second = ranked.sources[1];
            second.probe && second.probe->transfers && !isSignificantlyBetter(*first.probe, *second.probe))
            text += fmt::format(" {} is not significantly {}.", result.tasks[second.task].name,
                                getProbeScore(second) <= getProbeScore(first) ? "worse" : "better");
    }
    return text;
}

/// Whether the labels of `source` are markedly less predictable than those of `other`, though it has no more classes.
bool hasNoisierLabels(const Result& result, const RankedSource& source, const RankedSource& other)
{
    constexpr double notableDifference = 0.1;
    return source.probe && other.probe &&
           result.tasks[source.task].classCount() <= result.tasks[other.task].classCount() &&
           source.probe->sourceAccuracy < other.probe->sourceAccuracy - notableDifference;
}

/// Why the nearest source is not the recommended one.
std::string explainDisagreement(const Result& result, const RankedSource& nearest, const RankedSource& recommended)
{
    const ProbeScore& worse = nearest.probe.value();
    const ProbeScore& better = recommended.probe.value();
    if (!worse.isLearnable)
        return "the distance hardly sees whether labels mean anything";
    const TaskInfo& task = result.tasks[nearest.task];
    const TaskInfo& other = result.tasks[recommended.task];
    if (hasNoisierLabels(result, nearest, recommended))
        return fmt::format(
            "its labels are noisier or harder to learn, with an accuracy on itself of {:.1f}% against {:.1f}%",
            100 * worse.sourceAccuracy, 100 * better.sourceAccuracy);
    if (!isSignificantlyBetter(better, worse))
        return "that difference is not significant";
    if (2 * task.rows() < other.rows())
        return fmt::format("it has only {} rows to learn from, against {}", withCommas(task.rows()),
                           withCommas(other.rows()));
    return "its rows lie nearer to the target's, but its class boundaries suit the target less";
}

std::string describeNearest(const Result& result, const RankResult& ranked, const RankedSource& nearest)
{
    const RankedSource* recommended = ranked.findRecommended();
    const std::string& name = result.tasks[nearest.task].name;
    const std::string title = getPlainTitle(ranked.method);
    if (recommended && recommended != &nearest && nearest.probe)
        return fmt::format(
            "The probe and the distance disagree: {} is nearest by {}, but its probe scores {:.3f} against {:.3f}; {}.",
            name, title, getProbeScore(nearest), getProbeScore(*recommended),
            explainDisagreement(result, nearest, *recommended));
    std::string text = fmt::format("{} nearest by {}", name + (recommended == &nearest ? " is also" : " is"), title);
    if (ranked.sources.size() > 1)
        text +=
            fmt::format(", in {:.0f}% of {} resamples", 100 * nearest.nearestFraction, ranked.options.resampling.count);
    const double floor = ranked.noiseFloor.mean;
    if (getMethodInfo(ranked.method).isScore())
        return text + fmt::format(". On the halves it scores {}, and the target itself {}.",
                                  shortNumber(nearest.distance.mean), shortNumber(floor));
    return text + (nearest.distance.mean <= ranked.noiseFloor.high ? ", and as near as the target is to itself."
                   : floor > 0 ? fmt::format(", at {:.2f} times the noise floor, which is the target against itself.",
                                             nearest.distance.mean / floor)
                               : ".");
}

std::string summariseRanking(const Result& result, const RankResult& ranked)
{
    std::string text = describeRecommendation(result, ranked);
    if (const RankedSource* nearest = ranked.findNearest())
        text += " " + describeNearest(result, ranked, *nearest);
    std::vector<std::string> uninformative;
    std::vector<std::string> leaking;
    std::vector<std::string> nearCopies;
    std::vector<std::string> remapped;
    for (const RankedSource& source : ranked.sources) {
        const TaskInfo& task = result.tasks[source.task];
        if (isUninformative(source))
            uninformative.push_back(task.name);
        if (source.isCopy && source.sharedRowCount + 1 < task.rows())
            nearCopies.push_back(task.name);
        if (source.probe && source.probe->transfers && !std::isnan(source.probe->accuracyByName))
            remapped.push_back(fmt::format("{} ({:.1f}% by name)", task.name, 100 * source.probe->accuracyByName));
        if (source.sharedRowCount > 0)
            leaking.push_back(
                fmt::format("{} of {} in {}", withCommas(source.sharedRowCount), withCommas(task.rows()), task.name));
    }
    if (!uninformative.empty())
        text += fmt::format(" In {}, the probe predicts the labels from the features no better than chance.",
                            listed(uninformative, 6));
    if (!remapped.empty())
        text +=
            fmt::format(" Classes of the same name do not correspond, and were remapped, for {}.", listed(remapped, 4));
    if (!nearCopies.empty())
        text += fmt::format(" Near-copies of the target do not count: {}.", listed(nearCopies, 6));
    if (!leaking.empty())
        text += fmt::format(" Rows shared with the target do not count: {}.", listed(leaking, 6));
    return text;
}

} // namespace

Report makeReport(const Result& result, const RankResult& ranked)
{
    const bool hasProbes = ranked.sources.front().probe.has_value();
    const bool hasSharedRows = std::ranges::any_of(ranked.sources, &RankedSource::sharedRowCount);
    ResultTable table{"sources",
                      {{"task", "Source"},
                       {"rows", "Rows"},
                       {"shared_rows", hasSharedRows ? "Shared" : ""},
                       {"probe", hasProbes ? "Probe score" : ""},
                       {"accuracy", hasProbes ? "Accuracy" : ""},
                       {"self_accuracy", hasProbes ? "On itself" : ""},
                       {"learnable", {}},
                       {"whole", std::string(getMethodInfo(ranked.fullMethod).title)},
                       {"mean", "Mean of halves"},
                       {"low", "2.5%"},
                       {"high", "97.5%"},
                       {"wins", "Nearest in"}}};
    for (const RankedSource& source : ranked.sources) {
        const TaskInfo& task = result.tasks[source.task];
        table.rows.push_back({task.name, task.totalRows, source.sharedRowCount, getProbeScore(source),
                              getProbeAccuracy(source), source.probe ? source.probe->sourceAccuracy : missing,
                              source.probe ? Datum(source.probe->isLearnable) : Datum(missing), source.fullDistance,
                              source.distance.mean, source.distance.low, source.distance.high, source.nearestFraction});
    }
    const auto getName = [&](const RankedSource* source) {
        return source ? Datum(result.tasks[source->task].name) : Datum(missing);
    };
    return {summariseRanking(result, ranked),
            {{"target", result.tasks[ranked.target].name},
             {"recommended", getName(ranked.findRecommended())},
             {"nearest", getName(ranked.findNearest())},
             {"chance", hasProbes ? getChanceAccuracy(result, ranked) : missing},
             {"method", std::string(getMethodInfo(ranked.method).key)},
             {"resamples", ranked.options.resampling.count},
             {"rows", ranked.rowCount},
             {"noise_floor", ranked.noiseFloor.mean},
             {"noise_floor_low", ranked.noiseFloor.low},
             {"noise_floor_high", ranked.noiseFloor.high}},
            {std::move(table)}};
}

Figure makeFigure(const Result& result, const RankResult& ranked)
{
    constexpr std::size_t maxBarCount = 30;
    const std::string title(getMethodInfo(ranked.method).title);
    Bars probes{"Probe score", {}, getChanceAccuracy(result, ranked)};
    Bars distances{title, {}, ranked.noiseFloor.mean};
    for (const RankedSource& source : ranked.sources | std::views::take(maxBarCount)) {
        const std::string& name = result.tasks[source.task].name;
        const Selection items{{source.task}, {ranked.target}};
        const Interval& distance = source.distance;
        if (const double score = getProbeScore(source); source.probe)
            probes.bars.push_back({name, score,
                                   isUninformative(source) ? "learns nothing" : fmt::format("{:.3f}", score), items,
                                   missing, missing, &source == ranked.findRecommended() ? missing : 0});
        if (!std::isnan(distance.mean))
            distances.bars.push_back(
                {name, distance.mean,
                 shortNumber(distance.mean) + (source.nearestFraction > 0
                                                   ? fmt::format(", nearest in {:.0f}%", 100 * source.nearestFraction)
                                                   : ""),
                 items, distance.low, distance.high});
    }
    const std::string& target = result.tasks[ranked.target].name;
    Figure figure{"rank", {}};
    if (!probes.bars.empty())
        figure.panels.push_back(
            {"Linear probe on " + target, "solid: recommended; dashed: chance", std::move(probes), 1.1});
    figure.panels.push_back(
        {"Distance to " + target,
         fmt::format("at {} rows, with 95% intervals; dashed: noise floor", withCommas(ranked.rowCount)),
         std::move(distances), 1.3});
    return figure;
}

QueryInfo defineRankQuery()
{
    QueryInfo info{{"rank", "Which Source for My Target?",
                    "Recommends a source for a target by a linear probe, beside each source's distance with its "
                    "interval and the noise floor."}};
    info.follow = targetChoice;
    info.isSlow = info.needsMatrix = true;
    const OptionTable<RankOptions> table{
        OptionBinder<RankOptions>::bindText(
            {"target", "Target", "The task to find a source for; by default the last.", OptionType::Task},
            &RankOptions::target),
        bindMethod({"method", "Method", "The distance."}, &RankOptions::method),
    };
    return defineQuery(info, withResamplingOptions(table, 2), rankSources);
}

} // namespace taskscape
