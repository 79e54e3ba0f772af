#include "core/transport/shortest_paths.h"

#include "core/backend/lowest_arcs.h"
#include "core/base/parallel.h"
#include "core/base/random.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace taskscape {
namespace {

constexpr std::int32_t none = -1;
constexpr Index maxArcCount = 9;

/// In index order, the unplaced rows and free columns would end up far apart. Short runs keep the searches in cache.
Indices makeSearchOrder(Index rowCount)
{
    constexpr Index runLength = 32;
    Indices order;
    for (const Index run : Random(0).permutation(divideUp(rowCount, runLength)))
        order.append_range(indicesFrom(run * runLength, std::min(runLength, rowCount - run * runLength)));
    return order;
}

class PathSearch {
public:
    PathSearch(CandidateLists<float>& lists, const Marginals& marginals, std::vector<float>& listPrices,
               const Progress& progress)
        : m_lists(lists), m_listPrices(listPrices), m_progress(progress), m_unplaced(marginals.supply),
          m_rowParents(m_unplaced.size(), none), m_isRowEnclosed(m_unplaced.size()), m_capacities(marginals.demand),
          m_firstPieces(listPrices.size(), none), m_columnParents(listPrices.size()),
          m_isColumnEnclosed(listPrices.size())
    {
        for (const float price : listPrices)
            m_labels.push_back({price});
        m_arcs.resize(m_unplaced.size());
        // This scans the rows whose lists no longer hold their lowest arcs.
        std::ignore = lists.computeRowMinima(listPrices, progress);
        m_potentials = selectArcs(firstIndices(std::ssize(m_unplaced)));
    }

    /// Places what it can of each row's mass. False if the total number of rows visited reaches `maxVisitCount`.
    /// A search that visits many rows stops at `maxFloodDistance`, since it probably lacks a shorter arc.
    bool placeRows(Index maxVisitCount, double maxFloodDistance)
    {
        m_maxFloodDistance = maxFloodDistance;
        m_hasReachedLimit = false;
        for (const std::int32_t row : makeSearchOrder(std::ssize(m_unplaced))) {
            for (bool hasPath = !m_isRowEnclosed[row]; hasPath && m_unplaced[row] > 0 && m_visitCount < maxVisitCount;)
                hasPath = augmentFrom(row);
        }
        return m_visitCount < maxVisitCount;
    }

    /// Whether the last `placeRows` stopped a search at its distance limit.
    [[nodiscard]] bool hasReachedLimit() const { return m_hasReachedLimit; }

    /// Raises the rows and columns from which no listed arc leads to any capacity, so that a scan finds arcs that do.
    /// Returns whether there were any.
    bool raiseEnclosed(double increase)
    {
        const bool hasEnclosed = std::ranges::contains(m_isRowEnclosed, 1);
        for (std::size_t row = 0; row < m_potentials.size(); ++row)
            m_potentials[row] += std::exchange(m_isRowEnclosed[row], 0) ? increase : 0;
        for (std::size_t column = 0; column < m_labels.size(); ++column)
            m_labels[column].price += std::exchange(m_isColumnEnclosed[column], 0) ? increase : 0;
        return hasEnclosed;
    }

    /// Renews the arcs of the rows whose potentials exceed their lower bounds. Those with a lower arc lose their flows.
    /// Returns their count.
    Index removeViolatingRows()
    {
        std::ranges::transform(m_labels, m_listPrices.begin(),
                               [](const Label& label) { return static_cast<float>(label.price); });
        Indices rows = firstIndices(std::ssize(m_unplaced));
        std::erase_if(rows, [&](std::int32_t row) { return m_potentials[row] <= m_arcs[row].lowerBound; });
        Indices exhaustedRows = rows;
        std::erase_if(exhaustedRows, [&](std::int32_t row) { return m_potentials[row] <= m_lists.getLowerBound(row); });
        m_lists.scanRows(exhaustedRows, m_listPrices, m_progress);
        std::vector<bool> isViolating(m_unplaced.size());
        Index violatingCount = 0;
        for (const auto [row, minimum] : std::views::zip(rows, selectArcs(rows))) {
            if (minimum < m_potentials[row] - 0x1p-48 * std::abs(minimum)) {
                m_potentials[row] = minimum;
                isViolating[row] = true;
                ++violatingCount;
            }
        }
        for (Piece& piece : m_pieces) {
            if (isViolating[piece.row]) {
                m_unplaced[piece.row] += piece.mass;
                m_capacities[piece.column] += std::exchange(piece.mass, 0);
            }
        }
        return violatingCount;
    }

