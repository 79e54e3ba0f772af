#include "core/transport/tree_search.h"

#include "core/backend/lowest_arcs.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <cmath>

namespace taskscape {
namespace {

constexpr Index maxTopKCapacity = 64;
constexpr Index rowsPerTask = 32;

using Arc = BasicCandidateArc<double>;

} // namespace

struct TreeSearch::Query {
    std::array<double, maxTreeFeatureCount> coordinates{};
    const double* groupCosts = nullptr;
    double minGroupCost = 0;
};

TreeSearch::TreeSearch(TransportProblem problem, const PointTree& targetTree, double unit)
    : m_problem(std::move(problem)), m_scale{unit, Vector::Constant(rowCount(), 0x1p-900), Vector::Zero(columnCount())},
      m_featureCount(m_problem.source.features->width()), m_weight(m_problem.featureWeight / unit),
      m_groupCosts(m_problem.groupCosts / unit), m_minGroupCosts(m_groupCosts.rowwise().minCoeff()),
      m_tree(targetTree, std::get<Matrix>(m_problem.target.features->stored), m_problem.target.groups),
      m_prices(columnCount(), HUGE_VAL)
{
}

Index TreeSearch::getTopKCapacity() const
{
    return std::min<Index>(std::clamp<Index>(8 * m_featureCount, 16, maxTopKCapacity), columnCount());
}

void TreeSearch::selectTopK(RowSpan rows, std::span<const double> prices, BasicTopKTable<double>& table,
                            const Progress& progress) const
{
    updatePrices(prices, std::ssize(rows));
    parallelChunks(std::ssize(rows), rowsPerTask, [&](Index first, Index count) {
        progress.throwIfCancelled();
        for (Index index = first; index < first + count; ++index)
            selectRowTopK(rows[index], rows[std::max(index - 1, first)], table);
    });
}

std::vector<Indices> TreeSearch::findViolations(RowSpan rows, std::span<const double> prices,
                                                std::span<const double> thresholds, const Progress& progress) const
{
    updatePrices(prices, std::ssize(rows));
    std::vector<Indices> violations(rows.size());
    parallelChunks(std::ssize(rows), rowsPerTask, [&](Index first, Index count) {
        progress.throwIfCancelled();
        for (Index index = first; index < first + count; ++index) {
            const Query query = makeQuery(rows[index]);
            const double threshold = thresholds[rows[index]];
            searchRow(
                query, threshold,
                [&](std::int32_t column, double cost) {
                    if (cost + prices[column] < threshold)
                        violations[index].push_back(column);
                },
                [] {});
            std::ranges::sort(violations[index]);
        }
    });
    return violations;
}

void TreeSearch::updatePrices(std::span<const double> prices, Index scanCount) const
{
    // Bounds for lower prices are valid but loose. A fit takes about as long as scanning a tenth of the rows.
    const auto previous = std::span(m_prices).first(prices.size());
    m_scansSinceFit += scanCount;
    if (std::ranges::equal(previous, prices))
        return;
    if (4 * m_scansSinceFit >= columnCount() || !std::ranges::equal(previous, prices, std::less_equal())) {
        m_tree.fitPrices(prices, m_weight);
        m_scansSinceFit = 0;
    } else {
        m_tree.raisePrices(prices, previous, m_weight);
    }
    std::ranges::copy(prices, m_prices.begin());
}

TreeSearch::Query TreeSearch::makeQuery(Index row) const
{
    const std::int32_t group = m_problem.source.groups[row];
    Query query{{}, m_groupCosts.row(group).data(), m_minGroupCosts[group]};
    std::ranges::copy(std::get<Matrix>(m_problem.source.features->stored).row(row), query.coordinates.begin());
    return query;
}

double TreeSearch::computeCost(const Query& query, Index column, double squaredDistance) const
{
    return m_weight * squaredDistance + query.groupCosts[m_problem.target.groups[column]];
}

template <typename Collect, typename EndLeaf>
void TreeSearch::searchRow(const Query& query, const double& threshold, const Collect& collect,
                           const EndLeaf& endLeaf) const
{
    struct Pending {
        double bound;
        const BoundTree::Child* child;
    };
    thread_local std::vector<Pending> stackStorage;
    std::vector<Pending>& stack = stackStorage;
    const auto getConstantTerm = [&](const BoundTree::Child& child) {
        const double groupCost = child.group == BoundTree::none ? query.minGroupCost : query.groupCosts[child.group];
        return child.priceOffset + (1 - treeBoundError) * groupCost;
    };

    Index stackSize = 0;
    const auto pushChildren = [&](Index nodeIndex) {
        std::array<double, treeFanOut> bounds;
        computeChildBounds(query.coordinates.data(), m_tree.getIntervals(nodeIndex), m_featureCount, bounds.data());
        if (stackSize + treeFanOut > std::ssize(stack))
            stack.resize(2 * (stackSize + treeFanOut));
        const BoundTree::Node& node = m_tree.getNode(nodeIndex);
        const Index first = stackSize;
        for (Index index = 0; index < node.childCount; ++index) {
            const BoundTree::Child& child = node.children[index];
            const double bound = m_weight * bounds[index] + getConstantTerm(child);
            stack[stackSize] = {bound, &child};
            stackSize += !(bound >= threshold);
        }
        // The child with the lowest bound is visited first, since it lowers the threshold most.
        Index lowest = first;
        for (Index index = first + 1; index < stackSize; ++index)
            lowest = stack[index].bound < stack[lowest].bound ? index : lowest;
        if (stackSize > first)
            std::swap(stack[lowest], stack[stackSize - 1]);
    };

    std::array<std::int32_t, BoundTree::maxLeafSize> indices;
    std::array<double, BoundTree::maxLeafSize> distances;
    const double inverseWeight = 1 / m_weight;
    pushChildren(0);
    while (stackSize > 0) {
        const auto [bound, child] = stack[--stackSize];
        if (bound >= threshold)
            continue;
        if (child->node != BoundTree::none) {
            pushChildren(child->node);
            continue;
        }
        const Index count =
            filterLeaf(query.coordinates.data(), m_featureCount, m_tree.getLeaf(*child),
                       (threshold - getConstantTerm(*child)) * inverseWeight, indices.data(), distances.data());
        for (Index index = 0; index < count; ++index) {
            const std::int32_t column = child->first + indices[index];
            collect(column, computeCost(query, column, distances[index]));
        }
        endLeaf();
    }
}

double TreeSearch::estimateThreshold(const Query& query, std::span<const Arc> arcs, bool usesMean) const
{
    std::array<std::int32_t, maxTopKCapacity> columns;
    std::array<double, maxTopKCapacity> distances;
    std::ranges::transform(arcs, columns.begin(), &Arc::column);
    computeSquaredDistances(query.coordinates.data(), m_featureCount, m_tree.getPoints(),
                            std::span(columns).first(arcs.size()), distances.data());
    auto values = Eigen::ArrayXd::Map(distances.data(), std::ssize(arcs));
    for (Index index = 0; index < values.size(); ++index)
        values[index] = computeCost(query, columns[index], values[index]) + m_prices[columns[index]];
    return std::nextafter(usesMean ? values.mean() : values.maxCoeff(), HUGE_VAL);
}

void TreeSearch::selectRowTopK(Index row, Index similarRow, BasicTopKTable<double>& table) const
{
    const Query query = makeQuery(row);
    const Index capacity = table.capacity;
    const Index seedRow = table.sizes[row] > 0 ? row : similarRow;
    const std::span seeds(table.arcs.data() + seedRow * capacity, table.sizes[seedRow]);
    thread_local LowestArcs<double> lowestStorage;
    LowestArcs<double>& lowest = lowestStorage;
    const auto limitSize = [&](Index maxSize) {
        if (lowest.size() > maxSize)
            lowest.keepLowest(capacity - capacity / 5, capacity / 5);
    };
    const auto search = [&](double threshold) {
        lowest.reset(threshold, 2 * capacity + BoundTree::maxLeafSize);
        searchRow(
            query, lowest.getThreshold(),
            [&](std::int32_t column, double cost) { lowest.add({column, cost}, cost + m_prices[column]); },
            [&] { limitSize(3 * capacity / 2); });
    };
    // With many features, adjacent rows share few columns, and the maximum would admit far too many.
    const bool usesMean = seedRow != row && m_featureCount > 4;
    const bool isSeeded = 2 * std::ssize(seeds) > capacity;
    if (isSeeded)
        search(estimateThreshold(query, seeds, usesMean));
    if (!isSeeded || 2 * lowest.size() <= capacity)
        search(HUGE_VAL);
    limitSize(capacity);
    lowest.writeRow(row, table);
    if (lowest.size() == columnCount())
        table.lowerBounds[row] = HUGE_VAL;
}

} // namespace taskscape
