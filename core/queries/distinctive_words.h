#pragma once

#include "core/figure/figure.h"

#include <array>

namespace taskscape {

/// A word that occurs in significantly more of one side's texts than of the other's.
struct DistinctiveWord {
    std::string word;
    /// The side that uses it more: 0 or 1.
    std::size_t side = 0;
    /// The fraction of each side's distinct texts that contain it.
    std::array<double, 2> fractions = {};
    /// The log-odds ratio of `side` to the other, and its z-score. Both are positive.
    double logOddsRatio = 0;
    double z = 0;
    /// Of Fisher's exact test, two-sided, with Bonferroni's correction for the vocabulary.
    double p = 1;
};

using DistinctiveWords = std::vector<DistinctiveWord>;

/// The words whose `p` is at most `significanceLevel`, by descending z, and at most 100 for each side. A word counts
/// once in a text, and a repeated text once on its side.
///
/// z is that of the log-odds ratio with an informative Dirichlet prior (Monroe, Colaresi and Quinn 2008). Its odds are
/// relative to all words of a side, so longer texts alone make no word distinctive.
[[nodiscard]] DistinctiveWords findDistinctiveWords(std::array<std::vector<std::string_view>, 2> texts,
                                                    double significanceLevel, const Progress& progress = {});
/// The same for these sampled `rows` of the two tasks. Requires `hasOriginalTexts`.
[[nodiscard]] DistinctiveWords findDistinctiveWords(const Result& result, TaskPair pair,
                                                    const std::array<Indices, 2>& rows, double significanceLevel,
                                                    const Progress& progress);

// In these, the sides are the tasks of `pair`.

/// A sentence with the first few words of each side.
[[nodiscard]] std::string summariseWords(const Result& result, TaskPair pair, const DistinctiveWords& words);
[[nodiscard]] ResultTable makeWordTable(const Result& result, TaskPair pair, const DistinctiveWords& words);
[[nodiscard]] Panel makeWordPanel(const Result& result, TaskPair pair, const DistinctiveWords& words);

} // namespace taskscape
