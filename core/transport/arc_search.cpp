#include "core/transport/arc_search.h"

#include "core/base/parallel.h"
#include "core/transport/fixed_cost.h"

#include <algorithm>
#include <cmath>

namespace taskscape {
namespace {

/// Covers rounding a cost and a price to Real, and their sum. In double it also covers a sum over the features.
template <typename Real>
constexpr double roundingError = (std::is_same_v<Real, float> ? 4 : 128) * std::numeric_limits<Real>::epsilon();
/// The same for an exact cost, with the conversions to and from the fixed-point unit.
constexpr double doubleError = 8 * std::numeric_limits<double>::epsilon();

} // namespace

template <typename Real>
ArcSearch<Real>::ArcSearch(Simplex& simplex, CandidateLists<Real>& lists, const Prices<Real>& start,
                           const TightPlan& plan, double costLimit, const Progress& progress)
    : m_simplex(simplex), m_lists(lists), m_costs(lists.getCosts()), m_problem(m_costs.getProblem()),
      m_progress(progress), m_rowCount(m_costs.rowCount()), m_columnCount(m_costs.columnCount()),
      m_costLimit(costLimit), m_scanPrices(start.values), m_prices(start.values), m_bounds(m_rowCount),
      m_priceLowerBounds(m_columnCount), m_potentialUpperBounds(m_rowCount),
      m_inGraph(m_rowCount * lists.getCapacity() + (m_problem.source.hasSlackPoint ? m_columnCount : 0), false),
      m_candidates(divideUp(m_rowCount, chunkRows))
{
    const std::vector<Real> minima = lists.computeRowMinima(m_prices, progress);
    const bool isClamped = costLimit < m_costs.getScale().unit;
    for (Index column = 0; column < m_columnCount; ++column)
        m_startPrices.push_back(toFixed(plan.flows.empty() ? m_prices[column] : plan.prices[column]));
    for (Index row = 0; row < m_rowCount; ++row) {
        m_startPotentials.push_back(isClamped ? 0
                                              : toFixed(plan.flows.empty() ? minima[row] : plan.rowPotentials[row]));
        m_bounds[row] = std::nextafter(minima[row] + 2 * start.epsilon, std::numeric_limits<Real>::max());
    }
}

template <typename Real>
void ArcSearch<Real>::addPlanArcs(std::span<const Flow> flows)
{
    std::vector<Candidate>& planArcs = m_candidates.front();
    planArcs.resize(flows.size());
    parallelChunks(std::ssize(flows), 1024, [&](Index first, Index count) {
        for (Index index = first; index < first + count; ++index) {
            const Flow& flow = flows[index];
            planArcs[index] = makeCandidate(flow.row, flow.column, m_problem.cost(flow.row, flow.column));
        }
    });
}

template <typename Real>
void ArcSearch<Real>::keepArcs(Index count)
{
    m_simplex.keepArcs(count);
    std::ranges::fill(m_inGraph, false);
}

template <typename Real>
ArcSearch<Real>::Candidate ArcSearch<Real>::makeCandidate(std::int32_t row, std::int32_t column, double exactCost) const
{
    const FixedCost cost = toFixed(std::min(exactCost, m_costLimit) / m_costLimit);
    return {cost - m_startPotentials[row] + m_startPrices[column], row, column};
}

template <typename Real>
void ArcSearch<Real>::addCandidate(std::int32_t row, std::int32_t column)
{
    m_candidates[row / chunkRows].push_back(makeCandidate(row, column, m_problem.cost(row, column)));
}

template <typename Real>
FixedCost ArcSearch<Real>::getReducedCost(const Candidate& arc) const
{
    return arc.cost - m_simplex.rowPotential(arc.row) + m_simplex.columnPrice(arc.column);
}

template <typename Real>
void ArcSearch<Real>::readPotentials()
{
    const CostScale& scale = m_costs.getScale();
    const double unitRatio = m_costLimit / scale.unit;
    for (Index column = 0; column < m_columnCount; ++column) {
        const double units = toUnits(getPrice(column));
        const double exact = units * unitRatio;
        m_prices[column] =
            static_cast<Real>(exact - scale.columnErrors[column] - roundingError<Real> * std::abs(exact));
        m_priceLowerBounds[column] = (units - doubleError * std::abs(units)) * m_costLimit;
    }
    for (Index row = 0; row < m_rowCount; ++row) {
        const double units = toUnits(getPotential(row));
        const double exact = units * unitRatio;
        m_bounds[row] = static_cast<Real>(exact + scale.rowErrors[row] + roundingError<Real> * std::abs(exact));
        m_potentialUpperBounds[row] = (units + doubleError * std::abs(units)) * m_costLimit;
    }
}

template <typename Real>
void ArcSearch<Real>::priceListedArcs()
{
    parallelChunks(m_rowCount, chunkRows, [&](Index first, Index count) {
        m_progress.throwIfCancelled();
        for (auto row = static_cast<std::int32_t>(first); row < first + count; ++row) {
            if (m_problem.source.isSlackPoint(row))
                priceSlackRow(row);
            else
                priceList(row);
        }
    });
}

template <typename Real>
void ArcSearch<Real>::priceList(std::int32_t row)
{
    const auto list = m_lists.getArcs(row);
    std::uint8_t* inGraph = &m_inGraph[row * m_lists.getCapacity()];
    const Real bound = m_bounds[row];
    for (std::size_t k = 0; k < list.size(); ++k) {
        if (list[k].cost + m_prices[list[k].column] < bound && !std::exchange(inGraph[k], true))
            addCandidate(row, list[k].column);
    }
}

template <typename Real>
void ArcSearch<Real>::priceSlackRow(std::int32_t row)
{
    std::uint8_t* inGraph = &m_inGraph[m_rowCount * m_lists.getCapacity()];
    for (std::int32_t column = 0; column < m_columnCount; ++column) {
        if (m_prices[column] < m_bounds[row] && !std::exchange(inGraph[column], true))
            addCandidate(row, column);
    }
}

template <typename Real>
Indices ArcSearch<Real>::priceUnlistedArcs(Indices rows, FixedCost tolerance)
{
    double maxPriceDecrease = -HUGE_VAL;
    for (Index column = 0; column < m_columnCount; ++column)
        maxPriceDecrease = std::max(maxPriceDecrease, double{m_scanPrices[column]} - m_prices[column]);
    std::erase_if(rows, [&](std::int32_t row) {
        return m_lists.getLowerBound(row) - maxPriceDecrease >= m_bounds[row] || m_problem.source.isSlackPoint(row);
    });
    if (rows.empty())
        return {};
    m_lists.relaxLowerBounds(maxPriceDecrease);
    m_scanPrices = m_prices;
    m_lists.scanRows(rows, m_prices, m_progress);

    std::vector<std::vector<Candidate>> violations(m_rowCount);
    forEachIndex(std::ssize(rows), [&](Index index) {
        const std::int32_t row = rows[index];
        std::fill_n(&m_inGraph[row * m_lists.getCapacity()], m_lists.getCapacity(), false);
        for (const BasicCandidateArc<Real>& arc : m_lists.getArcs(row)) {
            if (arc.cost + m_prices[arc.column] < m_bounds[row])
                appendIfViolated(row, arc.column, tolerance, violations[row]);
        }
        keepMostNegative(violations[row]);
    });
    std::erase_if(rows, [&](std::int32_t row) {
        return !violations[row].empty() || m_lists.getLowerBound(row) >= m_bounds[row];
    });
    searchFullRows(rows, tolerance, violations);
    Indices violatedRows;
    for (std::int32_t row = 0; row < m_rowCount; ++row) {
        m_candidates[row / chunkRows].append_range(violations[row]);
        if (!violations[row].empty())
            violatedRows.push_back(row);
    }
    return violatedRows;
}

template <typename Real>
void ArcSearch<Real>::searchFullRows(std::span<const std::int32_t> rows, FixedCost tolerance,
                                     std::vector<std::vector<Candidate>>& violations) const
{
    // Bounds the memory of a batch's result, in which any row may list every column.
    constexpr Index maxBatchArcCount = Index{1} << 22;
    const Index batchSize = std::max<Index>(maxBatchArcCount / m_columnCount, threadCount());
    for (Index first = 0; first < std::ssize(rows); first += batchSize) {
        const auto batch = rows.subspan(first, std::min(batchSize, std::ssize(rows) - first));
        const std::vector<Indices> found = m_costs.findViolations(batch, m_prices, m_bounds, m_progress);
        forEachIndex(std::ssize(batch), [&](Index index) {
            const std::int32_t row = batch[index];
            const Indices& columns = found[index];
            // The first few violations suffice. Each scan starts at another offset.
            const Index count = std::ssize(columns);
            Index offset = (row * Index{7919} + m_lists.scanCount()) % std::max<Index>(count, 1);
            for (Index k = 0; k < count && std::ssize(violations[row]) < 4 * maxViolationsPerRow; ++k) {
                appendIfViolated(row, columns[offset], tolerance, violations[row]);
                offset = offset + 1 == count ? 0 : offset + 1;
            }
            keepMostNegative(violations[row]);
        });
    }
}

template <typename Real>
template <typename Work>
void ArcSearch<Real>::forEachIndex(Index count, const Work& work) const
{
    parallelChunks(count, 16, [&](Index first, Index size) {
        m_progress.throwIfCancelled();
        for (Index index = first; index < first + size; ++index)
            work(index);
    });
}

template <typename Real>
void ArcSearch<Real>::appendIfViolated(std::int32_t row, std::int32_t column, FixedCost tolerance,
                                       std::vector<Candidate>& violations) const
{
    // Most arcs are ruled out in double, which is faster than converting them to fixed point.
    const double cost = m_problem.cost(row, column);
    if (std::min(cost, m_costLimit) + m_priceLowerBounds[column] > m_potentialUpperBounds[row])
        return;
    if (const Candidate arc = makeCandidate(row, column, cost); getReducedCost(arc) < -tolerance)
        violations.push_back(arc);
}

template <typename Real>
void ArcSearch<Real>::keepMostNegative(std::vector<Candidate>& arcs) const
{
    if (std::ssize(arcs) <= maxViolationsPerRow)
        return;
    std::ranges::nth_element(arcs, arcs.begin() + maxViolationsPerRow, {},
                             [&](const Candidate& arc) { return getReducedCost(arc); });
    arcs.resize(maxViolationsPerRow);
    arcs.shrink_to_fit();
}

template <typename Real>
Index ArcSearch<Real>::admitCandidates(FixedCost tolerance)
{
    Index violationCount = 0;
    for (auto& candidates : m_candidates) {
        for (const Candidate& arc : candidates) {
            m_simplex.addArc(arc.row, arc.column, arc.cost);
            violationCount += getReducedCost(arc) < -tolerance;
        }
        candidates.clear();
    }
    return violationCount;
}

template class ArcSearch<float>;
template class ArcSearch<double>;

} // namespace taskscape
