#include "core/backend/cuda/device_cost_matrix.h"

#include "core/backend/cuda/scan_checker.h"
#include "core/backend/product_costs.h"
#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"

#include <atomic>
#include <bit>

namespace taskscape {
namespace {

/// While the device runs one batch, the host prepares or checks the others.
constexpr Index maxConcurrentBatches = 4;

Index getPaddedFeatureCount(const TransportProblem& problem)
{
    return roundUp(problem.source.features->width(), deviceFeatureAlignment);
}

std::vector<DevicePoint> makeDevicePoints(const Points& points, const Vector& terms, Index groupStride)
{
    std::vector<DevicePoint> result(points.size());
    for (Index point = 0; point < points.size(); ++point)
        result[point] = {static_cast<float>(terms[point]),
                         points.isSlackPoint(point) ? -1
                                                    : static_cast<std::int32_t>(points.groups[point] * groupStride)};
    return result;
}

/// Converts the points' features from type T to that of the device's product, and uploads them.
template <typename T>
void uploadPoints(DeviceCosts& deviceCosts, DeviceSide side, const TransportProblem& problem, const ProductCosts& costs,
                  const Progress& progress)
{
    using Operand = std::conditional_t<std::is_same_v<T, std::uint8_t>, std::int8_t, float>;
    constexpr Index valuesPerUpload = 1 << 20;
    const Points& points = side == DeviceSide::Source ? problem.source : problem.target;
    const auto* stored = std::get_if<MatrixOf<T>>(&points.features->stored);
    if (!stored)
        return;
    const Index paddedCount = getPaddedFeatureCount(problem);
    parallelChunks(points.size(), divideUp(valuesPerUpload, paddedCount), [&](Index first, Index count) {
        progress.throwIfCancelled();
        thread_local std::vector<Operand> operands;
        operands.assign(count * paddedCount, 0);
        for (Index row = 0; row < count; ++row) {
            const T* values = stored->row(points.rows[first + row]).data();
            Operand* out = &operands[row * paddedCount];
            if constexpr (std::is_same_v<Operand, float>)
                centreRow(values, costs.centre.data(), costs.valueScale, out, stored->cols());
            else
                std::transform(values, values + stored->cols(), out, [](int value) { return value - byteBias; });
        }
        deviceCosts.uploadFeatures(side, first, count, operands.data());
    });
}

std::unique_ptr<DeviceCosts> uploadProblem(Device& device, const TransportProblem& problem, const ProductCosts& costs,
                                           const Progress& progress)
{
    const MatrixOf<float> groupCosts = (problem.groupCosts / costs.scale.unit).cast<float>();
    auto deviceCosts = device.makeCosts({.sources = makeDevicePoints(problem.source, costs.rowTerms, groupCosts.cols()),
                                         .targets = makeDevicePoints(problem.target, costs.columnTerms, 1),
                                         .groupCosts = std::span(groupCosts.data(), groupCosts.size()),
                                         .productFactor = static_cast<float>(costs.factor),
                                         .paddedFeatureCount = getPaddedFeatureCount(problem),
                                         .hasByteFeatures = problem.source.features->bytes() != nullptr});
    if (!deviceCosts)
        return nullptr;
    for (const DeviceSide side : {DeviceSide::Source, DeviceSide::Target}) {
        uploadPoints<std::uint8_t>(*deviceCosts, side, problem, costs, progress);
        uploadPoints<float>(*deviceCosts, side, problem, costs, progress);
        uploadPoints<double>(*deviceCosts, side, problem, costs, progress);
    }
    return deviceCosts;
}

class DeviceCostMatrix final : public ApproximateCostMatrix {
public:
    DeviceCostMatrix(const Backend& backend, TransportProblem problem, CostScale scale,
                     std::unique_ptr<DeviceCosts> deviceCosts, std::size_t budgetBytes)
        : m_backend(backend), m_problem(std::move(problem)), m_scale(std::move(scale)),
          m_deviceCosts(std::move(deviceCosts)), m_budgetBytes(budgetBytes)
    {
    }

    const TransportProblem& getProblem() const override { return m_problem; }
    const CostScale& getScale() const override { return m_scale; }

    Index getTopKCapacity() const override
    {
        const double rowWork = estimateScanWork(m_problem) / static_cast<double>(rowCount());
        return limitTopKCapacity(static_cast<Index>(std::sqrt(rowWork) / 32), m_problem, m_budgetBytes);
    }

