#include "core/transport/point_tree.h"

#include "core/base/parallel.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace taskscape {
namespace {

/// Each point's group, or -1 if that group is too small for a subtree of its own.
Indices computeSubtreeKeys(Indices groups)
{
    constexpr Index minSubtreeSize = 24;
    Indices sizes(std::ranges::max(groups) + 1);
    for (const std::int32_t group : groups)
        ++sizes[group];
    for (std::int32_t& group : groups)
        group = sizes[group] < minSubtreeSize ? -1 : group;
    return groups;
}

/// Reorders `order`, which is sorted by key, and returns the size of the first child. Sets `squaredDiameter`.
Index splitNode(const Matrix& points, const Indices& keys, std::span<std::int32_t> order, bool usesMedian,
                double& squaredDiameter)
{
    const Index half = std::ssize(order) / 2;
    if (keys[order.front()] != keys[order.back()]) {
        squaredDiameter = HUGE_VAL;
        const auto middle = std::ranges::equal_range(order, keys[order[half]], {}, [&](auto i) { return keys[i]; });
        return (middle.begin() == order.begin() ? middle.end() : middle.begin()) - order.begin();
    }
    thread_local RowVector lowerStorage;
    thread_local RowVector upperStorage;
    RowVector& lower = lowerStorage = points.row(order.front());
    RowVector& upper = upperStorage = lower;
    for (const std::int32_t point : order) {
        lower = lower.cwiseMin(points.row(point));
        upper = upper.cwiseMax(points.row(point));
    }
    squaredDiameter = (upper - lower).squaredNorm();
    Index feature = 0;
    (upper - lower).maxCoeff(&feature);
    const auto getValue = [&](std::int32_t point) { return points(point, feature); };
    const double midpoint = std::midpoint(lower[feature], upper[feature]);
    if (!usesMedian && lower[feature] < midpoint)
        return std::ranges::partition(
                   order, [&](double value) { return value < midpoint; }, getValue)
                   .begin() -
               order.begin();
    std::ranges::nth_element(order, order.begin() + half, {}, getValue);
    return half;
}

} // namespace

std::vector<PointTree::Node> PointTree::selectCells(Index maxCellCount) const
{
    // No child is wider than its parent, and splitting k nodes gives k + 1 cells.
    auto diameters = nodes | std::views::transform(&Node::squaredDiameter) | std::ranges::to<std::vector>();
    std::ranges::nth_element(diameters, diameters.begin() + maxCellCount - 1, std::greater());
    std::vector<Node> cells;
    for (Indices pending{0}; !pending.empty();) {
        const Node& node = nodes[pending.back()];
        pending.pop_back();
        if (node.squaredDiameter > diameters[maxCellCount - 1])
            pending.insert(pending.end(), {node.firstChild + 1, node.firstChild});
        else
            cells.push_back(node);
    }
    return cells;
}

PointTree buildPointTree(const Matrix& points, const Indices& groups)
{
    // Bounds the depth if the coordinates grow exponentially.
    constexpr Index maxMidpointDepth = 200;
    const Indices keys = computeSubtreeKeys(groups);
    PointTree tree{{{0, static_cast<std::int32_t>(points.rows())}}, firstIndices(points.rows())};
    std::ranges::stable_sort(tree.order, {}, [&](std::int32_t point) { return keys[point]; });
    for (Index depth = 0, levelStart = 0; levelStart < std::ssize(tree.nodes); ++depth) {
        Indices splits(tree.nodes.size() - levelStart);
        parallelChunks(std::ssize(splits), divideUp(std::ssize(splits), 64), [&](Index first, Index count) {
            for (Index index = first; index < first + count; ++index) {
                PointTree::Node& node = tree.nodes[levelStart + index];
                const auto order = std::span(tree.order).subspan(node.first, node.count);
                if (node.count > 1)
                    splits[index] = static_cast<std::int32_t>(
                        splitNode(points, keys, order, depth > maxMidpointDepth, node.squaredDiameter));
            }
        });
        for (const std::int32_t split : splits) {
            const PointTree::Node node = tree.nodes[levelStart++];
            if (split == 0)
                continue;
            tree.nodes[levelStart - 1].firstChild = static_cast<std::int32_t>(tree.nodes.size());
            tree.nodes.push_back({node.first, split});
            tree.nodes.push_back({node.first + split, node.count - split});
        }
    }
    return tree;
}

} // namespace taskscape
