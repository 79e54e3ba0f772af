#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// Predicts OTDD^2 from WTE^2, by a regression on a few exact pairs, with a bound on the error. It corrects for the
/// excess cost of the class matching that the reference induces, and for how well each task fits the reference.
class OtddEstimator {
public:
    /// `result` must have its WTE matrix and its embedding.
    OtddEstimator(const Result& result, const Progress& progress);

    /// The pairs of near-copies. No regression reaches distances so small, so these must be solved exactly.
    [[nodiscard]] const std::vector<TaskPair>& getNearPairs() const { return m_nearPairs; }

    /// `count` other pairs: the one that the reference suits least, and then a greedy D-optimal design. `estimate` must
    /// hold the exact values of the near pairs.
    [[nodiscard]] std::vector<TaskPair> selectCalibrationPairs(Index count, const TaskMatrix& estimate) const;

    /// Fits to the exact cells, and sets the pending ones with their error bounds. Returns the warning that gives the
    /// largest bound.
    [[nodiscard]] Diagnostic fillPendingCells(TaskMatrix& estimate) const;

private:
    std::vector<TaskPair> m_nearPairs;
    std::vector<TaskPair> m_pairs;
    /// WTE^2 of each of `m_pairs`.
    Vector m_wte;
    /// The two tasks' averaged variance, divided by their WTE^2.
    Vector m_varianceFractions;
    /// The nearer task's squared distance to the reference, divided by the pair's WTE^2. WTE is exact where it is 0.
    Vector m_referenceRatios;
    /// One row for each of `m_pairs`, divided by its WTE^2 so that the fit minimises relative errors.
    Matrix m_terms;
};

} // namespace taskscape
