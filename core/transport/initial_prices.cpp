#include "core/transport/initial_prices.h"

#include "core/numerics/quantile.h"

namespace taskscape {
namespace {

using FloatRow = Eigen::RowVectorXf;

float computeInterdecileRange(const FloatRow& values)
{
    return quantile(values, 0.9) - quantile(values, 0.1);
}

/// Centred on 0, where float has the highest resolution.
Prices<float> makeCentredPrices(const FloatRow& values, float epsilon)
{
    Prices<float> prices{std::vector<float>(values.size()), epsilon};
    FloatRow::Map(prices.values.data(), values.size()) = values.array() - quantile(values, 0.5);
    return prices;
}

/// Subtracts each column's mean cost, and takes epsilon from the range of the remainder.
Prices<float> computeMeanCostPrices(const ApproximateCostMatrix& costs, const Progress& progress)
{
    const MatrixOf<float> sample = costs.computeRows(spreadIndices(costs.rowCount(), 32), progress);
    // An outlier row would dominate the column means.
    const Eigen::ArrayXf rowMeans = sample.rowwise().mean().cwiseAbs();
    const FloatRow isInlier = (rowMeans <= 100 * quantile(rowMeans, 0.5)).cast<float>().transpose();
    const FloatRow means = isInlier * sample / isInlier.sum();
    std::vector<float> ranges;
    for (const auto& row : sample.rowwise())
        ranges.push_back(computeInterdecileRange(row - means));
    return makeCentredPrices(-means, quantile(ranges, 0.5) / 8);
}

/// Evenly spaced points, and the slack point if there is one.
Indices selectCoarsePoints(const Points& points)
{
    constexpr Index coarseningFactor = 5;
    const Index count = points.size() - (points.hasSlackPoint ? 1 : 0);
    Indices selected = spreadIndices(count, count / coarseningFactor);
    if (points.hasSlackPoint)
        selected.push_back(static_cast<std::int32_t>(count));
    return selected;
}

Prices<float> computeCoarseAuctionPrices(const ApproximateCostMatrix& costs, const Marginals& marginals,
                                         const Progress& progress)
{
    const Indices rows = selectCoarsePoints(costs.getProblem().source);
    const Indices columns = selectCoarsePoints(costs.getProblem().target);
    const auto coarse = costs.makeSubmatrix(rows, columns, progress.silent());
    const Marginals coarseMarginals = subsampleMarginals(costs.getProblem(), marginals, rows, columns);
    const Prices<float> start = computeInitialPrices(*coarse, coarseMarginals, progress.silent());
    CandidateLists lists(*coarse);
    // A class whose small excess stays unplaced here is mispriced, and a large problem takes many scans to correct
    // that.
    const AuctionLimits limits =
        costs.rowCount() >= 25'000 ? AuctionLimits{.maxUnplacedFraction = 0.0003} : AuctionLimits();
    const Prices<float> end = runAuction(lists, coarseMarginals, start, progress.part(0.4), limits);

    const auto unitRatio = static_cast<float>(coarse->getScale().unit / costs.getScale().unit);
    std::vector<float> potentials = lists.computeRowMinima(end.values, progress);
    for (float& potential : potentials)
        potential *= unitRatio;
    // Each column's price is the c-transform of the coarse potentials. A single row's dual is noisy, so average over
    // groups of rows.
    const Index groupCount = std::clamp<Index>(std::ssize(rows) / 64, 1, 16);
    const FloatRow values = -costs.computeColumnMinima(rows, potentials, groupCount, progress).colwise().mean();
    // The change of the coarse prices predicts the error of these.
    const float priceChange = computeInterdecileRange(FloatRow::Map(end.values.data(), coarse->columnCount()) -
                                                      FloatRow::Map(start.values.data(), coarse->columnCount()));
    return makeCentredPrices(values, std::max(priceChange / 14, end.epsilon) * unitRatio);
}

/// Adjusts `prices` so that each slack point attracts about its mass. The auction only raises prices, and would
/// correct an error in their level by one epsilon for each column at a time.
void calibrateSlackPrices(const ApproximateCostMatrix& costs, const Marginals& marginals, std::vector<float>& prices,
                          const Progress& progress)
{
    const TransportProblem& problem = costs.getProblem();
    const std::int64_t slackSupply = problem.source.hasSlackPoint ? marginals.supply.back() : 0;
    const std::int64_t slackDemand = problem.target.hasSlackPoint ? marginals.demand.back() : 0;
    auto ordinaryPrices = FloatRow::Map(prices.data(), costs.columnCount() - (slackDemand > 0 ? 1 : 0));
    if (slackSupply > 0) {
        // The columns with unused capacity all have the minimum price.
        const double unused = static_cast<double>(slackSupply) / static_cast<double>(marginals.total - slackDemand);
        ordinaryPrices = ordinaryPrices.cwiseMax(quantile(ordinaryPrices, unused));
    }
    if (slackDemand > 0) {
        // The rows whose minimum exceeds the slack column's price keep their mass.
        const double unused = static_cast<double>(slackDemand) / static_cast<double>(marginals.total - slackSupply);
        const MatrixOf<float> sample =
            costs.computeRows(spreadIndices(costs.rowCount() - (slackSupply > 0 ? 1 : 0), 128), progress);
        std::vector<float> minima;
        for (const auto& row : sample.rowwise())
            minima.push_back((row.head(ordinaryPrices.size()) + ordinaryPrices).minCoeff());
        prices.back() = quantile(minima, 1 - unused);
    }
}

} // namespace

Prices<float> computeInitialPrices(const ApproximateCostMatrix& costs, const Marginals& marginals,
                                   const Progress& progress)
{
    constexpr Index minCoarsenedColumnCount = 256;
    Prices<float> prices = costs.columnCount() < minCoarsenedColumnCount
                               ? computeMeanCostPrices(costs, progress)
                               : computeCoarseAuctionPrices(costs, marginals, progress);
    calibrateSlackPrices(costs, marginals, prices.values, progress);
    progress.finish();
    return prices;
}

std::optional<Prices<float>> convertDualsToPrices(const Vector& columnDuals, CandidateLists<float>& lists,
                                                  const Progress& progress)
{
    const CostSearch<float>& costs = lists.getCosts();
    // Optimal prices differ by at most the largest cost, which is at most 1.
    const Eigen::ArrayXd scaled = (quantile(columnDuals, 0.5) - columnDuals.array()) / costs.getScale().unit;
    Prices<float> prices = makeCentredPrices(scaled.max(-1).min(1).cast<float>().transpose(), 0);
    const std::vector<float> rowMinima = lists.computeRowMinima(prices.values, progress);

    std::vector<float> columnMinima(costs.columnCount(), HUGE_VALF);
    for (Index row = 0; row < costs.rowCount(); ++row) {
        for (const CandidateArc& arc : lists.getArcs(row))
            columnMinima[arc.column] =
                std::min(columnMinima[arc.column], arc.cost + prices.values[arc.column] - rowMinima[row]);
    }
    // At optimal prices every column has an arc of zero reduced cost, so the columns' minima measure the error.
    const float priceError = quantile(columnMinima, 0.9);
    if (!std::isfinite(priceError)) {
        lists.clear();
        return std::nullopt;
    }

    // Even for optimal prices, epsilon must admit a few arcs for each column beyond each row's best.
    const Indices sample = spreadIndices(costs.rowCount(), 1024);
    std::vector<float> reducedCosts;
    for (const std::int32_t row : sample) {
        for (const CandidateArc& arc : lists.getArcs(row))
            reducedCosts.push_back(arc.cost + prices.values[arc.column] - rowMinima[row]);
    }
    const double arcsPerRow =
        1 + 1.5 * static_cast<double>(costs.columnCount()) / static_cast<double>(costs.rowCount());
    const double fraction = arcsPerRow * static_cast<double>(sample.size()) / static_cast<double>(reducedCosts.size());
    prices.epsilon = std::max(priceError, quantile(reducedCosts, fraction) / 2);
    progress.finish();
    return prices;
}

} // namespace taskscape
