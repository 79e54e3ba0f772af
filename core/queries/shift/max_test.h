#pragma once

#include "core/queries/shift/permutations.h"

#include <mutex>

namespace taskscape {

/// Several hypotheses under the same permutations, tested by the smallest of their p-values (Westfall and Young 1993).
/// A statistic's score is minus the number of permutations that reach it, plus a fraction that rises with its standard
/// score and so breaks ties.
class MaxTest {
public:
    /// Adds a hypothesis, and returns the score of the data as it is. Any thread may call it.
    double addHypothesis(const Statistics& statistics);
    [[nodiscard]] const Eigen::ArrayXd& getMaxScores() const { return m_maxScores; }
    [[nodiscard]] Index getHypothesisCount() const { return m_hypothesisCount; }

private:
    std::mutex m_mutex;
    Eigen::ArrayXd m_maxScores;
    Index m_hypothesisCount = 0;
};

/// Tests under the same permutations that have equal parts of a fraction of the significance level.
class TestFamily {
public:
    /// Tests without a hypothesis are ignored. The others must outlive the family.
    TestFamily(const std::vector<const MaxTest*>& tests, double levelFraction);

    /// The family-wise adjusted p-value of the hypothesis of `test` that has this score.
    [[nodiscard]] double getPValue(const MaxTest& test, double score) const;
    /// The smallest of its hypotheses'; `missing` if it has none.
    [[nodiscard]] double getPValue(const MaxTest& test) const;
    /// By Bonferroni's bound, the fraction of the level below which a hypothesis's own p-value is always significant.
    [[nodiscard]] double getHypothesisFraction(const MaxTest& test) const;

private:
    /// Sorted.
    Eigen::ArrayXd m_maxScores;
    double m_levelFraction;
    Index m_testCount = 0;
};

/// With mean 0 and standard deviation 1 over the permutations, or all 0.
[[nodiscard]] Statistics standardiseStatistics(const Statistics& statistics);

} // namespace taskscape
