#pragma once

#include "core/kernels/tree_scan.h"
#include "core/transport/point_tree.h"

#include <functional>

namespace taskscape {

/// A `PointTree` with `treeFanOut` children a node, each with a bounding box and a separable quadratic that bounds its
/// points' prices from below. A constant bound would prune nothing, since the gradient of the prices is twice the
/// displacement of the optimal map.
class BoundTree {
public:
    static constexpr Index maxLeafSize = 512;
    static constexpr std::int32_t none = -1;

    struct Child {
        std::int32_t first = 0;
        std::int32_t count = 0;
        /// `none` for a leaf.
        std::int32_t node = none;
        /// `none` if the points are in several groups.
        std::int32_t group = none;
        /// The constant of the price model, in the unit of the prices.
        double priceOffset = 0;
        /// An index for `getLeaf`, if `node` is `none`.
        std::int32_t leaf = none;
    };
    struct Node {
        std::array<Child, treeFanOut> children;
        Index childCount = 0;
    };

    /// `points` and `groups` are in the order of `tree`.
    BoundTree(const PointTree& tree, const Matrix& points, const Indices& groups);

    /// Refits every model, for costs of `weight` times the squared distance. They stay valid while prices only rise.
    void fitPrices(std::span<const double> prices, double weight);
    /// Keeps the models, and updates the leaves' filters for the prices that are above `previousPrices`.
    void raisePrices(std::span<const double> prices, std::span<const double> previousPrices, double weight);

    /// The root is node 0.
    [[nodiscard]] const Node& getNode(Index node) const { return m_nodes[node]; }
    [[nodiscard]] const ChildIntervals* getIntervals(Index node) const { return &m_intervals[node * m_featureCount]; }
    [[nodiscard]] const Leaf& getLeaf(const Child& child) const { return m_leaves[child.leaf]; }
    /// A padded row for each point.
    [[nodiscard]] const double* getPoints() const { return m_points.data(); }

private:
    /// A child, as its node and its index in that node.
    struct Slot {
        std::int32_t node = none;
        std::int32_t index = 0;
    };

    void initialiseChild(Slot slot, const Indices& groups);
    void initialiseLeaf(Slot slot);
    void inheritModel(Slot slot);
    void refineModel(Slot slot, std::span<const double> prices, double weight);
    void updatePriceOffset(Slot slot, std::span<const double> prices, double weight);
    void updateFilter(const Child& child, Index point, double price, double weight);
    [[nodiscard]] double evaluateModel(Slot slot, Index point) const;
    /// In parallel, and parents before their children.
    void forEachSlot(const std::function<void(Slot)>& visit) const;

    Index m_featureCount;
    Matrix m_points;
    std::vector<Node> m_nodes;
    std::vector<Slot> m_parents;
    /// Nodes are in breadth-first order. Level k ends at node m_levelEnds[k].
    Indices m_levelEnds;
    std::vector<ChildIntervals> m_intervals;
    std::vector<Leaf> m_leaves;
    /// The storage of the leaves: two rows each for `centre` and `slope`, and the filters.
    Matrix m_leafVectors;
    Buffer<float> m_filters;
    std::vector<Index> m_filterOffsets{0};
};

} // namespace taskscape
