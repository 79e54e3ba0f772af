#pragma once

#include "core/transport/fixed_cost.h"
#include "core/transport/forest.h"

#include <array>

namespace taskscape {

/// The spanning tree of a network simplex, with a potential for each node.
///
/// A pivot shifts the potentials of a subtree, whose size is proportional to the node count in a geometric problem.
/// The tree is therefore partitioned into connected clusters of about the square root of that count, and a potential is
/// stored relative to its cluster's offset. A shift visits the nodes of one cluster, and the offsets of those below it.
class BasisTree {
public:
    using Path = std::span<const std::int32_t>;

    /// A star whose leaves have `potentials`. The root is the node after them, and its potential stays 0.
    explicit BasisTree(std::vector<FixedCost> potentials);

    [[nodiscard]] std::int32_t getParent(std::int32_t node) const { return m_nodes.getParent(node); }
    [[nodiscard]] FixedCost getPotential(Index node) const
    {
        return m_relativePotentials[node] + m_clusterOffsets[m_clusters[node]];
    }

    /// Takes about as long as moving the subtree of `top`.
    [[nodiscard]] bool isInSubtree(std::int32_t node, std::int32_t top);
    /// The paths up from two different nodes to their lowest common ancestor, without it. Valid until the next call.
    [[nodiscard]] std::array<Path, 2> findPathsToAncestor(std::int32_t first, std::int32_t second);
    /// `stem` leads up to the top of a subtree that does not contain `parent`. Reverses it, so that the subtree hangs
    /// from `parent` by the stem's first node, and adds `shift` to the subtree's potentials.
    void moveSubtree(Path stem, std::int32_t parent, FixedCost shift);

private:
    /// The subtree of `top` within its cluster, and the top node of each cluster that hangs from it.
    [[nodiscard]] std::span<const std::int32_t> listClusterSubtree(std::int32_t top);
    /// Moves the first of those two sets to `cluster`, and adds `shift` to the whole subtree's potentials.
    void moveToCluster(std::int32_t top, std::int32_t cluster, FixedCost shift);
    void shiftClusters(std::int32_t topCluster, FixedCost shift);
    [[nodiscard]] std::int32_t addCluster();
    void rebuildClusters();

    std::int32_t m_root;
    Index m_clusterSize;
    Forest m_nodes;
    /// It may have leaves without nodes.
    Forest m_clusterTree;
    /// The cluster of each node.
    Indices m_clusters;
    std::vector<FixedCost> m_relativePotentials;
    std::vector<FixedCost> m_clusterOffsets{0};
    /// The visits to clusters, and to nodes beyond `m_clusterSize` in a cluster, since the last rebuild.
    Index m_excessVisitCount = 0;
    std::array<Indices, 2> m_paths;
    /// A node's index in the path that last included it.
    Indices m_pathIndices;
};

} // namespace taskscape