    void selectTopK(RowSpan rows, std::span<const float> prices, TopKTable& table,
                    const Progress& progress) const override
    {
        const auto getArcs = [&](Index row) {
            return std::span(table.arcs.data() + row * table.capacity, table.sizes[row]);
        };
        forEachBatch(rows, progress, [&](Index, RowSpan batch) {
            Buffer<DeviceArc> arcs;
            Indices sizes(batch.size());
            std::vector<float> lowerBounds(batch.size());
            m_deviceCosts->selectTopK(
                batch, prices.data(),
                {table.capacity, arcs.reserve(std::ssize(batch) * table.capacity), sizes.data(), lowerBounds.data()});
            parallelChunks(std::ssize(batch), 256, [&](Index first, Index count) {
                for (Index index = first; index < first + count; ++index) {
                    const Index row = batch[index];
                    if (sizes[index] < 1 || sizes[index] > table.capacity)
                        throwDeviceFault(
                            fmt::format("row {} lists {} columns, outside [1, {}]", row, sizes[index], table.capacity));
                    table.sizes[row] = sizes[index];
                    table.lowerBounds[row] = lowerBounds[index];
                    std::ranges::transform(std::span(arcs.data() + index * table.capacity, sizes[index]),
                                           getArcs(row).begin(), std::bit_cast<CandidateArc, DeviceArc>);
                    m_checker.checkListedArcs(row, getArcs(row), lowerBounds[index], prices);
                }
            });
        });
        for (const Index index : selectCheckedIndices(std::ssize(rows)))
            m_checker.checkFullList(rows[index], getArcs(rows[index]), table.lowerBounds[rows[index]], prices);
    }

    std::vector<Indices> findViolations(RowSpan rows, std::span<const float> prices, std::span<const float> thresholds,
                                        const Progress& progress) const override
    {
        const Index masksPerRow = divideUp(columnCount(), DeviceCosts::columnsPerMask);
        std::vector<Indices> violations(rows.size());
        forEachBatch(rows, progress, [&](Index first, RowSpan batch) {
            std::vector<float> batchThresholds;
            for (const std::int32_t row : batch)
                batchThresholds.push_back(thresholds[row]);
            std::vector<std::uint32_t> masks(batch.size() * masksPerRow);
            m_deviceCosts->findViolations(batch, prices.data(), batchThresholds.data(), masks.data());
            parallelFor(std::ssize(batch), [&](Index index) {
                violations[first + index] = decodeMasks(std::span(masks).subspan(index * masksPerRow, masksPerRow));
            });
        });
        for (const Index index : selectCheckedIndices(std::ssize(rows)))
            m_checker.checkViolations(rows[index], violations[index], thresholds[rows[index]], prices);
        return violations;
    }

    /// On the CPU.
    Softmin computeSoftmin(const Vector& columnPotentials, double epsilon, const Progress& progress) override
    {
        if (!m_hostCosts)
            m_hostCosts = getCpuBackend().makeCostMatrix(m_problem, {m_budgetBytes, RowReuse::High}, progress.silent());
        const double unitRatio = m_scale.unit / m_hostCosts->getScale().unit;
        Softmin softmin = m_hostCosts->computeSoftmin(columnPotentials * unitRatio, epsilon * unitRatio, progress);
        softmin.rowPotentials /= unitRatio;
        return softmin;
    }

    MatrixOf<float> computeColumnMinima(RowSpan rows, std::span<const float> potentials, Index groupCount,
                                        const Progress& progress) const override
    {
        MatrixOf<float> minima =
            MatrixOf<float>::Constant(groupCount, columnCount(), std::numeric_limits<float>::max());
        const auto reduceGroup = [&](Index group) {
            Indices groupRows;
            std::vector<float> groupPotentials;
            for (Index k = group; k < std::ssize(rows); k += groupCount) {
                groupRows.push_back(rows[k]);
                groupPotentials.push_back(potentials[k]);
            }
            Eigen::RowVectorXf batchMinima(columnCount());
            const auto reduceBatch = [&](Index first, RowSpan batch) {
                const auto batchPotentials = std::span(groupPotentials).subspan(first, batch.size());
                m_deviceCosts->computeColumnMinima(batch, batchPotentials.data(), batchMinima.data());
                const Index column = drawIndex(columnCount());
                m_checker.checkColumnMinimum(column, batch, batchPotentials, batchMinima[column]);
                minima.row(group) = minima.row(group).cwiseMin(batchMinima);
            };
            forEachBatch(groupRows, progress, reduceBatch, 1);
        };
        parallelFor(groupCount, reduceGroup, maxConcurrentBatches);
        return minima;
    }

    MatrixOf<float> computeRows(RowSpan rows, const Progress& progress) const override
    {
        MatrixOf<float> costs(std::ssize(rows), columnCount());
        forEachBatch(rows, progress,
                     [&](Index first, RowSpan batch) { m_deviceCosts->computeRows(batch, costs.row(first).data()); });
        for (const Index index : selectCheckedIndices(std::ssize(rows)))
            m_checker.checkRow(rows[index], costs.row(index).data());
        return costs;
    }

