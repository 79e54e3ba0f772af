#include "core/figure/views.h"
#include "core/queries/score/score.h"

namespace taskscape {
namespace {

constexpr std::array scoreMethods{Method::LogMe, Method::HScore, Method::Leep, Method::Nce, Method::Rsa};

double getScore(const ScoreResult::Model& model, Method method)
{
    return model.scores.contains(method) ? model.scores.at(method) : missing;
}

/// The models that have this score, from the best.
std::vector<ScoreResult::Model> sortModels(std::vector<ScoreResult::Model> models, Method method)
{
    std::erase_if(models, [=](const auto& model) { return !std::isfinite(getScore(model, method)); });
    std::ranges::stable_sort(models, std::greater(), [=](const auto& model) { return getScore(model, method); });
    return models;
}

} // namespace

Report makeReport(const Result& result, const ScoreResult& scored)
{
    ResultTable table{"models", {{"model", "Source model"}, {"holds", "Read as"}}};
    for (const ScoreResult::Model& model : scored.models)
        table.rows.push_back({result.tasks[model.task].name,
                              std::string(model.scores.contains(Method::Leep) ? "predictions" : "features")});
    std::vector<std::string> sentences;
    for (const Method method : scoreMethods) {
        const std::vector<ScoreResult::Model> sorted = sortModels(scored.models, method);
        if (sorted.empty())
            continue;
        const std::string title(getMethodInfo(method).title);
        table.headings.push_back({getGroupKey(method), title});
        for (std::size_t row = 0; row < scored.models.size(); ++row)
            table.rows[row].emplace_back(getScore(scored.models[row], method));
        sentences.push_back(fmt::format("By {}, {} is best.", title, result.tasks[sorted.front().task].name));
    }
    if (std::ranges::any_of(scored.models, [](const auto& model) {
            return model.scores.contains(Method::HScore) && std::isnan(model.scores.at(Method::HScore));
        }))
        sentences.emplace_back("A model with more features than the target has rows gets no H-score.");
    return {fmt::format("{}", fmt::join(sentences, " ")), {{"rows", result.tasks.front().rows()}}, {std::move(table)}};
}

Figure makeFigure(const Result& result, const ScoreResult& scored)
{
    constexpr std::size_t maxBarCount = 30;
    Figure figure{"score", {}};
    for (const Method method : scoreMethods) {
        Bars bars{std::string(getMethodInfo(method).title)};
        for (const ScoreResult::Model& model : sortModels(scored.models, method)) {
            if (const double score = getScore(model, method); bars.bars.size() < maxBarCount)
                bars.bars.push_back({result.tasks[model.task].name, score, shortNumber(score), {{model.task}}});
        }
        if (!bars.bars.empty())
            figure.panels.push_back({bars.quantity, "higher is better", bars});
    }
    return figure;
}

QueryInfo defineScoreQuery()
{
    using Binder = OptionBinder<ScoreOptions>;
    QueryInfo info{
        {"score", "Which of My Models Suits the Target?",
         "Takes each file as one source model's features or predictions of the same labelled target, and scores it."}};
    info.isSlow = true;
    // It is a method that lets each task have a width of its own.
    info.defaultMethods = {Method::Size};
    const OptionTable<ScoreOptions> table{
        Binder::bindChoice(
            {.name = "holds",
             .title = "Model output",
             .help = "Auto takes rows that sum to 1, their logarithms, or one column of classes as predictions.",
             .isMain = true},
            {"auto", "features", "predictions", "logits"}, &ScoreOptions::holds),
        Binder::bindText({"own", "Target model", "For RSA: the features of a model that was trained on the target.",
                          OptionType::Task},
                         &ScoreOptions::targetModel),
    };
    return defineQuery(info, table, scoreModels);
}

} // namespace taskscape
