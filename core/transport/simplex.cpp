#include "core/transport/simplex.h"

#include <algorithm>
#include <span>
#include <utility>

namespace taskscape {
namespace {

std::vector<FixedCost> makeStarPotentials(const Marginals& marginals, FixedCost slack)
{
    std::vector<FixedCost> potentials(marginals.supply.size(), slack);
    potentials.resize(potentials.size() + marginals.demand.size(), -slack);
    return potentials;
}

} // namespace

Simplex::Simplex(const Marginals& marginals, FixedCost slack)
    : m_rows(static_cast<std::int32_t>(marginals.supply.size())),
      m_root(m_rows + static_cast<std::int32_t>(marginals.demand.size())), m_slack(slack),
      m_tree(makeStarPotentials(marginals, slack)), m_flows(marginals.supply)
{
    m_flows.append_range(marginals.demand);
    for (std::int32_t node = 0; node < m_root; ++node)
        m_arcs.push_back(isRow(node) ? Arc{slack, node, m_root} : Arc{slack, m_root, node});
}

void Simplex::addArc(std::int32_t row, std::int32_t column, FixedCost cost)
{
    m_arcs.push_back({cost, row, m_rows + column});
}

void Simplex::keepArcs(Index count)
{
    const auto added = m_arcs.begin() + m_root;
    std::ranges::nth_element(added, added + count, m_arcs.end(), {},
                             [this](const Arc& arc) { return reducedCost(arc); });
    const auto ends = [](const Arc& arc) { return std::pair(arc.from, arc.to); };
    std::ranges::sort(added, added + count, {}, ends);
    m_arcs.erase(std::unique(added, added + count, [&](const Arc& a, const Arc& b) { return ends(a) == ends(b); }),
                 m_arcs.end());
}

void Simplex::setSlack(FixedCost slack)
{
    for (std::int32_t node = 0; node < m_root; ++node) {
        if (m_tree.getParent(node) == m_root)
            m_tree.moveSubtree({&node, 1}, m_root, isRow(node) ? slack - m_slack : m_slack - slack);
        m_arcs[node].cost = slack;
    }
    m_slack = slack;
}

void Simplex::sweepArcs(const Progress& progress)
{
    for (const Arc& arc : std::span(m_arcs).subspan(m_root)) {
        if (reducedCost(arc) < 0)
            pivot(arc, progress);
    }
}

void Simplex::optimise(FixedCost tolerance, const Progress& progress)
{
    while (const Arc* entering = findEntering(tolerance))
        pivot(*entering, progress);
}

/// The most negative arc of the next block that has one.
const Simplex::Arc* Simplex::findEntering(FixedCost tolerance)
{
    constexpr std::size_t blockSize = 20;
    // An arc of the root that enters is soon replaced, so most passes omit those arcs unless no other is negative.
    constexpr Index rootPassInterval = 8;
    const Arc* best = nullptr;
    FixedCost lowest = -tolerance;
    for (std::size_t seen = 0; !best && seen < m_arcs.size();) {
        if (m_nextArc >= m_arcs.size()) {
            const bool omitsRoot = ++m_passCount % rootPassInterval != 0 && std::cmp_less(seen, arcCount());
            m_nextArc = omitsRoot ? m_root : 0;
            seen = omitsRoot ? 0 : seen;
        }
        const std::size_t first = m_nextArc;
        m_nextArc = std::min(first + blockSize, m_arcs.size());
        seen += m_nextArc - first;
        for (std::size_t arc = first; arc < m_nextArc; ++arc) {
            if (const FixedCost reduced = reducedCost(m_arcs[arc]); reduced < lowest) {
                lowest = reduced;
                best = &m_arcs[arc];
            }
        }
    }
    return best;
}

void Simplex::pivot(const Arc& entering, const Progress& progress)
{
    if (++m_pivots % 64 == 0)
        progress.throwIfCancelled();
    // With equal masses, nearly every pivot only replaces a row's arc that has no flow, which needs no cycle.
    if (isRow(entering.from) && m_flows[entering.from] == 0 && !m_tree.isInSubtree(entering.to, entering.from)) {
        m_tree.moveSubtree({&entering.from, 1}, entering.to, reducedCost(entering));
        return;
    }

    // The cycle runs from the apex down to `from`, along the new arc, and up from `to`. On both paths, the arcs with
    // an even index lose flow. Of those with the least flow, the last in the cycle leaves.
    const auto [down, up] = m_tree.findPathsToAncestor(entering.from, entering.to);
    std::int64_t flow = std::numeric_limits<std::int64_t>::max();
    BasisTree::Path stem;
    for (std::size_t index = 0; index < down.size(); index += 2) {
        if (m_flows[down[index]] < flow) {
            flow = m_flows[down[index]];
            stem = down.first(index + 1);
        }
    }
    for (std::size_t index = 0; index < up.size(); index += 2) {
        if (m_flows[up[index]] <= flow) {
            flow = m_flows[up[index]];
            stem = up.first(index + 1);
        }
    }
    for (const BasisTree::Path path : {down, up}) {
        for (std::size_t index = 0; flow > 0 && index < path.size(); ++index)
            m_flows[path[index]] += index % 2 == 0 ? -flow : flow;
    }
    // Reversing the stem passes each arc to its other end.
    for (const std::int32_t node : stem)
        std::swap(flow, m_flows[node]);
    if (stem.front() == entering.from)
        m_tree.moveSubtree(stem, entering.to, reducedCost(entering));
    else
        m_tree.moveSubtree(stem, entering.from, -reducedCost(entering));
}

std::int64_t Simplex::unplacedMass() const
{
    std::int64_t mass = 0;
    for (const std::int32_t row : getUnplacedRows())
        mass += m_flows[row];
    return mass;
}

Indices Simplex::getUnplacedRows() const
{
    Indices rows;
    for (std::int32_t row = 0; row < m_rows; ++row) {
        if (m_tree.getParent(row) == m_root && m_flows[row] > 0)
            rows.push_back(row);
    }
    return rows;
}

std::vector<Flow> Simplex::flows() const
{
    std::vector<Flow> flows;
    for (std::int32_t node = 0; node < m_root; ++node) {
        if (const std::int32_t parent = m_tree.getParent(node); parent != m_root && m_flows[node] > 0)
            flows.push_back({std::min(node, parent), std::max(node, parent) - m_rows, m_flows[node]});
    }
    return flows;
}

} // namespace taskscape
