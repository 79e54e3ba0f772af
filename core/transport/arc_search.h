#pragma once

#include "core/transport/shortest_paths.h"
#include "core/transport/simplex.h"

namespace taskscape {

/// Finds the arcs that violate a simplex's potentials, and gives them to it with their exact costs. Those costs are in
/// fixed point, relative to the starting potentials. Real is float or double.
template <typename Real>
class ArcSearch {
public:
    /// Exact costs are clamped to `costLimit`, which is the fixed-point unit. `simplex`, `lists` and `progress` must
    /// outlive it.
    ArcSearch(Simplex& simplex, CandidateLists<Real>& lists, const Prices<Real>& start, const TightPlan& plan,
              double costLimit, const Progress& progress);

    /// The starting potential plus the simplex's.
    [[nodiscard]] FixedCost getPotential(Index row) const
    {
        return m_startPotentials[row] + m_simplex.rowPotential(row);
    }
    [[nodiscard]] FixedCost getPrice(Index column) const
    {
        return m_startPrices[column] + m_simplex.columnPrice(column);
    }

    /// Takes the arcs of `flows` as the only candidates.
    void addPlanArcs(std::span<const Flow> flows);
    /// Removes all but the `count` tightest arcs from the simplex.
    void keepArcs(Index count);
    void addCandidate(std::int32_t row, std::int32_t column);
    /// Widens the potentials by the approximation error, so that an arc whose approximate cost + price is at or above
    /// its row's bound has no negative reduced cost.
    void readPotentials();
    /// Takes as candidates the listed arcs that may be violated and that the simplex lacks.
    void priceListedArcs();
    /// Scans those of `rows` whose lower bounds do not rule out a violation, and takes a few of each one's most
    /// negative arcs as candidates. Returns the rows that have any, ascending.
    [[nodiscard]] Indices priceUnlistedArcs(Indices rows, FixedCost tolerance);
    /// Adds the candidates to the simplex. Returns how many have a reduced cost below -tolerance.
    Index admitCandidates(FixedCost tolerance);

private:
    static constexpr Index chunkRows = 256;
    static constexpr Index maxViolationsPerRow = 8;
    struct Candidate {
        FixedCost cost;
        std::int32_t row;
        std::int32_t column;
    };

    /// An arc with its exact cost, relative to the starting potentials.
    [[nodiscard]] Candidate makeCandidate(std::int32_t row, std::int32_t column, double exactCost) const;
    [[nodiscard]] FixedCost getReducedCost(const Candidate& arc) const;
    void priceList(std::int32_t row);
    /// The slack row supplies far more columns than a list holds, and needs no scan since its costs are 0.
    void priceSlackRow(std::int32_t row);
    /// For rows with more nearly tight arcs than a list holds, as with ties or a large approximation error.
    void searchFullRows(std::span<const std::int32_t> rows, FixedCost tolerance,
                        std::vector<std::vector<Candidate>>& violations) const;
    template <typename Work>
    void forEachIndex(Index count, const Work& work) const;
    void appendIfViolated(std::int32_t row, std::int32_t column, FixedCost tolerance,
                          std::vector<Candidate>& violations) const;
    void keepMostNegative(std::vector<Candidate>& arcs) const;

    Simplex& m_simplex;
    CandidateLists<Real>& m_lists;
    const CostSearch<Real>& m_costs;
    const TransportProblem& m_problem;
    const Progress& m_progress;
    Index m_rowCount;
    Index m_columnCount;
    double m_costLimit;
    std::vector<FixedCost> m_startPotentials;
    std::vector<FixedCost> m_startPrices;
    /// The lists' lower bounds hold for any prices at or above these.
    std::vector<Real> m_scanPrices;
    std::vector<Real> m_prices;
    std::vector<Real> m_bounds;
    /// In the units of the exact costs.
    Vector m_priceLowerBounds;
    Vector m_potentialUpperBounds;
    /// For each list entry, and then each arc of the slack row, whether the simplex has that arc.
    std::vector<std::uint8_t> m_inGraph;
    /// One for each chunk of rows, so that the order in which threads find them does not reach the simplex.
    std::vector<std::vector<Candidate>> m_candidates;
};

} // namespace taskscape
