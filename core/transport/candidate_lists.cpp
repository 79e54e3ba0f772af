#include "core/transport/candidate_lists.h"

#include "core/base/parallel.h"

#include <algorithm>
#include <cmath>

namespace taskscape {

template <typename Real>
CandidateLists<Real>::CandidateLists(const CostSearch<Real>& costs) : m_costs(costs)
{
    m_table.capacity = costs.getTopKCapacity();
    m_table.arcs.reserve(costs.rowCount() * m_table.capacity);
    clear();
}

template <typename Real>
Real CandidateLists<Real>::computeListMinimum(Index row, const std::vector<Real>& prices) const
{
    Real minimum = std::numeric_limits<Real>::infinity();
    for (const BasicCandidateArc<Real>& arc : getArcs(row))
        minimum = std::min(minimum, arc.cost + prices[arc.column]);
    return minimum;
}

template <typename Real>
std::vector<Real> CandidateLists<Real>::computeRowMinima(const std::vector<Real>& prices, const Progress& progress)
{
    std::vector<Real> minima(m_costs.rowCount());
    Indices rows = firstIndices(m_costs.rowCount());
    const auto updateMinima = [&](Index first, Index count) {
        for (const std::int32_t row : std::span(rows).subspan(first, count))
            minima[row] = computeListMinimum(row, prices);
    };
    parallelChunks(std::ssize(rows), 1024, updateMinima);
    std::erase_if(rows, [&](std::int32_t row) { return minima[row] <= getLowerBound(row); });
    scanRows(rows, prices, progress);
    parallelChunks(std::ssize(rows), 1024, updateMinima);
    return minima;
}

template <typename Real>
void CandidateLists<Real>::relaxLowerBounds(double maxPriceDecrease)
{
    for (Real& bound : m_table.lowerBounds) {
        if (std::isfinite(bound))
            bound = std::nextafter(static_cast<Real>(bound - maxPriceDecrease), -std::numeric_limits<Real>::infinity());
    }
}

template <typename Real>
void CandidateLists<Real>::clear()
{
    m_table.sizes.assign(m_costs.rowCount(), 0);
    m_table.lowerBounds.assign(m_costs.rowCount(), -std::numeric_limits<Real>::infinity());
}

template <typename Real>
void CandidateLists<Real>::scanRows(std::span<const std::int32_t> rows, const std::vector<Real>& prices,
                                    const Progress& progress)
{
    m_scanCount += std::ssize(rows);
    m_costs.selectTopK(rows, prices, m_table, progress);
}

template class CandidateLists<float>;
template class CandidateLists<double>;

} // namespace taskscape
