#pragma once

#include "core/base/matrix.h"
#include "core/base/progress.h"

namespace taskscape {

// How well a source model suits a target, from what it makes of the target's rows. Higher is better. `labels` are the
// target's, from 0; logarithms are natural.

/// Negative conditional entropy of the labels given the likeliest source class (Tran, Nguyen and Hassner 2019).
[[nodiscard]] double computeNce(const Matrix& probabilities, const Indices& labels);
/// Nguyen et al. 2020.
[[nodiscard]] double computeLeep(const Matrix& probabilities, const Indices& labels);
/// trace(pinv(cov F) cov E[F | y]) (Bao et al. 2019). `missing` if the features have so many dimensions for their rows
/// that noise would score as well.
[[nodiscard]] double computeHScore(const Matrix& features, const Indices& labels);
/// The mean log evidence of a Bayesian linear model for each class's indicator (You et al. 2021).
[[nodiscard]] double computeLogMe(const Matrix& features, const Indices& labels);
/// Spearman's correlation between two models' dissimilarities of the same rows (Dwivedi and Roig 2019). It is
/// quadratic in the rows, so give it at most `rsaRows`. `missing` if either model tells no rows apart.
[[nodiscard]] double computeRsa(const Matrix& features, const Matrix& otherFeatures);
inline constexpr Index rsaRows = 500;

/// Tan, Li and Huang 2021, with exact transport.
struct Otce {
    /// The cost of transport between the two sets of features.
    double domain = 0;
    /// The entropy of the target's label given the source's, under that plan.
    double task = 0;

    [[nodiscard]] double unfitted() const { return -0.5 * domain - 0.5 * task; }
};
[[nodiscard]] Otce computeOtce(const Matrix& source, const Indices& sourceLabels, const Matrix& target,
                               const Indices& targetLabels, const Progress& progress = {});

[[nodiscard]] Matrix softmaxOfRows(const Matrix& logits);

/// 1 - cosine, and 0 between equal vectors.
[[nodiscard]] double cosineDistance(const Vector& a, const Vector& b);
/// Task2Vec's symmetric distance between two Fisher embeddings (Achille et al. 2019).
[[nodiscard]] double fisherDistance(const Vector& a, const Vector& b);

} // namespace taskscape
