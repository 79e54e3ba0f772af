#include "core/embedding/neighbour_graph.h"

#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"
#include "core/kernels/scan.h"
#include "core/numerics/pca.h"

#include <cmath>

namespace taskscape {
namespace {

constexpr Index reducedWidth = 64;
constexpr Index probedCellCount = 16;
constexpr Index queryBatchSize = 256;
/// Candidates per neighbour, which make up for the variance that the reduction discards.
constexpr Index candidateFactor = 3;

/// A squared distance less the query's own squared norm, and the index of the row at that distance.
using ScoredRow = std::pair<float, std::int32_t>;

/// Rows that are packed for products with batches of queries.
struct SearchCell {
    Indices rows;
    PackedRows<float> packed;
    /// Padded with infinity to a multiple of `scanPadding`.
    std::vector<float> squaredNorms;

    SearchCell() = default;
    SearchCell(const MatrixOf<float>& points, Indices members)
        : rows(std::move(members)), squaredNorms(roundUp(std::ssize(rows), scanPadding), HUGE_VALF)
    {
        const MatrixOf<float> selected = points(rows, Eigen::all);
        packed.assign(makeView(selected));
        for (Index row = 0; row < selected.rows(); ++row) {
            const float* values = selected.row(row).data();
            squaredNorms[row] = std::inner_product(values, values + selected.cols(), values, 0.0F);
        }
    }
};

/// Keeps the `capacity` lowest scores of each query of a batch.
class CandidateSearch {
public:
    CandidateSearch(const MatrixOf<float>& queries, Index capacity)
        : m_queries(-2 * queries), m_capacity(capacity), m_lists(queries.rows()),
          m_thresholds(queries.rows(), HUGE_VALF)
    {
    }

    void scanCell(const SearchCell& cell, const Indices& queries)
    {
        const Index width = std::ssize(cell.squaredNorms);
        const MatrixOf<float> selected = m_queries(queries, Eigen::all);
        m_products.setZero(selected.rows(), width);
        m_hits.resize(width + 1);
        multiply(makeView(selected), cell.packed, makeView(m_products.leftCols(std::ssize(cell.rows))));
        for (Index index = 0; index < selected.rows(); ++index) {
            const Index query = queries[index];
            const float* products = m_products.row(index).data();
            const Index hitCount =
                collectBelow(products, cell.squaredNorms.data(), width, m_thresholds[query], m_hits.data());
            for (const auto hit : std::span(m_hits).first(hitCount)) {
                if (const float score = products[hit] + cell.squaredNorms[hit]; score < m_thresholds[query])
                    m_lists[query].emplace_back(score, cell.rows[hit]);
                if (std::ssize(m_lists[query]) >= 2 * m_capacity)
                    truncateList(query);
            }
        }
    }

    /// By ascending score.
    [[nodiscard]] const std::vector<ScoredRow>& finishQuery(Index query)
    {
        truncateList(query);
        std::ranges::sort(m_lists[query]);
        return m_lists[query];
    }

private:
    void truncateList(Index query)
    {
        std::vector<ScoredRow>& list = m_lists[query];
        if (std::ssize(list) <= m_capacity)
            return;
        std::ranges::nth_element(list, list.begin() + m_capacity - 1);
        list.resize(m_capacity);
        m_thresholds[query] = list.back().first;
    }

