#include "core/transport/basis_tree.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace taskscape {

BasisTree::BasisTree(std::vector<FixedCost> potentials)
    : m_root(static_cast<std::int32_t>(potentials.size())), m_clusterSize(std::lround(std::sqrt(m_root) / 4) + 8),
      m_nodes(m_root + 1), m_clusterTree(m_root + 1), m_clusters(m_root + 1),
      m_relativePotentials(std::move(potentials)), m_paths{Indices(m_root + 1), Indices(m_root + 1)},
      m_pathIndices(m_root + 1)
{
    m_relativePotentials.push_back(0);
    for (std::int32_t node = 0; node < m_root; ++node)
        m_nodes.setParent(node, m_root);
}

bool BasisTree::isInSubtree(std::int32_t node, std::int32_t top)
{
    return std::ranges::any_of(listClusterSubtree(top), [&](std::int32_t member) {
        return m_clusters[member] == m_clusters[top]
                   ? member == node
                   : std::ranges::contains(m_clusterTree.listSubtree(m_clusters[member]), m_clusters[node]);
    });
}

std::array<BasisTree::Path, 2> BasisTree::findPathsToAncestor(std::int32_t first, std::int32_t second)
{
    // The two paths grow in turn, until one reaches a node of the other.
    struct Walk {
        std::int32_t* path;
        std::int32_t next;
        std::int32_t length = 0;
    };
    const auto advance = [this](Walk& walk, Walk& other) {
        const std::int32_t node = walk.next;
        if (node == Forest::none)
            return true;
        const std::int32_t index = std::exchange(m_pathIndices[node], walk.length);
        if (static_cast<int>(index < other.length) & static_cast<int>(other.path[index] == node)) {
            other.length = index;
            return false;
        }
        walk.path[walk.length++] = node;
        walk.next = getParent(node);
        return true;
    };
    Walk firstWalk{m_paths[0].data(), first};
    Walk secondWalk{m_paths[1].data(), second};
    while (advance(firstWalk, secondWalk) && advance(secondWalk, firstWalk)) {
    }
    return {Path(firstWalk.path, firstWalk.length), Path(secondWalk.path, secondWalk.length)};
}

void BasisTree::moveSubtree(Path stem, std::int32_t parent, FixedCost shift)
{
    const std::int32_t top = stem.back();
    const bool isInOneCluster = m_clusters[stem.front()] == m_clusters[top];
    if (isInOneCluster)
        moveToCluster(top, m_clusters[parent], shift);
    else if (m_clusters[top] == m_clusters[getParent(top)])
        moveToCluster(top, addCluster(), 0);
    for (const std::int32_t node : stem) {
        m_nodes.setParent(node, parent);
        if (m_clusters[node] != m_clusters[parent])
            m_clusterTree.setParent(m_clusters[node], m_clusters[parent]);
        parent = node;
    }
    if (!isInOneCluster)
        shiftClusters(m_clusters[stem.front()], shift);

    constexpr Index maxExcessVisitsPerNode = 12;
    if (m_excessVisitCount > maxExcessVisitsPerNode * m_root || std::ssize(m_clusterOffsets) > m_root)
        rebuildClusters();
}

std::span<const std::int32_t> BasisTree::listClusterSubtree(std::int32_t top)
{
    return m_nodes.listSubtree(
        top, [this, cluster = m_clusters[top]](std::int32_t node) { return m_clusters[node] == cluster; });
}

void BasisTree::moveToCluster(std::int32_t top, std::int32_t cluster, FixedCost shift)
{
    const std::int32_t oldCluster = m_clusters[top];
    const FixedCost change = shift + m_clusterOffsets[oldCluster] - m_clusterOffsets[cluster];
    const auto nodes = listClusterSubtree(top);
    for (const std::int32_t node : nodes) {
        if (m_clusters[node] == oldCluster) {
            m_clusters[node] = cluster;
            m_relativePotentials[node] += change;
            continue;
        }
        m_clusterTree.setParent(m_clusters[node], cluster);
        if (shift != 0)
            shiftClusters(m_clusters[node], shift);
    }
    m_excessVisitCount += std::max<Index>(std::ssize(nodes) - m_clusterSize, 0);
}

void BasisTree::shiftClusters(std::int32_t topCluster, FixedCost shift)
{
    const auto clusters = m_clusterTree.listSubtree(topCluster);
    for (const std::int32_t cluster : clusters)
        m_clusterOffsets[cluster] += shift;
    m_excessVisitCount += std::ssize(clusters);
}

std::int32_t BasisTree::addCluster()
{
    const auto cluster = static_cast<std::int32_t>(m_clusterOffsets.size());
    m_clusterOffsets.push_back(0);
    m_clusterTree.resetNode(cluster);
    return cluster;
}

void BasisTree::rebuildClusters()
{
    for (std::int32_t node = 0; node <= m_root; ++node)
        m_relativePotentials[node] = getPotential(node);
    m_clusterOffsets.clear();
    m_clusters[m_root] = addCluster();
    m_excessVisitCount = 0;

    // A node starts a cluster if that many of its descendants are in none yet.
    const auto nodes = m_nodes.listSubtree(m_root).subspan(1);
    Indices sizes(m_root + 1, 1);
    for (const std::int32_t node : nodes | std::views::reverse)
        sizes[getParent(node)] += sizes[node] < m_clusterSize ? sizes[node] : 0;
    for (const std::int32_t node : nodes) {
        const std::int32_t parentCluster = m_clusters[getParent(node)];
        m_clusters[node] = sizes[node] < m_clusterSize ? parentCluster : addCluster();
        if (m_clusters[node] != parentCluster)
            m_clusterTree.setParent(m_clusters[node], parentCluster);
    }
}

} // namespace taskscape