    [[nodiscard]] TightPlan makePlan() const
    {
        TightPlan plan{{},
                       m_labels | std::views::transform(&Label::price) | std::ranges::to<std::vector>(),
                       m_potentials,
                       std::ranges::max(m_unplaced) == 0};
        for (const Piece& piece : m_pieces) {
            if (piece.mass > 0)
                plan.flows.push_back({piece.row, piece.column, piece.mass});
        }
        return plan;
    }

private:
    /// A flow in its column's linked list. One without mass can be reused.
    struct Piece : Flow {
        std::int32_t next;
    };
    /// A column's price, beside its distance in the current search.
    struct Label {
        double price;
        double distance = HUGE_VAL;
    };
    /// Two cache lines.
    struct alignas(64) RowArcs {
        std::array<double, maxArcCount> costs;
        std::array<std::int32_t, maxArcCount> columns;
        std::int32_t count;
        /// On cost + price of the row's other arcs, up to their approximation error.
        double lowerBound;
    };
    /// A row or column, with its distance from the source in reduced costs.
    struct Visit {
        double distance;
        std::int32_t index;
    };
    static constexpr auto isFarther = [](const Visit& left, const Visit& right) {
        return left.distance > right.distance;
    };

    /// Takes the lowest arcs of each row's candidate list, with their exact costs. Returns each row's minimum.
    std::vector<double> selectArcs(const Indices& rows)
    {
        std::vector<double> minima(rows.size(), HUGE_VAL);
        const CostSearch<float>& costs = m_lists.getCosts();
        parallelChunks(std::ssize(rows), 128, [&](Index first, Index count) {
            m_progress.throwIfCancelled();
            LowestArcs<float> lowest;
            for (Index index = first; index < first + count; ++index) {
                const std::int32_t row = rows[index];
                lowest.reset(std::numeric_limits<float>::infinity(), m_lists.getCapacity());
                for (const auto& arc : m_lists.getArcs(row))
                    lowest.add(arc, arc.cost + m_listPrices[arc.column]);
                if (lowest.size() > maxArcCount)
                    lowest.keepLowest(maxArcCount - 1, 1);
                RowArcs& arcs = m_arcs[row];
                arcs.count = 0;
                arcs.lowerBound = std::min(lowest.getThreshold(), m_lists.getLowerBound(row));
                for (const auto& arc : lowest.getArcs()) {
                    const double cost = costs.getProblem().cost(row, arc.column) / costs.getScale().unit;
                    arcs.columns[arcs.count] = arc.column;
                    arcs.costs[arcs.count++] = cost;
                    minima[index] = std::min(minima[index], cost + m_labels[arc.column].price);
                }
            }
        });
        return minima;
    }

    /// Dijkstra's algorithm to the nearest column with capacity. False if there is no path.
    bool augmentFrom(std::int32_t source)
    {
        m_sink = {HUGE_VAL, none};
        // Any value but `none` marks the source as visited.
        visitRow(source, 0, 0);
        while (!m_heap.empty() && m_heap.front().distance < m_sink.distance) {
            std::ranges::pop_heap(m_heap, isFarther);
            const Visit column = m_heap.back();
            m_heap.pop_back();
            if (m_labels[column.index].distance < column.distance)
                continue;
            if (column.distance > m_maxFloodDistance && 32 * m_visitedRows.size() > m_unplaced.size()) {
                m_heap.push_back(column);
                // Repeating the increase for each unplaced row would multiply it.
                finishSearch(std::exchange(m_hasReachedLimit, true) ? 0 : m_maxFloodDistance);
                return false;
            }
            m_labels[column.index].distance = -HUGE_VAL;
            m_visitedColumns.push_back(column);
            for (std::int32_t piece = m_firstPieces[column.index]; piece != none; piece = m_pieces[piece].next) {
                if (m_pieces[piece].mass > 0 && m_rowParents[m_pieces[piece].row] == none)
                    visitRow(m_pieces[piece].row, piece, column.distance);
            }
        }
        const bool hasPath = m_sink.index != none;
        if (hasPath)
            moveMass(source);
        else
            markEnclosed();
        finishSearch(hasPath ? m_sink.distance : 0);
        return hasPath;
    }

    void visitRow(std::int32_t row, std::int32_t parentPiece, double distance)
    {
        if (++m_visitCount % 1024 == 0)
            m_progress.throwIfCancelled();
        m_rowParents[row] = parentPiece;
        m_visitedRows.push_back({distance, row});
        const double offset = distance - m_potentials[row];
        const RowArcs& arcs = m_arcs[row];
        // The comparisons are unpredictable, so they select arcs without branches first.
        std::array<Visit, maxArcCount> improved;
        Index improvedCount = 0;
        for (Index arc = 0; arc < arcs.count; ++arc) {
            const Label& label = m_labels[arcs.columns[arc]];
            const double candidate = std::max(arcs.costs[arc] + label.price + offset, distance);
            improved[improvedCount] = {candidate, arcs.columns[arc]};
            improvedCount += candidate < std::min(label.distance, m_sink.distance);
        }
        for (const Visit& column : std::span(improved).first(improvedCount)) {
            if (column.distance >= m_sink.distance)
                continue;
            m_columnParents[column.index] = row;
            if (m_capacities[column.index] > 0) {
                m_sink = column;
                continue;
            }
            m_labels[column.index].distance = column.distance;
            __builtin_prefetch(&m_firstPieces[column.index]);
            m_heap.push_back(column);
            std::ranges::push_heap(m_heap, isFarther);
        }
    }

