#pragma once

#include "core/queries/query.h"

namespace taskscape {

enum class ModelOutput { Auto, Features, Predictions, Logits };

struct ScoreOptions {
    /// What each task's rows are.
    ModelOutput holds = ModelOutput::Auto;
    /// For RSA: the name of the task that holds the features of a model that was trained on the target.
    std::string targetModel = {};
};

struct ScoreResult {
    struct Model {
        Index task = 0;
        /// NCE and LEEP for predictions; H-score, LogME and perhaps RSA for features. A score may be `missing`.
        std::map<Method, double> scores;
    };
    std::vector<Model> models;
};

/// Takes each task as one model's outputs for the same labelled rows. Throws InputError if they are not.
[[nodiscard]] ScoreResult scoreModels(const Result& result, const ScoreOptions& options,
                                      const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const ScoreResult& scored);
[[nodiscard]] Figure makeFigure(const Result& result, const ScoreResult& scored);
[[nodiscard]] QueryInfo defineScoreQuery();

} // namespace taskscape
