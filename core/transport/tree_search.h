#pragma once

#include "core/backend/approximate_cost_matrix.h"
#include "core/transport/bound_tree.h"

namespace taskscape {

/// Finds a row's lowest columns by branch and bound. Costs come from differences of coordinates in double, so their
/// error is relative, whatever the range of the data. Calls must not overlap, since they update the bounds.
class TreeSearch final : public CostSearch<double> {
public:
    /// `problem` has features in double, of which point i uses row i, and no slack points. Its target is in the order
    /// of `targetTree`. `unit` is an upper bound on its costs.
    TreeSearch(TransportProblem problem, const PointTree& targetTree, double unit);

    [[nodiscard]] const TransportProblem& getProblem() const override { return m_problem; }
    [[nodiscard]] const CostScale& getScale() const override { return m_scale; }
    [[nodiscard]] Index getTopKCapacity() const override;
    void selectTopK(RowSpan rows, std::span<const double> prices, BasicTopKTable<double>& table,
                    const Progress& progress) const override;
    [[nodiscard]] std::vector<Indices> findViolations(RowSpan rows, std::span<const double> prices,
                                                      std::span<const double> thresholds,
                                                      const Progress& progress) const override;

private:
    struct Query;

    void updatePrices(std::span<const double> prices, Index scanCount) const;
    [[nodiscard]] Query makeQuery(Index row) const;
    [[nodiscard]] double computeCost(const Query& query, Index column, double squaredDistance) const;
    /// Calls collect(column, cost) for a superset of the columns with cost + price below `threshold`, and endLeaf()
    /// after each leaf. Both may lower `threshold`.
    template <typename Collect, typename EndLeaf>
    void searchRow(const Query& query, const double& threshold, const Collect& collect, const EndLeaf& endLeaf) const;
    /// Just above the maximum or the mean of cost + price over the columns of `arcs`, which may be another row's list.
    [[nodiscard]] double estimateThreshold(const Query& query, std::span<const BasicCandidateArc<double>> arcs,
                                           bool usesMean) const;
    /// Lists more than half the capacity. `similarRow` is `row`, or one that this thread has just scanned.
    void selectRowTopK(Index row, Index similarRow, BasicTopKTable<double>& table) const;

    TransportProblem m_problem;
    CostScale m_scale;
    Index m_featureCount;
    /// All three in the unit of `m_scale`.
    double m_weight;
    Matrix m_groupCosts;
    Vector m_minGroupCosts;
    mutable BoundTree m_tree;
    mutable std::vector<double> m_prices;
    mutable Index m_scansSinceFit = 0;
};

} // namespace taskscape
