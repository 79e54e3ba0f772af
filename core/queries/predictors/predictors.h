#pragma once

#include "core/analysis/reliability.h"
#include "core/queries/query.h"

namespace taskscape {

/// The measures that are predicted by default, in order of preference.
inline constexpr std::array measuredTransferMethods{Method::Forward, Method::Finetune, Method::Forgetting};

struct PredictorsOptions {
    /// The measured transfer. By default the first of forward transfer, the fine-tuning distance and forgetting that
    /// the result has.
    std::optional<Method> truth = {};
    /// Whether to rank by the correlation over all pairs, rather than within each target.
    bool isPooled = false;
};

struct Predictor {
    Method method;
    /// Signed so that 1 is a perfect prediction, whichever way the two measures run.
    double withinTargets = missing;
    double pooled = missing;
    /// With the sign of the plotted values, as everywhere that a correlation is shown: the mean Spearman's rho within
    /// a target, and Pearson's r over all pairs.
    double spearman = missing;
    double pearson = missing;
    double mantelP = missing;
    double pearsonP = missing;
    double regret = missing;
    double seconds = missing;
    /// Over all pairs or within targets, as the predictors are ranked.
    Reliability reliability = {};
    /// Half the width of the 95% jackknife interval of the correlation by which the predictors are ranked.
    double margin = missing;
    /// Whether the first predictor is not significantly better.
    bool isTiedWithFirst = false;
};

struct PredictorsResult {
    Method truth = Method::Forward;
    /// Also if no target has three sources to rank.
    bool isPooled = false;
    /// From the highest merit.
    std::vector<Predictor> predictors = {};
    /// The truth's, over all pairs or within targets.
    Reliability reliability = {};
    /// Whether the first predictor's merit is significantly positive.
    bool isFirstSignificant = false;

    /// Null unless the truth is reliable and one predictor is significantly better than chance and than every other.
    [[nodiscard]] const Predictor* findWinner() const;

    [[nodiscard]] double getMerit(const Predictor& predictor) const
    {
        return isPooled ? predictor.pooled : predictor.withinTargets;
    }
    /// The correlation that gives the merit, with its own sign.
    [[nodiscard]] double getCorrelation(const Predictor& predictor) const
    {
        return isPooled ? predictor.pearson : predictor.spearman;
    }
};

/// The default truth, or null if the result has none.
[[nodiscard]] const TaskMatrix* findMeasuredTransfer(const Result& result);

/// Throws InputError unless the result has the truth and another method.
[[nodiscard]] PredictorsResult rankPredictors(const Result& result, const PredictorsOptions& options,
                                              const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const PredictorsResult& ranked);
[[nodiscard]] Figure makeFigure(const Result& result, const PredictorsResult& ranked);
[[nodiscard]] QueryInfo definePredictorsQuery();

} // namespace taskscape
