#pragma once

#include "core/base/matrix.h"

#include <span>

namespace taskscape {

/// A k-d tree over points with groups. Each node is a range of the points in tree order.
///
/// The top levels separate the groups, except that all small groups share one subtree. The others bisect the longest
/// side of a node's bounding box, which unlike a median split separates outliers and distant clusters early.
struct PointTree {
    struct Node {
        std::int32_t first = 0;
        std::int32_t count = 0;
        /// The index of the first of two adjacent children, or 0 for a single point.
        std::int32_t firstChild = 0;
        /// Of the bounding box's diagonal. It is infinite if the node spans several subtrees of groups.
        double squaredDiameter = 0;
    };
    /// The root is node 0.
    std::vector<Node> nodes;
    /// The input index of each point, in tree order.
    Indices order;

    /// A partition into at most `maxCellCount` nodes with the smallest maximum diameter, in tree order.
    [[nodiscard]] std::vector<Node> selectCells(Index maxCellCount) const;
};

/// `points` has a row for each of `groups`. Takes O(n d log n) time.
[[nodiscard]] PointTree buildPointTree(const Matrix& points, const Indices& groups);

} // namespace taskscape
