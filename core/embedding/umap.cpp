#include "core/embedding/umap.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/embedding/neighbour_graph.h"
#include "core/kernels/layout_forces.h"
#include "core/numerics/pca.h"

namespace taskscape {
namespace {

/// The least-squares fit of the similarity curve for a minimum distance of 0.1 and a spread of 1.
constexpr float curveA = 1.577F;
constexpr float curveB = 0.895F;
constexpr int negativeSampleCount = 5;
constexpr Index vertexChunkSize = 1024;
constexpr Index maxSerialVertexCount = 4 * vertexChunkSize;

struct FuzzyEdge {
    std::int32_t tail = 0;
    float weight = 0;
};

/// A symmetric graph in compressed sparse rows.
struct FuzzyGraph {
    std::vector<Index> offsets;
    std::vector<FuzzyEdge> edges;

    [[nodiscard]] std::span<const FuzzyEdge> getEdges(Index vertex) const
    {
        return std::span(edges).subspan(offsets[vertex], offsets[vertex + 1] - offsets[vertex]);
    }
};

/// Replaces one row's ascending distances with exp(-(distance - nearest) / sigma), which sum to log2(count + 1).
void convertToMemberships(std::span<float> distances)
{
    constexpr int maxBisectionCount = 40;
    constexpr double sumTolerance = 1e-4;
    const auto positive = std::ranges::upper_bound(distances, 0.0F);
    const float nearest = positive == distances.end() ? 0 : *positive;
    const float span = std::max(distances.back() - nearest, std::numeric_limits<float>::min());
    for (float& distance : distances)
        distance = std::max(distance - nearest, 0.0F) / span;
    const double target = std::log2(static_cast<double>(distances.size()) + 1);
    float sigma = 0.5;
    float low = 0;
    float high = HUGE_VALF;
    for (int step = 0; step < maxBisectionCount; ++step) {
        double sum = 0;
        for (const float distance : distances)
            sum += std::exp(-distance / sigma);
        if (std::abs(sum - target) < sumTolerance)
            break;
        (sum > target ? high : low) = sigma;
        sigma = std::isinf(high) ? 2 * sigma : (low + high) / 2;
    }
    for (float& distance : distances)
        distance = std::exp(-distance / sigma);
}

/// The fuzzy union of the directed memberships: w = p + q - p q.
FuzzyGraph buildFuzzyGraph(NeighbourGraph neighbours, const Progress& progress)
{
    const Index rowCount = neighbours.indices.rows();
    const Index width = neighbours.indices.cols();
    MatrixOf<float>& memberships = neighbours.distances;
    parallelChunks(rowCount, vertexChunkSize, [&](Index first, Index count) {
        progress.throwIfCancelled();
        for (Index row = first; row < first + count; ++row)
            convertToMemberships(std::span(&memberships(row, 0), width));
    });
    std::vector<std::vector<FuzzyEdge>> lists(rowCount);
    for (std::int32_t row = 0; row < rowCount; ++row) {
        if (row % vertexChunkSize == 0)
            progress.throwIfCancelled();
        for (Index rank = 0; rank < width; ++rank) {
            const auto other = neighbours.indices(row, rank);
            const std::int32_t* reverse = &neighbours.indices(other, 0);
            const Index reverseRank = std::find(reverse, reverse + width, row) - reverse;
            const float forward = memberships(row, rank);
            const float backward = reverseRank < width ? memberships(other, reverseRank) : 0;
            lists[row].push_back({other, forward + backward - forward * backward});
            if (reverseRank == width)
                lists[other].push_back({row, forward});
        }
    }
    FuzzyGraph graph{{0}, {}};
    for (const std::vector<FuzzyEdge>& list : lists) {
        graph.edges.append_range(list);
        graph.offsets.push_back(std::ssize(graph.edges));
    }
    return graph;
}

/// Two principal components, diffused over the graph. Like a spectral layout it starts each cluster in one piece, and
/// it needs no special case for a disconnected graph.
MatrixOf<float> makeInitialLayout(const MatrixOf<float>& reduced, const FuzzyGraph& graph, Random& random,
                                  const Progress& progress)
{
    // A cluster's diameter in the graph grows with its size. Too few steps leave clusters split, and too many reduce
    // both axes to the slowest mode.
    const Index diffusionStepCount = std::lround(0.8 * std::sqrt(reduced.rows()));
    constexpr Index fittedRowCount = 2000;
    constexpr float extent = 10;
    constexpr double jitter = 1e-2;
    const Features rows{reduced};
    const Features sample = rows.selectRows(spreadIndices(rows.rows(), fittedRowCount));
    const Matrix projected = projectRows(rows, principalComponents({&sample}, 2, progress, PcaAccuracy::Fast));
    MatrixOf<float> points = MatrixOf<float>::Zero(rows.rows(), 2);
    points.leftCols(projected.cols()) = projected.cast<float>();
    MatrixOf<float> next = points;
    for (Index step = 0; step < diffusionStepCount; ++step) {
        progress.throwIfCancelled();
        for (Index vertex = 0; vertex < points.rows(); ++vertex) {
            Eigen::RowVector2f sum = points.block<1, 2>(vertex, 0);
            float totalWeight = 1;
            for (const FuzzyEdge& edge : graph.getEdges(vertex)) {
                sum += edge.weight * points.block<1, 2>(edge.tail, 0);
                totalWeight += edge.weight;
            }
            next.block<1, 2>(vertex, 0) = sum / totalWeight;
        }
        points.swap(next);
    }
    for (auto axis : points.colwise()) {
        const float minimum = axis.minCoeff();
        const float span = std::max(axis.maxCoeff() - minimum, 1e-20F);
        for (float& value : axis)
            value = (value - minimum) / span * extent + static_cast<float>(jitter * (random.uniform() - 0.5));
    }
    return points;
}

/// Coordinates as separate arrays, with the padding that the force kernels need.
struct PointArrays {
    explicit PointArrays(Index count) : x(count + forcePadding), y(count + forcePadding) {}

