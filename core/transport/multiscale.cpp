#include "core/transport/multiscale.h"

#include "core/base/parallel.h"
#include "core/kernels/rows.h"
#include "core/numerics/quantile.h"
#include "core/transport/tree_search.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace taskscape {
namespace {

/// Up to this many features, the tree excludes most columns for any distribution.
constexpr Index maxLowFeatureCount = 4;

/// One side of one level, in the order of its tree.
struct SortedPoints {
    Points points;
    Masses masses;
    PointTree tree;
    /// For a coarse level, the points of the next finer one that each point stands for. Empty if they are the same.
    std::vector<PointTree::Node> cells = {};

    [[nodiscard]] const Matrix& getCoordinates() const { return std::get<Matrix>(points.features->stored); }
};

SortedPoints sortPoints(const Matrix& coordinates, const Indices& groups, const Masses& masses)
{
    PointTree tree = buildPointTree(coordinates, groups);
    return {Points::all(share({Matrix(coordinates(tree.order, Eigen::all))}), pick(groups, tree.order)),
            pick(masses, tree.order), std::move(tree)};
}

/// In stored units.
Matrix gatherCoordinates(const Points& points)
{
    return Features{points.features->selectRows(points.rows).stored}.values();
}

/// Merges the closest points into their centroids. Since the cells have a common maximum diameter rather than size,
/// outliers stay exact, and the error of a level's prices has one scale, which one epsilon can match.
SortedPoints coarsenPoints(const SortedPoints& side)
{
    const std::vector<PointTree::Node> cells = side.tree.selectCells(2 * side.points.size() / 5);
    Matrix centroids(std::ssize(cells), side.getCoordinates().cols());
    Indices groups;
    Masses masses;
    for (const auto& [index, cell] : std::views::enumerate(cells)) {
        const auto cellMasses = Eigen::RowVectorX<std::int64_t>::Map(&side.masses[cell.first], cell.count);
        groups.push_back(side.points.groups[cell.first]);
        masses.push_back(cellMasses.sum());
        centroids.row(index) = (cellMasses.cast<double>() / static_cast<double>(masses.back()))
                                   .lazyProduct(side.getCoordinates().middleRows(cell.first, cell.count));
    }
    SortedPoints coarse = sortPoints(centroids, groups, masses);
    coarse.cells = pick(cells, coarse.tree.order);
    return coarse;
}

/// Distributes the flows, whose `end` indexes a point of `coarse`, over the points of its cell, which have `masses`.
std::vector<Flow> refineFlows(const std::vector<Flow>& flows, std::int32_t Flow::* end, const SortedPoints& coarse,
                              Masses masses)
{
    if (coarse.cells.empty())
        return flows;
    Indices nextPoints = coarse.cells | std::views::transform(&PointTree::Node::first) | std::ranges::to<Indices>();
    return splitFlows(flows, end, std::move(nextPoints), std::move(masses),
                      [](std::int32_t point) { return point + 1; });
}

/// The weight of a squared distance in stored units.
double getStoredWeight(const TransportProblem& problem)
{
    return problem.featureWeight * problem.source.features->scale * problem.source.features->scale;
}

/// An upper bound on every cost between points in the bounding box of both sides.
double computeCostBound(const TransportProblem& problem, const Matrix& sources, const Matrix& targets)
{
    const RowVector upper = sources.colwise().maxCoeff().cwiseMax(targets.colwise().maxCoeff());
    const RowVector lower = sources.colwise().minCoeff().cwiseMin(targets.colwise().minCoeff());
    return 2 * getStoredWeight(problem) * (upper - lower).squaredNorm() + problem.groupCosts.maxCoeff();
}

/// The squared distances in stored units from `origin`, which is a point of `origins`, to each of `points`.
Vector computeDistancesFrom(const Points& origins, Index origin, const Points& points)
{
    return Vector::NullaryExpr(points.size(), [&](Index point) {
        return computeStoredSquaredDistance(*origins.features, origins.rows[origin], *points.features,
                                            points.rows[point]);
    });
}

/// Half the largest squared distance from one point to any other. NaN if a coordinate is.
double computeSquaredRadius(const TransportProblem& problem)
{
    const Vector sourceDistances = computeDistancesFrom(problem.target, 0, problem.source);
    const Vector targetDistances = computeDistancesFrom(problem.target, 0, problem.target);
    if (sourceDistances.hasNaN() || targetDistances.hasNaN())
        return missing;
    return std::max(sourceDistances.maxCoeff(), targetDistances.maxCoeff()) / 2;
}

/// The squared distance from a typical point to its 16th nearest neighbour.
double estimateSquaredSpacing(const Points& points)
{
    const Indices sample = spreadIndices(points.size(), std::clamp<Index>(points.size() / 512, 3, 15));
    std::vector<double> spacings(sample.size());
    parallelFor(std::ssize(sample), [&](Index index) {
        std::array<double, 17> nearest{};
        std::ranges::partial_sort_copy(computeDistancesFrom(points, sample[index], points), nearest);
        spacings[index] = nearest.back();
    });
    return quantile(spacings, 0.4);
}

/// A row's `count` lowest values of cost + price in ascending order, for each row of `search`.
Matrix findLowestValues(const TreeSearch& search, std::span<const double> prices, Index count, const Progress& progress)
{
    BasicTopKTable<double> table{2 * count, {}, Indices(search.rowCount()), std::vector<double>(search.rowCount())};
    table.arcs.reserve(table.capacity * search.rowCount());
    search.selectTopK(firstIndices(search.rowCount()), prices, table, progress);
    Matrix lowest(search.rowCount(), count);
    parallelChunks(lowest.rows(), 1024, [&](Index first, Index rowCount) {
        for (Index row = first; row < first + rowCount; ++row) {
            const std::span arcs(table.arcs.data() + row * table.capacity, table.sizes[row]);
            std::ranges::partial_sort_copy(
                arcs | std::views::transform([&](const auto& arc) { return arc.cost + prices[arc.column]; }),
                std::span(lowest.row(row).data(), count));
        }
    });
    return lowest;
}

/// A fraction of the difference between a row's lowest value of cost + price and its eighth next, in the dense regions.
double estimateEpsilon(const CandidateLists<double>& lists, const std::vector<double>& prices)
{
    std::vector<double> gaps;
    for (const std::int32_t row : spreadIndices(lists.getCosts().rowCount(), 512)) {
        std::vector<double> values;
        for (const auto& arc : lists.getArcs(row))
            values.push_back(arc.cost + prices[arc.column]);
        std::ranges::sort(values);
        gaps.push_back(values[std::min<Index>(8, std::ssize(values) - 1)] - values.front());
    }
    return quantile(gaps, 0.3) / 4;
}

class MultiscaleSolver {
public:
    MultiscaleSolver(const TransportProblem& problem, double unit, const Marginals& marginals)
        : m_groupCosts(problem.groupCosts), m_weight(getStoredWeight(problem)), m_unit(unit),
          m_totalMass(marginals.total)
    {
    }

