#pragma once

#include "core/base/progress.h"
#include "core/transport/basis_tree.h"
#include "core/transport/masses.h"

namespace taskscape {

/// A primal network simplex from rows to columns, over the arcs that it has been given so far.
///
/// It starts from a star: each row sends its mass to a root, and each column takes its own from there, at a cost of
/// `slack`. If costs are given relative to good potentials, a small slack keeps every pivot local. Raising the slack
/// until the root carries nothing leaves an optimal plan. The tree stays strongly feasible, so it cannot cycle.
class Simplex {
public:
    Simplex(const Marginals& marginals, FixedCost slack);

    void addArc(std::int32_t row, std::int32_t column, FixedCost cost);
    /// Forgets all but the tightest of the arcs that were added, which are more. The plan and potentials stay.
    void keepArcs(Index count);
    [[nodiscard]] Index arcCount() const { return std::ssize(m_arcs) - m_root; }
    void setSlack(FixedCost slack);

    /// Pivots on each added arc in turn if its reduced cost is negative, which is faster if nearly all of them enter.
    void sweepArcs(const Progress& progress);
    /// Pivots until no arc's reduced cost is below -tolerance.
    void optimise(FixedCost tolerance, const Progress& progress);

    /// An arc's reduced cost is its cost - rowPotential + columnPrice.
    [[nodiscard]] FixedCost rowPotential(Index row) const { return m_tree.getPotential(row); }
    [[nodiscard]] FixedCost columnPrice(Index column) const { return rowPotential(m_rows + column); }

    /// The mass that still goes through the root.
    [[nodiscard]] std::int64_t unplacedMass() const;
    /// The rows that send it, ascending.
    [[nodiscard]] Indices getUnplacedRows() const;
    [[nodiscard]] std::vector<Flow> flows() const;
    [[nodiscard]] Index pivots() const { return m_pivots; }

private:
    struct Arc {
        FixedCost cost;
        std::int32_t from;
        std::int32_t to;
    };

    [[nodiscard]] bool isRow(std::int32_t node) const { return node < m_rows; }
    [[nodiscard]] FixedCost reducedCost(const Arc& arc) const
    {
        return arc.cost - m_tree.getPotential(arc.from) + m_tree.getPotential(arc.to);
    }
    [[nodiscard]] const Arc* findEntering(FixedCost tolerance);
    void pivot(const Arc& entering, const Progress& progress);

    std::int32_t m_rows;
    /// Nodes are the rows, then the columns, then the root. The first arcs are each node's own to or from the root.
    std::int32_t m_root;
    FixedCost m_slack;
    std::vector<Arc> m_arcs;
    BasisTree m_tree;
    /// Arcs have no capacity, so only a node's arc to its parent carries flow: upwards from a row, down to a column.
    Masses m_flows;
    std::size_t m_nextArc = 0;
    Index m_passCount = 0;
    Index m_pivots = 0;
};

} // namespace taskscape
