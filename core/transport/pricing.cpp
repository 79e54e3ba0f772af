#include "core/transport/pricing.h"

#include "core/transport/arc_search.h"
#include "core/transport/dual_offsets.h"
#include "core/transport/fixed_cost.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace taskscape {
namespace {

template <typename Real>
double computeInitialSlack(const Prices<Real>& start, const TightPlan& plan)
{
    constexpr double minDoubleSlack = 1e-16;
    constexpr double minSlack = std::is_same_v<Real, float> ? 1e-12 : minDoubleSlack;
    return plan.isComplete ? minDoubleSlack : 2 * std::max<double>(start.epsilon, minSlack);
}

/// Alternates between the simplex and the search for arcs, and raises the slack until all mass is placed.
template <typename Real>
class Pricing {
public:
    /// Exact costs are clamped to `costLimit`, which is the fixed-point unit. If it is below the approximate costs'
    /// unit, `start` must be all zeros.
    Pricing(const Marginals& marginals, CandidateLists<Real>& lists, const Prices<Real>& start, const TightPlan& plan,
            double costLimit, const Progress& progress)
        : m_marginals(marginals), m_progress(progress), m_rowCount(lists.getCosts().rowCount()),
          m_columnCount(lists.getCosts().columnCount()), m_costLimit(costLimit),
          m_slack(computeInitialSlack(start, plan)), m_simplex(marginals, toFixed(m_slack)),
          m_search(m_simplex, lists, start, plan, costLimit, progress)
    {
        // The simplex finds a known plan much faster among its own arcs alone.
        m_search.addPlanArcs(plan.flows);
        m_search.admitCandidates(m_tolerance);
        m_simplex.sweepArcs(progress);
        m_simplex.optimise(0, progress);
        if (!plan.isComplete)
            m_search.priceListedArcs();
        for (const Flow& flow : plan.feasibleFlows)
            m_search.addCandidate(flow.row, flow.column);
        m_search.admitCandidates(m_tolerance);
    }

    OptimalFlows run()
    {
        const Index maxArcs = 12 * (m_rowCount + m_columnCount);
        while (true) {
            m_simplex.optimise(m_tolerance, m_progress);
            const bool feasible = m_simplex.unplacedMass() == 0;
            const double cost = computePlanCost();
            // No cost is negative, so duals of 0 prove a plan that costs nothing.
            if (feasible && cost == 0)
                return {m_simplex.flows(), Vector::Zero(m_rowCount), Vector::Zero(m_columnCount), m_simplex.pivots()};
            const FixedCost allowed = toFixed(optimalityGap * cost);
            if (m_tolerance > allowed) {
                m_tolerance = allowed / 2;
                continue;
            }
            m_tolerance = std::max(m_tolerance, allowed / 2);
            if (m_simplex.arcCount() > maxArcs)
                m_search.keepArcs(maxArcs / 2);
            m_search.readPotentials();
            m_search.priceListedArcs();
            const Index listedCount = m_search.admitCandidates(m_tolerance);
            // The last few violations in the lists can wait while the graph or the slack is still going to change.
            const bool isFinalRound = feasible && m_activeRows.empty();
            if (listedCount > (isFinalRound ? 0 : getNegligibleCount()))
                continue;
            m_activeRows = m_search.priceUnlistedArcs(
                isFinalRound || needsFullScan() ? firstIndices(m_rowCount) : getUnsettledRows(), m_tolerance);
            if (m_search.admitCandidates(m_tolerance) == 0 && isFinalRound)
                return makeSolution();
            m_hasRaisedSlack = !feasible && std::ssize(m_activeRows) <= getNegligibleCount();
            if (m_hasRaisedSlack)
                raiseSlack();
        }
    }

    /// As a fraction of `costLimit`. The plan's arcs are tight, so the potentials give their costs.
    [[nodiscard]] double computePlanCost() const
    {
        double cost = 0;
        for (const Flow& flow : m_simplex.flows())
            cost += static_cast<double>(flow.mass) *
                    toUnits(m_search.getPotential(flow.row) - m_search.getPrice(flow.column));
        return cost / static_cast<double>(m_marginals.total);
    }

private:
    [[nodiscard]] Index getNegligibleCount() const { return m_rowCount / 50; }

    /// Whether the last increase of the slack has left nearly all of the unplaced mass.
    [[nodiscard]] bool isStalled() const
    {
        return m_simplex.unplacedMass() > m_previousUnplacedMass - m_previousUnplacedMass / 10;
    }

    /// Then the graph lacks arcs for the unplaced mass, and they may start at any row.
    [[nodiscard]] bool needsFullScan() const
    {
        // In double, a blocked graph first gets a much larger slack, so that one scan finds even distant arcs.
        const bool awaitsJump =
            std::is_same_v<Real, double> && !m_hasJumped && m_simplex.unplacedMass() == m_previousUnplacedMass;
        return m_hasRaisedSlack && m_activeRows.empty() && isStalled() && !awaitsJump;
    }

    /// The rows with a violation in their last scan or with unplaced mass, ascending.
    [[nodiscard]] Indices getUnsettledRows() const
    {
        Indices rows;
        std::ranges::set_union(m_activeRows, m_simplex.getUnplacedRows(), std::back_inserter(rows));
        return rows;
    }

