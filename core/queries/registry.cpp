#include "core/queries/registry.h"

#include "core/figure/views.h"
#include "core/queries/audit/audit.h"
#include "core/queries/explain/explain.h"
#include "core/queries/explain/wte_error_view.h"
#include "core/queries/order/order.h"
#include "core/queries/pairs/pair_views.h"
#include "core/queries/predict/predict.h"
#include "core/queries/predictors/predictors.h"
#include "core/queries/rank/rank.h"
#include "core/queries/score/score.h"
#include "core/queries/select/select.h"
#include "core/queries/sequence/sequence.h"
#include "core/queries/shift/shift.h"
#include "core/queries/sweep/sweep.h"

#include <filesystem>

namespace taskscape {
namespace {

template <typename Info>
const Info& findEntry(const std::vector<Info>& entries, std::string_view kind, std::string_view key)
{
    const auto found = std::ranges::find(entries, key, &ViewInfo::key);
    if (found != entries.end())
        return *found;
    std::vector<std::string> keys(entries.size());
    std::ranges::transform(entries, keys.begin(), &ViewInfo::key);
    throw InputError("There is no {} \"{}\". Use one of {}.", kind, key, listed(keys, 20));
}

} // namespace

const std::vector<QueryInfo>& getQueries()
{
    static const std::vector<QueryInfo> queries{defineExplainQuery(),  defineRankQuery(),    defineShiftQuery(),
                                                defineAuditQuery(),    defineSelectQuery(),  defineOrderQuery(),
                                                defineSweepQuery(),    definePredictQuery(), definePredictorsQuery(),
                                                defineSequenceQuery(), defineScoreQuery()};
    return queries;
}

const QueryInfo& findQuery(std::string_view key)
{
    return findEntry(getQueries(), "query", key);
}

const std::vector<ViewInfo>& allViews()
{
    static const std::vector<ViewInfo> views = [] {
        std::vector<ViewInfo> all{labelsView(),   mapsView(),  matricesView(),  correlationView(),
                                  qualityView(),  focusView(), sampleMapView(), samplesView(),
                                  trainingView(), walkView(),  timingView()};
        for (const QueryInfo& query : getQueries())
            all.push_back(query);
        for (const ViewInfo& view : {defineAgreementView(), definePairsView(), defineWteErrorView()})
            all.emplace_back(view).showsSummary = true;
        return all;
    }();
    return views;
}

const ViewInfo& findView(std::string_view key)
{
    return findEntry(allViews(), "view", key);
}

std::vector<Figure> allFigures(const Result& result)
{
    std::vector<Figure> figures;
    for (const char* show : {"distances", "embedded", "error"})
        figures.push_back(findView("labels").makeFigure(result, {{"show", show}}));
    for (const char* view : {"maps", "matrices", "correlation", "training", "walk"})
        figures.push_back(findView(view).makeFigure(result, {}));
    // As an answer it exports its ranked table, whose size is bounded, rather than a number for every pair.
    figures.emplace_back(findView("agreement").makeFigure(result, {})).isAnswer = true;
    figures.push_back(findView("pairs").makeFigure(result, {}));
    if (findMeasuredTransfer(result) && result.matrices.size() > 1)
        figures.push_back(findView("predictors").makeFigure(result, {}));
    const auto [x, y] = defaultMethods(result);
    for (const TaskMatrix& matrix : result.matrices) {
        const std::string key(getMethodInfo(matrix.method).key);
        if (matrix.method == x || matrix.method == y)
            continue;
        figures.emplace_back(findView("matrices").makeFigure(result, {{"first", key}, {"second", key}})).name +=
            "-" + key;
        figures.emplace_back(findView("correlation").makeFigure(result, {{"y", key}})).name += "-" + key;
        figures.back().panels.resize(1);
    }
    for (Figure& figure : figures)
        std::erase_if(figure.panels, [](const Panel& panel) { return std::holds_alternative<Notice>(panel.content); });
    std::erase_if(figures, [](const Figure& figure) { return figure.panels.empty(); });
    return figures;
}

void checkFigureSpec(const FigureSpec& spec)
{
    if (spec.views.empty() || spec.file.starts_with('.') || std::filesystem::path(spec.file).filename() != spec.file)
        throw InputError("The figure \"{}\" needs a view, and a plain file name with no directory.", spec.file);
    std::ignore = parsePage(spec.page);
    for (const ViewSpec& view : spec.views) {
        std::ignore = findView(view.view);
        checkPanelEdits(view.edits);
    }
}

std::optional<std::string> findUncomputedMethod(const Result& result, const FigureSpec& spec)
{
    for (const ViewSpec& view : spec.views) {
        for (const auto& [name, value] : view.choices) {
            if (findOption(findView(view.view).options, name).type == OptionType::Method && !value.empty() &&
                !result.find(parseMethod(value)))
                return value;
        }
    }
    return std::nullopt;
}

Figure makeFigure(const Result& result, const FigureSpec& spec, const ExecutionContext& context)
{
    return composeFigure(spec, [&](const ViewSpec& view) {
        return std::make_shared<const Figure>(findView(view.view).makeFigure(result, view.choices, context));
    });
}

} // namespace taskscape
