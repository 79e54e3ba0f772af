#include "core/backend/cpu/cpu_cost_matrix.h"

#include "core/backend/cpu/softmin.h"
#include "core/backend/cpu/sparse_cost_rows.h"
#include "core/backend/cpu/top_k.h"
#include "core/backend/product_costs.h"
#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/scan.h"

#include <algorithm>
#include <cmath>
#include <mutex>

namespace taskscape {

CpuCostMatrix::CpuCostMatrix(TransportProblem problem, const CostMatrixOptions& options, const Progress& progress)
    : m_problem(std::move(problem)), m_budgetBytes(options.budgetBytes)
{
    RowReuse reuse = options.reuse;
    if (m_problem.costMatrix || m_problem.knownDistances) {
        m_source = makeLookupSource(m_problem);
    } else if (m_problem.source.features->sparse()) {
        m_source = makeSparseSource(m_problem);
    } else if (m_problem.source.features->bytes()) {
        m_source = makeProductSource<std::uint8_t>(m_problem, progress);
    } else {
        m_source = makeProductSource<float>(m_problem, progress);
        if (needsDoubleProducts(progress)) {
            m_source.reset();
            m_source = makeProductSource<double>(m_problem, progress);
            // Such problems take many more scans.
            reuse = reuse == RowReuse::Low ? RowReuse::High : reuse;
        }
    }
    m_scale = m_source->getScale();
    if (!shouldStore(m_problem, {m_budgetBytes, reuse}))
        return;

    const View<float> stored = m_storage.matrix(rowCount(), getPaddedColumnCount());
    parallelChunks(rowCount(), getBatchSize(rowCount()), [&](Index first, Index count) {
        writeRows(indicesFrom(first, count), stored.block(first, 0, count, stored.columns), progress);
        progress.advance(static_cast<double>(count) / static_cast<double>(rowCount()));
    });
    m_stored = stored;
    m_source.reset();
}

CpuCostMatrix::CpuCostMatrix(const CpuCostMatrix& parent, const Indices& rows, const Indices& columns)
    : m_problem(parent.m_problem.subset(rows, columns)), m_budgetBytes(parent.m_budgetBytes),
      m_scale{parent.m_scale.unit, parent.m_scale.rowErrors(rows), parent.m_scale.columnErrors(columns)},
      m_stored(m_storage.matrix(std::ssize(rows), roundUp(std::ssize(columns), scanPadding)))
{
    parallelChunks(m_stored.rows, 128, [&](Index first, Index count) {
        for (Index row = first; row < first + count; ++row) {
            const float* costs = parent.m_stored.at(rows[row], 0);
            float* end = std::ranges::transform(columns, m_stored.at(row, 0), [&](auto j) { return costs[j]; }).out;
            std::fill(end, m_stored.at(row, m_stored.columns), 0.0F);
        }
    });
}

CpuCostMatrix::~CpuCostMatrix() = default;

/// Page faults are slow, so a large matrix is stored only if a row is expensive to recompute.
bool CpuCostMatrix::shouldStore(const TransportProblem& problem, const CostMatrixOptions& options)
{
    constexpr std::size_t maxSmallMatrixBytes = 48 << 20;
    constexpr Index minExpensiveProductSteps = 600;
    const Index longer = std::max(problem.source.size(), problem.target.size());
    const Index shorter = std::min(problem.source.size(), problem.target.size());
    const std::size_t bytes = sizeof(float) * longer * roundUp(shorter, scanPadding);
    if (options.reuse == RowReuse::None || bytes > options.budgetBytes)
        return false;
    if (options.reuse == RowReuse::High || bytes <= maxSmallMatrixBytes || problem.costMatrix)
        return true;
    const Features& features = *problem.source.features;
    return productSteps(features.width(), features.bytes() != nullptr) >= minExpensiveProductSteps;
}

/// Long lists make bids slower and scans rarer, which saves time if a scan has to recompute the row.
Index CpuCostMatrix::getTopKCapacity() const
{
    constexpr Index scanOverheadInFeatures = 100;
    const Index featureCount = m_problem.costMatrix ? 0 : m_problem.source.features->width();
    const Index scanWork = columnCount() * (featureCount + scanOverheadInFeatures);
    const Index preferred = isStored() ? scanPadding : static_cast<Index>(std::sqrt(scanWork) / 12);
    return limitTopKCapacity(preferred, m_problem, m_budgetBytes);
}

void CpuCostMatrix::selectTopK(RowSpan rows, std::span<const float> prices, TopKTable& table,
                               const Progress& progress) const
{
    const std::vector<float> padded = padPrices(prices);
    Indices tiedRows;
    if (canStream())
        rows = tiedRows = streamTopK(rows, padded.data(), table, progress);
    visitRows(
        rows,
        [&](Index index, const float* costs) {
            selectRowTopK(rows[index], costs, padded.data(), columnCount(), table);
        },
        progress);
}

std::vector<Indices> CpuCostMatrix::findViolations(RowSpan rows, std::span<const float> prices,
                                                   std::span<const float> thresholds, const Progress& progress) const
{
    const std::vector<float> padded = padPrices(prices);
    std::vector<Indices> violations(rows.size());
    visitRows(
        rows,
        [&](Index index, const float* costs) {
            thread_local Buffer<std::int32_t> buffer;
            std::int32_t* columns = buffer.reserve(std::ssize(padded) + 1);
            const Index count =
                collectBelow(costs, padded.data(), std::ssize(padded), thresholds[rows[index]], columns);
            violations[index].assign(columns, columns + count);
        },
        progress);
    return violations;
}

Softmin CpuCostMatrix::computeSoftmin(const Vector& columnPotentials, double epsilon, const Progress& progress)
{
    if (!m_softmin)
        m_softmin = std::make_unique<SoftminEvaluator>(*this);
    return m_softmin->evaluate(columnPotentials, epsilon, progress);
}

MatrixOf<float> CpuCostMatrix::computeColumnMinima(RowSpan rows, std::span<const float> potentials, Index groupCount,
                                                   const Progress& progress) const
{
    MatrixOf<float> minima =
        MatrixOf<float>::Constant(groupCount, getPaddedColumnCount(), std::numeric_limits<float>::max());
    std::vector<std::mutex> mutexes(groupCount);
    if (canStream()) {
        // A batch takes the rows of one group, so that it locks once.
        const Index groupSize = divideUp(std::ssize(rows), groupCount);
        parallelFor(groupCount, [&](Index group) {
            forEachStreamBatch(groupSize, [&](Index first, Index count) {
                Indices batch;
                for (Index k = first; k < first + count && group + k * groupCount < std::ssize(rows); ++k)
                    batch.push_back(rows[group + k * groupCount]);
                Eigen::RowVectorXf lowest = Eigen::RowVectorXf::Constant(minima.cols(), HUGE_VALF);
                const auto lowerStripe = [&](Index index, Index firstColumn, std::span<float> costs) {
                    lowerTo(&lowest[firstColumn], costs.data(), potentials[group + (first + index) * groupCount],
                            std::ssize(costs));
                };
                if (!batch.empty())
                    m_source->visitStripes(batch, lowerStripe, progress);
                const std::scoped_lock lock(mutexes[group]);
                minima.row(group) = minima.row(group).cwiseMin(lowest);
            });
        });
        return minima.leftCols(columnCount());
    }
    visitRows(
        rows,
        [&](Index index, const float* costs) {
            const std::scoped_lock lock(mutexes[index % groupCount]);
            lowerTo(minima.row(index % groupCount).data(), costs, potentials[index], minima.cols());
        },
        progress);
    return minima.leftCols(columnCount());
}

MatrixOf<float> CpuCostMatrix::computeRows(RowSpan rows, const Progress& progress) const
{
    MatrixOf<float> result(std::ssize(rows), columnCount());
    visitRows(
        rows, [&](Index index, const float* costs) { std::copy_n(costs, result.cols(), result.row(index).data()); },
        progress);
    return result;
}

std::unique_ptr<ApproximateCostMatrix> CpuCostMatrix::makeSubmatrix(const Indices& rows, const Indices& columns,
                                                                    const Progress& progress) const
{
    if (isStored())
        return std::make_unique<CpuCostMatrix>(*this, rows, columns);
    return std::make_unique<CpuCostMatrix>(m_problem.subset(rows, columns), CostMatrixOptions{m_budgetBytes}, progress);
}

Index CpuCostMatrix::getPaddedColumnCount() const
{
    return roundUp(columnCount(), scanPadding);
}

std::vector<float> CpuCostMatrix::padPrices(std::span<const float> prices) const
{
    std::vector<float> padded;
    padded.reserve(getPaddedColumnCount());
    padded.assign(prices.begin(), prices.end());
    padded.resize(getPaddedColumnCount(), std::numeric_limits<float>::infinity());
    return padded;
}

void CpuCostMatrix::visitRows(RowSpan rows, const RowVisitor& visit, const Progress& progress) const
{
    parallelChunks(std::ssize(rows), getBatchSize(std::ssize(rows)), [&](Index first, Index count) {
        visitRowsSerially(
            rows.subspan(first, count), [&](Index index, const float* costs) { visit(first + index, costs); },
            progress);
    });
}

void CpuCostMatrix::visitRowsSerially(RowSpan rows, const RowVisitor& visit, const Progress& progress) const
{
    if (isStored()) {
        for (Index index = 0; index < std::ssize(rows); ++index) {
            progress.throwIfCancelled();
            visit(index, m_stored.at(rows[index], 0));
        }
        return;
    }
    thread_local Buffer<float> buffer;
    const Index batchSize = getBatchSize(threadCount() * std::ssize(rows));
    for (Index first = 0; first < std::ssize(rows); first += batchSize) {
        const RowSpan batch = rows.subspan(first, std::min(batchSize, std::ssize(rows) - first));
        const View<float> costs = buffer.matrix(std::ssize(batch), getPaddedColumnCount());
        writeRows(batch, costs, progress);
        for (Index row = 0; row < costs.rows; ++row) {
            progress.throwIfCancelled();
            visit(first + row, costs.at(row, 0));
        }
    }
}

bool CpuCostMatrix::canStream() const
{
    constexpr Index minColumnCount = 2048;
    return !isStored() && m_source->getStripeWidth() > 0 && columnCount() >= minColumnCount &&
           !m_problem.source.hasSlackPoint && !m_problem.target.hasSlackPoint;
}

void CpuCostMatrix::forEachStreamBatch(Index totalRowCount, const std::function<void(Index, Index)>& visit) const
{
    const Index maxBatchSize = m_problem.source.features->width() < 256 ? 96 : 192;
    const Index batchCount = roundUp(divideUp(totalRowCount, maxBatchSize), threadCount());
    if (batchCount > 0)
        parallelChunks(totalRowCount, roundUp(divideUp(totalRowCount, batchCount), productTileRows), visit);
}

Indices CpuCostMatrix::streamTopK(RowSpan rows, const float* prices, TopKTable& table, const Progress& progress) const
{
    Indices tiedRows(rows.begin(), rows.end());
    forEachStreamBatch(std::ssize(rows), [&](Index first, Index count) {
        thread_local std::vector<StreamingTopK> selectorStorage;
        selectorStorage.resize(std::max(std::ssize(selectorStorage), count));
        const auto selectors = std::span(selectorStorage).first(count);
        for (StreamingTopK& selector : selectors)
            selector.reset(table.capacity, columnCount(), m_source->getStripeWidth());
        m_source->visitStripes(
            rows.subspan(first, count),
            [&](Index index, Index firstColumn, std::span<float> costs) {
                selectors[index].addStripe(firstColumn, costs, prices);
            },
            progress);
        for (Index index = 0; index < count; ++index) {
            selectors[index].writeRow(rows[first + index], table);
            if (!selectors[index].hasManyTies())
                tiedRows[first + index] = -1;
        }
    });
    std::erase(tiedRows, -1);
    return tiedRows;
}

void CpuCostMatrix::writeRows(RowSpan rows, View<float> costs, const Progress& progress) const
{
    const bool hasSlackRow = m_problem.source.isSlackPoint(rows.back());
    const Index ordinaryCount = costs.rows - (hasSlackRow ? 1 : 0);
    if (ordinaryCount > 0)
        m_source->computeRows(rows.first(ordinaryCount), costs.block(0, 0, ordinaryCount, costs.columns), progress);
    if (hasSlackRow)
        std::fill_n(costs.at(ordinaryCount, 0), costs.columns, 0.0F);
    for (Index row = 0; m_problem.target.hasSlackPoint && row < costs.rows; ++row)
        *costs.at(row, columnCount() - 1) = row < ordinaryCount ? 0 : 1;
}

bool CpuCostMatrix::needsDoubleProducts(const Progress& progress) const
{
    const Indices rows = selectProbeRows(rowCount());
    Buffer<float> buffer;
    const View<float> probes = buffer.matrix(std::ssize(rows), getPaddedColumnCount());
    m_source->computeRows(rows, probes, progress);
    return isErrorAboveCostGaps(m_source->getScale(), rows, probes.block(0, 0, probes.rows, columnCount()));
}

/// Enough rows to amortise loading the packed columns, if that gives every thread a batch and fits the budget.
Index CpuCostMatrix::getBatchSize(Index totalRowCount) const
{
    const auto maxInBudget =
        static_cast<Index>(m_budgetBytes / 4 / threadCount() / sizeof(float) / getPaddedColumnCount());
    return std::clamp(std::min(maxInBudget, roundUp(divideUp(totalRowCount, threadCount()), productTileRows)),
                      productTileRows, 32 * productTileRows);
}

} // namespace taskscape