    [[nodiscard]] OptimalFlows solveLevel(const SortedPoints& rows, const SortedPoints& columns,
                                          const Progress& progress) const
    {
        auto [initialPrices, refinedFlows] = solveCoarserLevel(rows, columns, progress.part(0.35));
        Prices<double> prices{std::move(initialPrices)};
        const TreeSearch search({rows.points, columns.points, m_groupCosts, m_weight}, columns.tree, m_unit);
        CandidateLists<double> lists(search);
        lists.scanRows(firstIndices(rows.points.size()), prices.values, progress);
        prices.epsilon = estimateEpsilon(lists, prices.values);
        const Marginals marginals{rows.masses, columns.masses, m_totalMass};
        // A price war here means that a whole cluster is mispriced, which the later stages correct in one step.
        const AuctionLimits limits{.bidCount = 20,
                                   .maxScanCount = 1,
                                   .restartCount = 0,
                                   .extraPhaseCount = rows.points.size() >= 12'000 ? 1 : 0};
        prices = runAuction(lists, marginals, std::move(prices), progress.part(0.3), limits);
        OptimalFlows optimum =
            priceToOptimality(marginals, lists, prices, {.feasibleFlows = std::move(refinedFlows)}, progress);
        progress.finish();
        return optimum;
    }

private:
    /// Returns the prices and the feasible plan that its solution gives these points.
    [[nodiscard]] std::pair<std::vector<double>, std::vector<Flow>>
    solveCoarserLevel(const SortedPoints& rows, const SortedPoints& columns, const Progress& progress) const
    {
        constexpr Index maxUncoarsenedSize = 48;
        const Index maxSize = std::max(rows.points.size(), columns.points.size());
        std::vector<double> prices(columns.points.size());
        if (maxSize <= maxUncoarsenedSize)
            return {prices, {}};
        const auto coarsenIfLarge = [&](const SortedPoints& side) {
            return 4 * side.points.size() > maxSize ? coarsenPoints(side)
                                                    : SortedPoints{side.points, side.masses, side.tree};
        };
        const SortedPoints coarseRows = coarsenIfLarge(rows);
        const SortedPoints coarseColumns = coarsenIfLarge(columns);
        const OptimalFlows coarse = solveLevel(coarseRows, coarseColumns, progress);
        const Vector& duals = coarse.rowDuals;

        // Each price is a c-transform of the coarse duals. A single row's dual is noisy, so average over the few lowest
        // rows, with a limit that leaves an outlier its minimum.
        const Vector rowPrices = (quantile(duals, 0.5) - duals.array()) / m_unit;
        const TreeSearch search({columns.points, coarseRows.points, m_groupCosts.transpose(), m_weight},
                                coarseRows.tree, m_unit);
        const Index count =
            std::min(std::clamp<Index>(2 * rows.getCoordinates().cols(), 4, 8), coarseRows.points.size());
        const Matrix lowest = findLowestValues(search, std::span(rowPrices.data(), rowPrices.size()), count, progress);
        const double limit = quantile(Vector(lowest.col(count - 1) - lowest.col(0)), 0.2);
        for (Index column = 0; column < std::ssize(prices); ++column)
            prices[column] = -lowest.row(column).cwiseMin(lowest(column, 0) + limit).mean();
        return {std::move(prices), refineFlows(refineFlows(coarse.flows, &Flow::row, coarseRows, rows.masses),
                                               &Flow::column, coarseColumns, columns.masses)};
    }

    Matrix m_groupCosts;
    double m_weight;
    double m_unit;
    std::int64_t m_totalMass;
};

} // namespace

bool prefersMultiscale(const TransportProblem& problem)
{
    // Smaller problems take milliseconds whatever their geometry.
    constexpr Index minArcCount = 500'000;
    constexpr double maxMagnitude = 1e50;
    if (problem.costMatrix || problem.source.hasSlackPoint || problem.target.hasSlackPoint ||
        problem.source.features->width() > maxTreeFeatureCount || problem.target.size() < 256 ||
        problem.source.size() * problem.target.size() < minArcCount)
        return false;
    // The tree's bounds divide by these, and square the results.
    const double squaredRadius = computeSquaredRadius(problem);
    for (const double value : {squaredRadius, getStoredWeight(problem), 1 + problem.groupCosts.maxCoeff()}) {
        if (!(value > 1 / maxMagnitude && value < maxMagnitude))
            return false;
    }
    // The ratio is large if the prices span many times the differences between neighbours: in few dimensions, with
    // heavy tails and with distant clusters. With more features, the tree's scans are slower.
    const auto featureCount = static_cast<double>(problem.source.features->width());
    const double minRatio =
        featureCount <= maxLowFeatureCount ? 30 : std::max(80.0, 1.25 * featureCount * featureCount);
    return squaredRadius > minRatio * estimateSquaredSpacing(problem.target);
}

OptimalFlows solveMultiscale(const TransportProblem& problem, const Marginals& marginals, const Progress& progress)
{
    const SortedPoints rows = sortPoints(gatherCoordinates(problem.source), problem.source.groups, marginals.supply);
    const SortedPoints columns = sortPoints(gatherCoordinates(problem.target), problem.target.groups, marginals.demand);
    const MultiscaleSolver solver(problem, computeCostBound(problem, rows.getCoordinates(), columns.getCoordinates()),
                                  marginals);
    OptimalFlows optimum = solver.solveLevel(rows, columns, progress);
    for (Flow& flow : optimum.flows)
        flow = {rows.tree.order[flow.row], columns.tree.order[flow.column], flow.mass};
    optimum.rowDuals(rows.tree.order) = Vector(optimum.rowDuals);
    optimum.columnDuals(columns.tree.order) = Vector(optimum.columnDuals);
    return optimum;
}

} // namespace taskscape