    void raiseSlack()
    {
        // Far above any reduced cost, and far below overflow.
        constexpr double maxSlack = 0x1p20;
        // The prices follow the slack, so in float a slack that overshoots would cost them their resolution.
        constexpr bool allowsOvershoot = std::is_same_v<Real, double>;
        const bool isBlocked = m_simplex.unplacedMass() == m_previousUnplacedMass;
        const double factor = !allowsOvershoot || !isStalled() ? 8 : isBlocked ? 4096 : 64;
        m_slack = std::min({m_slack * factor, std::max(8 * m_slack, 1.0), maxSlack});
        m_hasJumped = isBlocked;
        m_previousUnplacedMass = m_simplex.unplacedMass();
        m_simplex.setSlack(toFixed(m_slack));
    }

    [[nodiscard]] OptimalFlows makeSolution() const
    {
        OptimalFlows result{m_simplex.flows(), Vector(m_rowCount), Vector(m_columnCount), m_simplex.pivots()};
        for (Index row = 0; row < m_rowCount; ++row)
            result.rowDuals[row] = toUnits(m_search.getPotential(row)) * m_costLimit;
        for (Index column = 0; column < m_columnCount; ++column)
            result.columnDuals[column] = -toUnits(m_search.getPrice(column)) * m_costLimit;
        return result;
    }

    const Marginals& m_marginals;
    const Progress& m_progress;
    Index m_rowCount;
    Index m_columnCount;
    double m_costLimit;
    double m_slack;
    FixedCost m_tolerance = 0;
    Simplex m_simplex;
    ArcSearch<Real> m_search;
    /// The rows whose last scan found a violation, ascending.
    Indices m_activeRows;
    bool m_hasRaisedSlack = false;
    bool m_hasJumped = false;
    /// Before the last increase of the slack.
    std::int64_t m_previousUnplacedMass = std::numeric_limits<std::int64_t>::max();
};

/// Solves again from the plan of `optimum` if its duals have offsets. `cost` is that of the plan.
template <typename Real>
OptimalFlows resolveWithoutOffsets(OptimalFlows optimum, double cost, const Marginals& marginals,
                                   CandidateLists<Real>& lists, const Progress& progress)
{
    const double unit = lists.getCosts().getScale().unit;
    const std::optional<TightPlan> plan = removeDualOffsets(optimum, lists.getCosts().getProblem(), cost, unit);
    if (!plan)
        return optimum;
    lists.clear();
    const Prices<Real> prices{{plan->prices.begin(), plan->prices.end()}};
    OptimalFlows resolved = Pricing(marginals, lists, prices, *plan, unit, progress).run();
    resolved.pivotCount += optimum.pivotCount;
    resolved.scanCount = lists.scanCount();
    return resolved;
}

} // namespace

template <typename Real>
OptimalFlows priceToOptimality(const Marginals& marginals, CandidateLists<Real>& lists, const Prices<Real>& start,
                               const TightPlan& plan, const Progress& progress)
{
    // Fixed point resolves `optimalityGap` of a cost that is at least this fraction of its unit.
    constexpr double minResolvedCost = 0x1p-56;
    // An arc that costs this many times the most expensive one of a feasible plan is in no optimal plan, since no
    // cycle is that long. Clamping it changes no optimum, and leaves the duals feasible.
    constexpr double clampFactor = 0x1p30;
    const CostSearch<Real>& costs = lists.getCosts();
    double costLimit = costs.getScale().unit;
    Prices<Real> prices = start;
    const TightPlan emptyPlan;
    for (Index pivotCount = 0;;) {
        const bool isClamped = costLimit < costs.getScale().unit;
        auto [optimum, cost] = [&] {
            Pricing pricing(marginals, lists, prices, isClamped ? emptyPlan : plan, costLimit, progress);
            OptimalFlows flows = pricing.run();
            return std::pair(std::move(flows), pricing.computePlanCost());
        }();
        optimum.pivotCount = pivotCount += optimum.pivotCount;
        optimum.scanCount = lists.scanCount();
        // A clamped solve starts from zero prices, so it has no offsets.
        if (cost >= minResolvedCost)
            return isClamped ? std::move(optimum)
                             : resolveWithoutOffsets(std::move(optimum), cost * costLimit, marginals, lists, progress);
        double maxCost = 0;
        for (const Flow& flow : optimum.flows)
            maxCost = std::max(maxCost, costs.getProblem().cost(flow.row, flow.column));
        if (maxCost == 0 || clampFactor * maxCost > costLimit / 2)
            return std::move(optimum);
        costLimit = clampFactor * maxCost;
        prices = {std::vector<Real>(costs.columnCount())};
        lists.clear();
    }
}

template OptimalFlows priceToOptimality(const Marginals&, CandidateLists<float>&, const Prices<float>&,
                                        const TightPlan&, const Progress&);
template OptimalFlows priceToOptimality(const Marginals&, CandidateLists<double>&, const Prices<double>&,
                                        const TightPlan&, const Progress&);

} // namespace taskscape
