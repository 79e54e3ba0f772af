#pragma once

#include "core/backend/approximate_cost_matrix.h"

namespace taskscape {

/// For each row, its lowest columns by cost + price at its last scan, and a lower bound on all the others.
/// The bound holds while prices only rise, so a row is scanned again only when its entire list exceeds it.
template <typename Real>
class CandidateLists {
public:
    explicit CandidateLists(const CostSearch<Real>& costs);

    [[nodiscard]] const CostSearch<Real>& getCosts() const { return m_costs; }
    [[nodiscard]] Index getCapacity() const { return m_table.capacity; }
    [[nodiscard]] std::span<const BasicCandidateArc<Real>> getArcs(Index row) const
    {
        return {m_table.arcs.data() + row * m_table.capacity, static_cast<std::size_t>(m_table.sizes[row])};
    }
    [[nodiscard]] Real getLowerBound(Index row) const { return m_table.lowerBounds[row]; }
    [[nodiscard]] Index scanCount() const { return m_scanCount; }

    /// The minimum of cost + price over a row's list.
    [[nodiscard]] Real computeListMinimum(Index row, const std::vector<Real>& prices) const;
    /// Each row's minimum of cost + price over all columns. Scans the rows whose lists do not determine it.
    [[nodiscard]] std::vector<Real> computeRowMinima(const std::vector<Real>& prices, const Progress& progress);

    /// Keeps the lower bounds valid after prices have fallen by at most `maxPriceDecrease`.
    void relaxLowerBounds(double maxPriceDecrease);
    /// Restores the initial state: empty lists, with lower bounds of minus infinity.
    void clear();
    /// Rebuilds the lists of `rows`, which are ascending.
    void scanRows(std::span<const std::int32_t> rows, const std::vector<Real>& prices, const Progress& progress);

private:
    const CostSearch<Real>& m_costs;
    BasicTopKTable<Real> m_table;
    Index m_scanCount = 0;
};

} // namespace taskscape