    std::unique_ptr<ApproximateCostMatrix> makeSubmatrix(const Indices& rows, const Indices& columns,
                                                         const Progress& progress) const override
    {
        return m_backend.makeCostMatrix(m_problem.subset(rows, columns), {m_budgetBytes}, progress);
    }

private:
    /// Calls work(offset of the batch in `rows`, batch).
    void forEachBatch(RowSpan rows, const Progress& progress, const std::function<void(Index, RowSpan)>& work,
                      Index maxConcurrency = maxConcurrentBatches) const
    {
        const Index batchSize = m_deviceCosts->getMaxBatchSize();
        const auto runBatch = [&](Index batch) {
            progress.throwIfCancelled();
            const Index first = batch * batchSize;
            work(first, rows.subspan(first, std::min(batchSize, std::ssize(rows) - first)));
        };
        parallelFor(divideUp(std::ssize(rows), batchSize), runBatch, maxConcurrency);
    }

    /// A pseudorandom index below `count`. It chooses what is checked, and affects no result.
    [[nodiscard]] Index drawIndex(Index count) const
    {
        return static_cast<Index>(computeHash(m_drawCount++).low % count);
    }

    /// The indices of a scan's rows that the host recomputes in full: one, and one more for each 8,192.
    [[nodiscard]] std::vector<Index> selectCheckedIndices(Index scanRowCount) const
    {
        std::vector<Index> indices(divideUp(scanRowCount, 8192));
        std::ranges::generate(indices, [&] { return drawIndex(scanRowCount); });
        return indices;
    }

    [[nodiscard]] Indices decodeMasks(std::span<const std::uint32_t> masks) const
    {
        Indices columns;
        for (Index word = 0; word < std::ssize(masks); ++word) {
            for (std::uint32_t mask = masks[word]; mask != 0; mask &= mask - 1)
                columns.push_back(
                    static_cast<std::int32_t>(word * DeviceCosts::columnsPerMask + std::countr_zero(mask)));
        }
        if (!columns.empty() && columns.back() >= columnCount())
            throwDeviceFault(fmt::format("a row lists column {} of {}", columns.back(), columnCount()));
        return columns;
    }

    const Backend& m_backend;
    TransportProblem m_problem;
    CostScale m_scale;
    ScanChecker m_checker{m_problem, m_scale};
    std::unique_ptr<DeviceCosts> m_deviceCosts;
    std::size_t m_budgetBytes;
    mutable std::atomic<Index> m_drawCount = 0;
    std::unique_ptr<ApproximateCostMatrix> m_hostCosts;
};

} // namespace

bool hasDenseStorage(const Features& features)
{
    return features.bytes() || std::holds_alternative<MatrixOf<float>>(features.stored) ||
           std::holds_alternative<Matrix>(features.stored);
}

bool hasDeviceProducts(const TransportProblem& problem)
{
    constexpr Index maxInt32 = std::numeric_limits<std::int32_t>::max();
    if (problem.costMatrix || problem.groupCosts.size() > maxInt32)
        return false;
    const Features& features = *problem.source.features;
    return hasDenseStorage(features) && features.width() > 0 &&
           (!features.bytes() || features.width() * byteBias * byteBias <= maxInt32);
}

double estimateScanWork(const TransportProblem& problem)
{
    constexpr double selectionWork = 100;
    const Features& features = *problem.source.features;
    const double productWork = static_cast<double>(features.width()) * (features.bytes() ? 0.25 : 1);
    return static_cast<double>(problem.source.size() * problem.target.size()) * (productWork + selectionWork);
}

std::unique_ptr<ApproximateCostMatrix> makeDeviceCostMatrix(Device& device, const Backend& backend,
                                                            const TransportProblem& problem, std::size_t budgetBytes,
                                                            const Progress& progress)
{
    const bool isBytes = problem.source.features->bytes() != nullptr;
    ProductCosts costs = computeProductCosts(problem, {.isBytes = isBytes,
                                                       .isSourceBiased = isBytes,
                                                       .blockDepth = problem.source.features->width(),
                                                       .epsilon = std::numeric_limits<float>::epsilon()});
    auto deviceCosts = uploadProblem(device, problem, costs, progress);
    if (!deviceCosts)
        return nullptr;
    auto matrix = std::make_unique<DeviceCostMatrix>(backend, problem, std::move(costs.scale), std::move(deviceCosts),
                                                     budgetBytes);
    const Indices rows = selectProbeRows(matrix->rowCount());
    if (!isBytes && isErrorAboveCostGaps(matrix->getScale(), rows, makeView(matrix->computeRows(rows, progress))))
        return nullptr;
    return matrix;
}

} // namespace taskscape
