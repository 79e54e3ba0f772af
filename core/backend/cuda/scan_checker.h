#pragma once

#include "core/backend/approximate_cost_matrix.h"

#include <functional>

namespace taskscape {

/// Throws std::runtime_error for a device's result that the host contradicts.
[[noreturn]] void throwDeviceFault(const std::string& detail);

/// Compares a device's scans with exact costs from the host. Each check calls `throwDeviceFault` on a difference that
/// the error bounds do not allow.
class ScanChecker {
public:
    /// Both must outlive the checker.
    ScanChecker(const TransportProblem& problem, const CostScale& scale) : m_problem(problem), m_scale(scale) {}

    /// That the row's columns exist and are within its lower bound, and the cost of one of them.
    void checkListedArcs(Index row, std::span<const CandidateArc> arcs, float lowerBound,
                         std::span<const float> prices) const;
    /// The cost of every listed column, and that every other column is at or above the lower bound.
    void checkFullList(Index row, std::span<const CandidateArc> arcs, float lowerBound,
                       std::span<const float> prices) const;
    /// That the ascending `columns` are exactly those below `threshold`.
    void checkViolations(Index row, const Indices& columns, float threshold, std::span<const float> prices) const;
    /// That `minimum` is that of cost(rows[k], column) - potentials[k].
    void checkColumnMinimum(Index column, std::span<const std::int32_t> rows, std::span<const float> potentials,
                            float minimum) const;
    void checkRow(Index row, const float* costs) const;

private:
    struct Interval {
        double min;
        double max;
    };
    /// The values that a correct device may compute for cost + offset.
    [[nodiscard]] Interval computeInterval(Index row, Index column, float offset) const;
    void checkCost(Index row, CandidateArc arc) const;
    void forEachColumn(const std::function<void(std::int32_t)>& check) const;

    const TransportProblem& m_problem;
    const CostScale& m_scale;
};

} // namespace taskscape
