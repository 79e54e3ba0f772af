#include "core/numerics/linkage.h"

#include "core/base/parallel.h"

namespace taskscape {
namespace {

/// The points are renumbered so that each cluster is a run of them.
class LeafOrderer {
public:
    LeafOrderer(const Matrix& distances, const std::vector<Merge>& merges)
        : m_merges(merges), m_size(distances.rows()), m_runs(2 * m_size - 1)
    {
        list(2 * m_size - 2);
        m_distances = distances(m_points, m_points).cast<float>();
        m_best.setZero(m_size, m_size);
    }

    Indices run(const Progress& progress)
    {
        for (const Merge& merge : m_merges) {
            const Run left = m_runs[merge.left];
            const Run right = m_runs[merge.right];
            parallelChunks(left.count, 64, [&](Index first, Index count) {
                progress.throwIfCancelled();
                for (Index start = left.first + first; start < left.first + first + count; ++start)
                    extend(merge, start, right);
            });
        }
        Index start = 0;
        Index end = 0;
        const Run left = m_runs[m_merges.back().left];
        m_best.block(0, left.count, left.count, m_size - left.count).minCoeff(&start, &end);
        trace(2 * m_size - 2, start, left.count + end);
        return m_order;
    }

private:
    struct Run {
        Index first = 0;
        Index count = 0;
        [[nodiscard]] bool has(Index point) const { return point >= first && point < first + count; }
    };

    void list(Index cluster)
    {
        const Index first = std::ssize(m_points);
        if (cluster < m_size) {
            m_points.push_back(static_cast<std::int32_t>(cluster));
        } else {
            list(m_merges[cluster - m_size].left);
            list(m_merges[cluster - m_size].right);
        }
        m_runs[cluster] = {first, std::ssize(m_points) - first};
    }

    /// Where an order of the cluster that starts at `point` can end.
    [[nodiscard]] Run farEnds(Index cluster, Index point) const
    {
        if (cluster < m_size)
            return m_runs[cluster];
        const Merge& merge = m_merges[cluster - m_size];
        return m_runs[m_runs[merge.left].has(point) ? merge.right : merge.left];
    }

    void extend(const Merge& merge, Index start, const Run& right)
    {
        Eigen::Array<float, 1, Eigen::Dynamic> entering =
            Eigen::Array<float, 1, Eigen::Dynamic>::Constant(right.count, HUGE_VALF);
        const Run exits = farEnds(merge.left, start);
        for (Index exit = exits.first; exit < exits.first + exits.count; ++exit)
            entering =
                entering.min(m_best(start, exit) + m_distances.row(exit).segment(right.first, right.count).array());
        for (Index end = right.first; end < right.first + right.count; ++end) {
            const Run entries = farEnds(merge.right, end);
            m_best(start, end) = m_best(end, start) = (entering.segment(entries.first - right.first, entries.count) +
                                                       m_best.row(end).segment(entries.first, entries.count).array())
                                                          .minCoeff();
        }
    }

    void trace(Index cluster, Index start, Index end)
    {
        if (cluster < m_size)
            return m_order.push_back(m_points[start]);
        const Merge& merge = m_merges[cluster - m_size];
        const auto [first, second] =
            m_runs[merge.left].has(start) ? std::pair(merge.left, merge.right) : std::pair(merge.right, merge.left);
        const Run exits = farEnds(first, start);
        const Run entries = farEnds(second, end);
        Index exit = 0;
        Index entry = 0;
        ((m_distances.block(exits.first, entries.first, exits.count, entries.count).colwise() +
          m_best.row(start).segment(exits.first, exits.count).transpose())
             .rowwise() +
         m_best.row(end).segment(entries.first, entries.count))
            .minCoeff(&exit, &entry);
        trace(first, start, exits.first + exit);
        trace(second, entries.first + entry, end);
    }

    const std::vector<Merge>& m_merges;
    Index m_size;
    std::vector<Run> m_runs;
    Indices m_points;
    MatrixOf<float> m_distances;
    /// The cost of the best order, between two points, of the least cluster that holds both.
    MatrixOf<float> m_best;
    Indices m_order;
};

/// From merges that name a point of each cluster.
std::vector<Merge> numberedByHeight(std::vector<Merge> merges)
{
    std::ranges::stable_sort(merges, {}, &Merge::height);
    const Index size = std::ssize(merges) + 1;
    Indices clusters = firstIndices(size);
    for (Index k = 0; k < size - 1; ++k) {
        Merge& merge = merges[k];
        merge = {clusters[merge.left], clusters[merge.right], merge.height};
        std::ranges::replace_if(
            clusters, [&](auto cluster) { return cluster == merge.left || cluster == merge.right; },
            static_cast<std::int32_t>(size + k));
    }
    return merges;
}

} // namespace

// A chain of nearest neighbours ends in a pair that are each other's, and those can be merged at once.
std::vector<Merge> averageLinkage(Matrix distances)
{
    Vector sizes = Vector::Ones(distances.rows());
    distances.diagonal().setConstant(HUGE_VAL);
    std::vector<Merge> merges;
    std::vector<Index> chain;
    while (std::ssize(merges) + 1 < distances.rows()) {
        Index nearest = 0;
        if (chain.empty()) {
            sizes.maxCoeff(&nearest);
            chain.push_back(nearest);
        }
        const Index last = chain.back();
        const double least = distances.row(last).minCoeff(&nearest);
        if (chain.size() < 2 || least < distances(last, chain.end()[-2])) {
            chain.push_back(nearest);
            continue;
        }
        const Index kept = chain.end()[-2];
        chain.resize(chain.size() - 2);
        merges.push_back({kept, last, least});
        const RowVector joined =
            (sizes[kept] * distances.row(kept) + sizes[last] * distances.row(last)) / (sizes[kept] + sizes[last]);
        distances.row(kept) = joined;
        distances.col(kept) = joined.transpose();
        distances.col(last).setConstant(HUGE_VAL);
        sizes[kept] += std::exchange(sizes[last], 0);
    }
    return numberedByHeight(std::move(merges));
}

Indices optimalLeafOrder(const Matrix& distances, const std::vector<Merge>& merges, const Progress& progress)
{
    const double largest = distances.maxCoeff();
    return merges.empty() || largest == 0 ? firstIndices(distances.rows())
                                          : LeafOrderer(distances / largest, merges).run(progress);
}

Indices cutDendrogram(const std::vector<Merge>& merges, Index count)
{
    const Index size = std::ssize(merges) + 1;
    Indices groups = firstIndices(2 * size - 1);
    for (Index k = size - count - 1; k >= 0; --k)
        groups[merges[k].left] = groups[merges[k].right] = groups[size + k];
    groups.resize(size);
    return numberedByFirstAppearance(std::move(groups));
}

double computeSilhouette(const Matrix& distances, const Indices& groups)
{
    const Index count = std::ranges::max(groups) + 1;
    Matrix membership = Matrix::Zero(distances.rows(), count);
    for (Index point = 0; point < distances.rows(); ++point)
        membership(point, groups[point]) = 1;
    const RowVector sizes = membership.colwise().sum();
    double total = 0;
    for (Index point = 0; count > 1 && point < distances.rows(); ++point) {
        RowVector means = (distances.row(point) * membership).cwiseQuotient(sizes);
        const double size = sizes[groups[point]];
        const double own = std::exchange(means[groups[point]], HUGE_VAL) * size / (size - 1);
        total +=
            size > 1 && means.minCoeff() + own > 0 ? (means.minCoeff() - own) / std::max(means.minCoeff(), own) : 0;
    }
    return total / static_cast<double>(distances.rows());
}

} // namespace taskscape