    void moveMass(std::int32_t source)
    {
        std::int64_t mass = std::min(m_unplaced[source], m_capacities[m_sink.index]);
        for (std::int32_t row = m_columnParents[m_sink.index]; row != source;) {
            const Piece& piece = m_pieces[m_rowParents[row]];
            mass = std::min(mass, piece.mass);
            row = m_columnParents[piece.column];
        }
        m_unplaced[source] -= mass;
        m_capacities[m_sink.index] -= mass;
        for (std::int32_t column = m_sink.index;;) {
            const std::int32_t row = m_columnParents[column];
            findPiece(row, column).mass += mass;
            if (row == source)
                return;
            Piece& previous = m_pieces[m_rowParents[row]];
            previous.mass -= mass;
            column = previous.column;
        }
    }

    Piece& findPiece(std::int32_t row, std::int32_t column)
    {
        std::int32_t unused = none;
        for (std::int32_t piece = m_firstPieces[column]; piece != none; piece = m_pieces[piece].next) {
            if (m_pieces[piece].row == row)
                return m_pieces[piece];
            unused = m_pieces[piece].mass == 0 ? piece : unused;
        }
        if (unused == none) {
            unused = static_cast<std::int32_t>(m_pieces.size());
            m_pieces.push_back({{row, column, 0}, std::exchange(m_firstPieces[column], unused)});
        }
        m_pieces[unused].row = row;
        return m_pieces[unused];
    }

    void markEnclosed()
    {
        for (const Visit& row : m_visitedRows)
            m_isRowEnclosed[row.index] = true;
        for (const Visit& column : m_visitedColumns)
            m_isColumnEnclosed[column.index] = true;
    }

    /// Makes the shortest paths tight up to the distance `radius`, and resets the labels.
    void finishSearch(double radius)
    {
        for (const auto& [distance, row] : m_visitedRows) {
            m_potentials[row] += std::max(radius - distance, 0.0);
            m_rowParents[row] = none;
        }
        for (const auto& [distance, column] : m_visitedColumns)
            m_labels[column] = {m_labels[column].price + std::max(radius - distance, 0.0)};
        for (const Visit& column : m_heap)
            m_labels[column.index].distance = HUGE_VAL;
        m_visitedRows.clear();
        m_visitedColumns.clear();
        m_heap.clear();
    }

    CandidateLists<float>& m_lists;
    /// The prices as of the last `removeViolatingRows`.
    std::vector<float>& m_listPrices;
    const Progress& m_progress;
    Masses m_unplaced;
    std::vector<double> m_potentials;
    /// For each visited row, the piece through which the search reached it.
    Indices m_rowParents;
    /// Whether a search without a path has visited the row, or below the column.
    std::vector<std::uint8_t> m_isRowEnclosed;
    Masses m_capacities;
    Indices m_firstPieces;
    std::vector<Label> m_labels;
    /// For each labelled column, the row that gave it its distance.
    Indices m_columnParents;
    std::vector<std::uint8_t> m_isColumnEnclosed;
    std::vector<RowArcs> m_arcs;
    std::vector<Piece> m_pieces;
    std::vector<Visit> m_heap;
    std::vector<Visit> m_visitedRows;
    std::vector<Visit> m_visitedColumns;
    Visit m_sink{};
    double m_maxFloodDistance = HUGE_VAL;
    bool m_hasReachedLimit = false;
    Index m_visitCount = 0;
};

} // namespace

bool hasSmallMasses(const Marginals& marginals)
{
    return marginals.total <= 2 * std::ssize(marginals.supply) && marginals.total <= 4 * std::ssize(marginals.demand);
}

TightPlan augmentShortestPaths(CandidateLists<float>& lists, const Marginals& marginals, Prices<float>& prices,
                               const Progress& progress)
{
    // A typical problem takes 20 visits a row, in two to ten rounds.
    constexpr Index maxVisitsPerRow = 100;
    constexpr int maxRoundCount = 30;
    const Index rowCount = std::ssize(marginals.supply);
    const std::vector<float> startPrices = prices.values;
    PathSearch search(lists, marginals, prices.values, progress);
    double increase = 256 * prices.epsilon;
    double maxFloodDistance = 32 * prices.epsilon;
    for (int round = 0; round < maxRoundCount; ++round) {
        const bool isWithinLimit = search.placeRows(maxVisitsPerRow * rowCount, maxFloodDistance);
        const bool hasEnclosed = search.raiseEnclosed(increase);
        const Index violatingCount = search.removeViolatingRows();
        if (violatingCount > rowCount / 2) {
            // The arcs lacked a link between two distant sets, and a detour has raised the prices far too high.
            prices.values = startPrices;
            lists.clear();
            return {};
        }
        if ((violatingCount == 0 && !hasEnclosed && !search.hasReachedLimit()) || !isWithinLimit)
            break;
        if (search.hasReachedLimit())
            maxFloodDistance *= 2;
        // No cost exceeds 1.
        if (violatingCount == 0)
            increase = std::min(8 * increase, 1.0);
    }
    return search.makePlan();
}

} // namespace taskscape
