#pragma once

#include "core/audit/row_geometry.h"

namespace taskscape {

struct LabelScores {
    /// For each scored row, the probability that its label is wrong; `missing` if it has none.
    Vector errorProbabilities;
    /// Its most probable class, by a fit without its own label.
    Indices predictions;
    /// The estimated fraction of labels that are wrong.
    double noiseRate = 0;
    /// The fraction of labels that equal their prediction, and that fraction for the largest class as the prediction.
    double accuracy = 0;
    double majorityAccuracy = 0;
};

/// `points` and `labels` have an entry for each row. The first `scoredCount` rows are scored, and the others are only
/// learned from. Labels are `noLabel` or from 0 without gaps; the scored rows have at least two classes. The rows of
/// a point that `isDistinctive` are copies of each other, and none is predicted from another.
[[nodiscard]] LabelScores scoreLabels(const RowGeometry& geometry, const Indices& points, const Indices& labels,
                                      const std::vector<bool>& isDistinctive, Index scoredCount,
                                      const Progress& progress = {});

} // namespace taskscape