    MatrixOf<float> m_queries;
    Index m_capacity;
    std::vector<std::vector<ScoredRow>> m_lists;
    std::vector<float> m_thresholds;
    MatrixOf<float> m_products;
    Indices m_hits;
};

/// For each of the `rows` of `points`, the indices of its `count` nearest centres.
MatrixOf<std::int32_t> findNearestCentres(const MatrixOf<float>& points, const Indices& rows,
                                          const MatrixOf<float>& centres, Index count, const Progress& progress)
{
    const SearchCell cell(centres, firstIndices(centres.rows()));
    MatrixOf<std::int32_t> nearest(rows.size(), count);
    parallelChunks(std::ssize(rows), queryBatchSize, [&](Index first, Index size) {
        progress.throwIfCancelled();
        CandidateSearch search(points(pick(rows, indicesFrom(first, size)), Eigen::all), count);
        search.scanCell(cell, firstIndices(size));
        for (Index query = 0; query < size; ++query)
            std::ranges::transform(search.finishQuery(query), &nearest(first + query, 0), &ScoredRow::second);
    });
    return nearest;
}

/// A few Lloyd steps on a sample. The cells need only be compact, which costs far less than `kMeans`' convergence.
MatrixOf<float> fitCellCentres(const MatrixOf<float>& points, const Indices& rows, Index cellCount,
                               const Progress& progress)
{
    constexpr int stepCount = 5;
    constexpr Index rowsPerCell = 48;
    const MatrixOf<float> sample =
        points(pick(rows, spreadIndices(std::ssize(rows), rowsPerCell * cellCount)), Eigen::all);
    MatrixOf<float> centres = sample(spreadIndices(sample.rows(), cellCount), Eigen::all);
    for (int step = 0; step < stepCount; ++step) {
        const MatrixOf<std::int32_t> nearest =
            findNearestCentres(sample, firstIndices(sample.rows()), centres, 1, progress);
        std::vector<float> counts(cellCount);
        for (Index row = 0; row < sample.rows(); ++row) {
            const auto cell = nearest(row, 0);
            centres.row(cell) += (sample.row(row) - centres.row(cell)) / ++counts[cell];
        }
    }
    return centres;
}

/// Writes the nearest of the `candidates` of `row`, by exact distance, to the row `query` of `lists`.
void rankCandidates(const RowDistance& distance, std::int32_t row, const std::vector<ScoredRow>& candidates,
                    Index query, NeighbourLists& lists)
{
    std::vector<std::pair<double, std::int32_t>> ranked;
    for (const auto& [score, other] : candidates) {
        if (other != row)
            ranked.emplace_back(distance(row, other), other);
    }
    std::ranges::sort(ranked);
    for (Index rank = 0; rank < lists.indices.cols(); ++rank)
        std::tie(lists.distances(query, rank), lists.indices(query, rank)) = ranked[rank];
}

} // namespace

MatrixOf<float> reduceRows(const Features& features, const Progress& progress)
{
    constexpr Index fittedRowCount = 3000;
    constexpr Index maxFullWidth = 1024;
    constexpr Index blockRowCount = 2048;
    const Index rowCount = features.rows();
    Matrix reduced;
    if (features.width() <= (rowCount <= maxExhaustiveRowCount ? maxFullWidth : reducedWidth)) {
        reduced = features.values();
        reduced.rowwise() -= RowVector(reduced.colwise().mean());
    } else {
        const Features sample = features.selectRows(spreadIndices(rowCount, fittedRowCount));
        const PrincipalComponents axes = principalComponents({&sample}, reducedWidth, progress, PcaAccuracy::Fast);
        reduced.resize(rowCount, axes.components.rows());
        parallelChunks(rowCount, blockRowCount, [&](Index first, Index count) {
            progress.throwIfCancelled();
            reduced.middleRows(first, count) = projectRows(features.selectRows(indicesFrom(first, count)), axes);
        });
    }
    progress.finish();
    return (reduced / std::max(reduced.cwiseAbs().maxCoeff(), 1e-300)).cast<float>();
}

NeighbourLists findNeighbours(const MatrixOf<float>& reduced, const RowDistance& distance, const Indices& queries,
                              const Indices& candidates, Index neighbourCount, const Progress& progress)
{
    const Index queryCount = std::ssize(queries);
    const Index candidateCount = std::ssize(candidates);
    const Index cellCount = candidateCount <= maxExhaustiveRowCount ? 1 : std::lround(std::sqrt(candidateCount));
    const MatrixOf<float> centres = fitCellCentres(reduced, candidates, cellCount, progress);
    const MatrixOf<std::int32_t> probes =
        findNearestCentres(reduced, queries, centres, std::min(cellCount, probedCellCount), progress);
    const MatrixOf<std::int32_t> homeCells = queries == candidates
                                                 ? MatrixOf<std::int32_t>(probes.col(0))
                                                 : findNearestCentres(reduced, candidates, centres, 1, progress);
    std::vector<Indices> members(cellCount);
    for (Index index = 0; index < candidateCount; ++index)
        members[homeCells(index, 0)].push_back(candidates[index]);
    std::vector<SearchCell> cells(cellCount);
    parallelFor(cellCount, [&](Index cell) {
        if (!members[cell].empty())
            cells[cell] = SearchCell(reduced, std::move(members[cell]));
    });
    // Queries of one cell probe nearly the same cells, so they are searched together.
    Indices order = firstIndices(queryCount);
    std::ranges::stable_sort(order, {}, [&](auto query) { return probes(query, 0); });

    NeighbourLists lists{MatrixOf<std::int32_t>(queryCount, neighbourCount), Matrix(queryCount, neighbourCount)};
    parallelChunks(queryCount, queryBatchSize, [&](Index first, Index count) {
        const Indices batch(order.begin() + first, order.begin() + first + count);
        std::vector<Indices> queriesByCell(cellCount);
        // A query's own cell comes first, so that its threshold is tight for the others.
        std::vector<Indices> queriesByOwnCell(cellCount);
        for (std::int32_t query = 0; query < count; ++query) {
            Index reachedRowCount = 0;
            for (const auto cell : probes.row(batch[query]))
                reachedRowCount += std::ssize(cells[cell].rows);
            const auto ownCell = probes(batch[query], 0);
            const bool probesAll = reachedRowCount <= neighbourCount;
            queriesByOwnCell[ownCell].push_back(query);
            for (Index index = 0; index < (probesAll ? cellCount : probes.cols()); ++index) {
                if (const Index cell = probesAll ? index : probes(batch[query], index); cell != ownCell)
                    queriesByCell[cell].push_back(query);
            }
        }
        const Indices rows = pick(queries, batch);
        CandidateSearch search(reduced(rows, Eigen::all), candidateFactor * neighbourCount + 1);
        for (const std::vector<Indices>* byCell : {&queriesByOwnCell, &queriesByCell}) {
            for (Index cell = 0; cell < cellCount; ++cell) {
                if (!(*byCell)[cell].empty() && !cells[cell].rows.empty())
                    search.scanCell(cells[cell], (*byCell)[cell]);
            }
        }
        for (Index query = 0; query < count; ++query)
            rankCandidates(distance, rows[query], search.finishQuery(query), batch[query], lists);
        progress.advance(static_cast<double>(count) / static_cast<double>(queryCount));
    });
    return lists;
}

NeighbourGraph findNeighbourGraph(const Features& features, const MatrixOf<float>& reduced, Index neighbourCount,
                                  const Progress& progress)
{
    const Indices rows = firstIndices(reduced.rows());
    const auto distance = [&](Index a, Index b) {
        return std::sqrt(computeStoredSquaredDistance(features, a, features, b));
    };
    auto [indices, distances] = findNeighbours(reduced, distance, rows, rows, neighbourCount, progress);
    return {std::move(indices), (distances / std::max(distances.maxCoeff(), 1e-300)).cast<float>()};
}

} // namespace taskscape
