#pragma once

#include "core/base/progress.h"
#include "core/data/task.h"

namespace taskscape {

/// A ridge regression from a source's features to its one-hot labels, and how well it labels a target.
/// Accuracies are balanced: the mean over the classes of the fraction of their rows that are labelled correctly.
struct ProbeScore {
    /// On the source, with each row left out of the fit in turn.
    double sourceAccuracy = missing;
    /// Whether that is significantly above chance. If not, the source's labels do not follow from its features.
    bool isLearnable = false;
    /// On the target, with each predicted class mapped to the target class that it suits best.
    double targetAccuracy = missing;
    /// Whether that is significantly above chance.
    bool transfers = false;
    /// The accuracy with classes matched by name, if they have the same names and that is markedly lower; otherwise
    /// `missing`.
    double accuracyByName = missing;
    /// The mean of `targetAccuracy` and of the calibrated probability that the probe gives a row's class. A large
    /// source with noisy labels can reach a high accuracy, but not a high probability.
    double score = missing;
    /// Each target row's part of `score`, for paired comparisons.
    Vector rowScores = {};
};

/// Both tasks are in one feature space, and the target has two classes or more.
[[nodiscard]] ProbeScore scoreProbe(const Task& source, const Task& target, const Progress& progress = {});

/// Whether the first's score exceeds the second's by more than two standard errors.
[[nodiscard]] bool isSignificantlyBetter(const ProbeScore& first, const ProbeScore& second);

} // namespace taskscape