    void copyPoint(Index index, const MatrixOf<float>& points, Index row)
    {
        x[index] = points.data()[2 * row];
        y[index] = points.data()[2 * row + 1];
    }

    std::vector<float> x;
    std::vector<float> y;
};

/// Stochastic gradient descent in which a vertex sees its own steps at once, and those of the others in the next epoch.
/// So no two threads write one value, and the result is independent of their number.
class LayoutOptimiser {
public:
    LayoutOptimiser(const FuzzyGraph& graph, MatrixOf<float> points)
        : m_graph(graph), m_points(std::move(points)), m_next(m_points), m_negatives(m_points.rows() + vertexChunkSize)
    {
    }

    MatrixOf<float> optimise(int epochCount, Random& random, const Progress& progress) &&
    {
        const Index vertexCount = m_points.rows();
        // An epoch of a small graph takes less time than a barrier does on a busy machine.
        const ThreadBudget budget(vertexCount <= maxSerialVertexCount ? 1 : threadCount());
        const Indices shuffled = random.permutation(vertexCount);
        for (int epoch = 0; epoch < epochCount; ++epoch) {
            // Negative samples are windows of the shuffled points at random offsets, which need no gather.
            for (Index index = 0; index < vertexCount + vertexChunkSize; ++index)
                m_negatives.copyPoint(index, m_points, shuffled[index < vertexCount ? index : index % vertexCount]);
            const ForceParameters forces{curveA, curveB,
                                         1 - static_cast<float>(epoch) / static_cast<float>(epochCount)};
            const Index seed = random.below(Index{1} << 62);
            parallelChunks(vertexCount, vertexChunkSize, [&](Index first, Index count) {
                Random chunkRandom(seed + first);
                updateChunk(first, count, epoch, forces, chunkRandom);
            });
            m_points.swap(m_next);
            progress.advance(1.0 / epochCount);
        }
        return std::move(m_points);
    }

private:
    /// An edge of weight w is sampled in a fraction w of the epochs. Round r applies each vertex's r-th sampled edge.
    void updateChunk(Index first, Index count, int epoch, const ForceParameters& forces, Random& random)
    {
        Indices tails(m_graph.offsets[first + count] - m_graph.offsets[first] + 1);
        Indices starts(count + 1);
        const auto before = static_cast<float>(epoch);
        for (std::int32_t vertex = 0, end = 0; vertex < count; starts[++vertex] = end) {
            for (const FuzzyEdge& edge : m_graph.getEdges(first + vertex)) {
                tails[end] = edge.tail;
                end += static_cast<int>((before + 1) * edge.weight) > static_cast<int>(before * edge.weight) ? 1 : 0;
            }
        }
        // By descending number of sampled edges, so that the vertices of each round are a prefix.
        const auto getDegree = [&](Index vertex) { return starts[vertex + 1] - starts[vertex]; };
        Indices roundSizes(1);
        for (Index vertex = 0; vertex < count; ++vertex) {
            roundSizes.resize(std::max<Index>(std::ssize(roundSizes), getDegree(vertex) + 1));
            ++roundSizes[getDegree(vertex)];
        }
        std::exclusive_scan(roundSizes.rbegin(), roundSizes.rend(), roundSizes.rbegin(), 0);
        Indices order(count);
        Indices cursors = roundSizes;
        for (std::int32_t vertex = 0; vertex < count; ++vertex)
            order[cursors[getDegree(vertex)]++] = vertex;

        PointArrays own(count);
        PointArrays others(count);
        for (Index index = 0; index < count; ++index)
            own.copyPoint(index, m_points, first + order[index]);
        for (Index round = 0; round + 1 < std::ssize(roundSizes); ++round) {
            const Index size = roundSizes[round];
            // The kernels also move the padding, which here holds vertices that have finished.
            std::array<std::array<float, forcePadding>, 2> padding{};
            std::copy_n(&own.x[size], forcePadding, padding[0].begin());
            std::copy_n(&own.y[size], forcePadding, padding[1].begin());
            for (Index index = 0; index < size; ++index)
                others.copyPoint(index, m_points, tails[starts[order[index]] + round]);
            // Only the head moves. The tail moves by the reverse edge, which is sampled in the same epoch.
            attractPoints(own.x.data(), own.y.data(), others.x.data(), others.y.data(), size, forces);
            for (int sample = 0; sample < negativeSampleCount; ++sample) {
                const Index offset = random.below(m_points.rows());
                repelPoints(own.x.data(), own.y.data(), &m_negatives.x[offset], &m_negatives.y[offset], size, forces);
            }
            std::ranges::copy(padding[0], &own.x[size]);
            std::ranges::copy(padding[1], &own.y[size]);
        }
        for (Index index = 0; index < count; ++index)
            m_next.block<1, 2>(first + order[index], 0) << own.x[index], own.y[index];
    }

    const FuzzyGraph& m_graph;
    MatrixOf<float> m_points;
    MatrixOf<float> m_next;
    PointArrays m_negatives;
};

} // namespace

MatrixOf<float> computeUmap(const Features& features, const UmapOptions& options, const Progress& progress)
{
    const Index rowCount = features.rows();
    const int epochCount = rowCount <= 10'000 ? 500 : 350;
    if (rowCount < 2)
        return MatrixOf<float>::Zero(rowCount, 2);
    progress.setStage("Finding neighbours");
    const MatrixOf<float> reduced = reduceRows(features, progress.part(0.1));
    const Index neighbourCount = std::clamp<Index>(options.neighbourCount - 1, 1, rowCount - 1);
    const FuzzyGraph graph =
        buildFuzzyGraph(findNeighbourGraph(features, reduced, neighbourCount, progress.part(0.3)), progress);
    progress.setStage("Optimising the layout");
    Random random(options.seed);
    return LayoutOptimiser(graph, makeInitialLayout(reduced, graph, random, progress))
        .optimise(epochCount, random, progress.part(0.6));
}

} // namespace taskscape
