// nvcc compiles this file for the GPU. The tests also compile it for Thrust's host back end.

#include "core/backend/cuda/module/kernels.h"
#include "core/backend/cuda/module/runtime.h"
#include "core/base/stopwatch.h"

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

namespace taskscape {
namespace {

using namespace kernels;

template <typename Kernel>
void launchKernel(Index count, const Kernel& kernel)
{
#ifdef __CUDACC__
    const auto policy = thrust::cuda::par_nosync;
#else
    const auto policy = thrust::device;
#endif
    thrust::for_each_n(policy, thrust::counting_iterator<Index>(0), count, kernel);
}

/// The state that all problems on a device share, so that concurrent solves need only one workspace.
struct DeviceContext {
    std::unique_ptr<DeviceRuntime> runtime;
    std::mutex mutex = {};
    std::atomic<double> busySeconds = 0;

    DeviceBuffer<std::int32_t> products{*runtime};
    DeviceBuffer<std::int32_t> rows{*runtime};
    DeviceBuffer<FeatureChunk> batchFeatures{*runtime};
    DeviceBuffer<DevicePoint> batchPoints{*runtime};
    DeviceBuffer<float> prices{*runtime};
    DeviceBuffer<float> rowValues{*runtime};
    DeviceBuffer<Bucket> buckets{*runtime};
    DeviceBuffer<BucketMinima> bucketMinima{*runtime};
    DeviceBuffer<DeviceArc> arcs{*runtime};
    DeviceBuffer<std::int32_t> listSizes{*runtime};
    DeviceBuffer<std::uint32_t> masks{*runtime};
    DeviceBuffer<float> outputCosts{*runtime};
};

/// Gives the calling thread exclusive use of the device.
class DeviceLock {
public:
    explicit DeviceLock(DeviceContext& context) : m_context(context), m_lock(context.mutex)
    {
        context.runtime->activate();
    }
    ~DeviceLock() { m_context.busySeconds += m_stopwatch.seconds(); }

private:
    DeviceContext& m_context;
    std::scoped_lock<std::mutex> m_lock;
    Stopwatch m_stopwatch;
};

class ThrustCosts final : public DeviceCosts {
public:
    ThrustCosts(DeviceContext& context, const DeviceCostDefinition& definition)
        : m_context(context), m_rowCount(std::ssize(definition.sources)), m_columnCount(std::ssize(definition.targets)),
          m_paddedColumnCount(roundUp(m_columnCount, columnAlignment)), m_featureCount(definition.paddedFeatureCount),
          m_hasByteFeatures(definition.hasByteFeatures), m_productFactor(definition.productFactor),
          m_chunksPerRow(m_featureCount * (m_hasByteFeatures ? 1 : Index{sizeof(float)}) / chunkBytes)
    {
        m_sources.upload(definition.sources.data(), m_rowCount);
        m_targets.upload(definition.targets.data(), m_columnCount);
        m_groupCosts.upload(definition.groupCosts.data(), std::ssize(definition.groupCosts));
        m_sourceFeatures.reserve(m_rowCount * m_chunksPerRow);
        // The products with the padding columns are never read.
        m_targetFeatures.reserve(m_paddedColumnCount * m_chunksPerRow);
        context.products.reserve(getMaxBatchSize() * m_paddedColumnCount);
        context.batchFeatures.reserve(getMaxBatchSize() * m_chunksPerRow);
    }

    void uploadFeatures(DeviceSide side, Index firstPoint, Index pointCount, const void* values) override
    {
        const DeviceLock lock(m_context);
        FeatureChunk* features = (side == DeviceSide::Source ? m_sourceFeatures : m_targetFeatures).data();
        m_context.runtime->copy(features + firstPoint * m_chunksPerRow, values,
                                pointCount * m_chunksPerRow * chunkBytes);
    }

    Index getMaxBatchSize() const override
    {
        constexpr Index maxBatchSize = 8192;
        const Index rowBytes = m_paddedColumnCount * Index{sizeof(float)} + m_chunksPerRow * chunkBytes;
        const Index maxInWorkspace = std::max<Index>(m_context.runtime->getWorkspaceBytes() / rowBytes, 1);
        // cuBLAS computes whole tiles of 128 rows.
        const Index size = maxInWorkspace < 128 ? maxInWorkspace : maxInWorkspace / 128 * 128;
        return roundUp(std::min({size, m_rowCount, maxBatchSize}), rowsPerThread);
    }

    void selectTopK(RowSpan rows, const float* prices, const DeviceTopK& lists) const override
    {
        const DeviceLock lock(m_context);
        const Index rowCount = std::ssize(rows);
        const Index paddedRowCount = roundUp(rowCount, rowsPerThread);
        const Index arcCount = rowCount * lists.capacity;
        const auto capacity = static_cast<int>(lists.capacity);
        // With 8 buckets for each arc, three listed columns rarely share one. The count is not a power of two, which
        // would match the period of points on a grid.
        const auto bucketCount = static_cast<int>(std::min(8 * (lists.capacity + 1), m_columnCount));
        // About -log(1 - 0.55) K = 0.8 K columns are at or below the minimum of this rank among K.
        const int boundRank = capacity * 55 / 100;

        const float* devicePrices = m_context.prices.upload(prices, m_columnCount);
        Bucket* buckets = m_context.buckets.reserve(paddedRowCount * bucketCount);
        BucketMinima* minima = m_context.bucketMinima.reserve(arcCount);
        const DeviceTopK deviceLists{lists.capacity, m_context.arcs.reserve(arcCount),
                                     m_context.listSizes.reserve(rowCount), m_context.rowValues.reserve(rowCount)};
        const BatchCosts costs = multiplyRows(rows);
        launchKernel(paddedRowCount / rowsPerThread * bucketCount,
                     FillBuckets{costs, devicePrices, bucketCount, buckets});
        launchKernel(arcCount, MergeBuckets{buckets, bucketCount, capacity, minima});
        launchKernel(arcCount, SelectLowerBounds{minima, capacity, boundRank, capacity >= m_columnCount,
                                                 deviceLists.lowerBounds});
        launchKernel(rowCount, CollectArcs{costs, buckets, bucketCount, deviceLists});
        launchKernel(arcCount, WriteArcCosts{costs, deviceLists});
        m_context.arcs.download(lists.arcs, arcCount);
        m_context.listSizes.download(lists.sizes, rowCount);
        m_context.rowValues.download(lists.lowerBounds, rowCount);
    }

    void findViolations(RowSpan rows, const float* prices, const float* thresholds, std::uint32_t* masks) const override
    {
        const DeviceLock lock(m_context);
        const Index masksPerRow = divideUp(m_columnCount, columnsPerMask);
        const Index maskCount = std::ssize(rows) * masksPerRow;
        const float* devicePrices = m_context.prices.upload(prices, m_columnCount);
        const float* deviceThresholds = m_context.rowValues.upload(thresholds, std::ssize(rows));
        launchKernel(maskCount, MarkViolations{multiplyRows(rows), devicePrices, deviceThresholds, masksPerRow,
                                               m_context.masks.reserve(maskCount)});
        m_context.masks.download(masks, maskCount);
    }

    void computeColumnMinima(RowSpan rows, const float* potentials, float* minima) const override
    {
        const DeviceLock lock(m_context);
        const float* devicePotentials = m_context.rowValues.upload(potentials, std::ssize(rows));
        launchKernel(m_columnCount, ReduceColumns{multiplyRows(rows), devicePotentials, std::ssize(rows),
                                                  m_context.outputCosts.reserve(m_columnCount)});
        m_context.outputCosts.download(minima, m_columnCount);
    }

    void computeRows(RowSpan rows, float* costs) const override
    {
        const DeviceLock lock(m_context);
        const Index costCount = std::ssize(rows) * m_columnCount;
        launchKernel(costCount, WriteCosts{multiplyRows(rows), m_context.outputCosts.reserve(costCount)});
        m_context.outputCosts.download(costs, costCount);
    }

private:
    static constexpr Index chunkBytes = sizeof(FeatureChunk);
    /// Each row of products starts on a cache line of the device.
    static constexpr Index columnAlignment = 32;

    /// The result is valid until the device is unlocked.
    [[nodiscard]] BatchCosts multiplyRows(RowSpan rows) const
    {
        const DeviceRuntime::ProductShape shape{roundUp(std::ssize(rows), rowsPerThread), m_paddedColumnCount,
                                                m_featureCount};
        const std::int32_t* deviceRows = m_context.rows.upload(rows.data(), std::ssize(rows));
        FeatureChunk* features = m_context.batchFeatures.reserve(shape.rows * m_chunksPerRow);
        DevicePoint* points = m_context.batchPoints.reserve(shape.rows);
        std::int32_t* products = m_context.products.reserve(shape.rows * shape.columns);
        launchKernel(shape.rows * m_chunksPerRow,
                     GatherRows{deviceRows, std::ssize(rows), m_chunksPerRow, m_sourceFeatures.data(), m_sources.data(),
                                features, points});
        if (m_hasByteFeatures)
            m_context.runtime->multiply(shape, reinterpret_cast<const std::int8_t*>(features),
                                        reinterpret_cast<const std::int8_t*>(m_targetFeatures.data()), products);
        else
            m_context.runtime->multiply(shape, reinterpret_cast<const float*>(features),
                                        reinterpret_cast<const float*>(m_targetFeatures.data()),
                                        reinterpret_cast<float*>(products));
        return {products, shape.columns,    m_hasByteFeatures,   m_productFactor, deviceRows,
                points,   m_targets.data(), m_groupCosts.data(), m_rowCount,      static_cast<int>(m_columnCount)};
    }

    DeviceContext& m_context;
    Index m_rowCount;
    Index m_columnCount;
    Index m_paddedColumnCount;
    Index m_featureCount;
    bool m_hasByteFeatures;
    float m_productFactor;
    Index m_chunksPerRow;
    DeviceBuffer<DevicePoint> m_sources{*m_context.runtime};
    DeviceBuffer<DevicePoint> m_targets{*m_context.runtime};
    DeviceBuffer<float> m_groupCosts{*m_context.runtime};
    DeviceBuffer<FeatureChunk> m_sourceFeatures{*m_context.runtime};
    DeviceBuffer<FeatureChunk> m_targetFeatures{*m_context.runtime};
};

/// `DeviceFactors` in device memory, in double.
class UploadedFactors {
public:
    UploadedFactors(DeviceRuntime& runtime, const DeviceFactors& factors)
        : m_factorSize(factors.rank * factors.featureCount), m_values(runtime)
    {
        const Index valueCount = factors.count * m_factorSize;
        DeviceBuffer<float> floats(runtime);
        launchKernel(valueCount,
                     ConvertToDouble{floats.upload(factors.values, valueCount), m_values.reserve(valueCount)});
    }

    [[nodiscard]] double* getFactor(Index index) const { return m_values.data() + index * m_factorSize; }

private:
    Index m_factorSize;
    DeviceBuffer<double> m_values;
};

void computeBatchedGramEigenvalues(DeviceRuntime& runtime, const DeviceFactors& left, const DeviceFactors& right,
                                   std::span<const DeviceFactorPair> pairs, double* eigenvalues)
{
    const UploadedFactors leftFactors(runtime, left);
    const UploadedFactors rightFactors(runtime, right);
    const Index productSize = left.rank * right.rank;
    const Index gramSize = left.rank * left.rank;
    // The eigensolver's own workspace is a few times the size of its input.
    const Index pairBytes = (productSize + 4 * gramSize) * Index{sizeof(double)};
    const Index batchSize = std::clamp<Index>(runtime.getWorkspaceBytes() / pairBytes, 1, std::ssize(pairs));

    DeviceBuffer<double> products(runtime);
    DeviceBuffer<double> grams(runtime);
    DeviceBuffer<double> spectra(runtime);
    DeviceBuffer<double*> pointers(runtime);
    products.reserve(batchSize * productSize);
    grams.reserve(batchSize * gramSize);
    for (Index first = 0; first < std::ssize(pairs); first += batchSize) {
        const Index count = std::min(batchSize, std::ssize(pairs) - first);
        std::vector<double*> hostPointers(4 * count);
        for (Index k = 0; k < count; ++k) {
            hostPointers[k] = leftFactors.getFactor(pairs[first + k].left);
            hostPointers[count + k] = rightFactors.getFactor(pairs[first + k].right);
            hostPointers[2 * count + k] = products.data() + k * productSize;
            hostPointers[3 * count + k] = grams.data() + k * gramSize;
        }
        double* const* lefts = pointers.upload(hostPointers.data(), 4 * count);
        double* const* productPointers = lefts + 2 * count;
        runtime.multiplyBatch({left.rank, right.rank, left.featureCount}, lefts, lefts + count, productPointers, count);
        runtime.multiplyBatch({left.rank, left.rank, right.rank}, productPointers, productPointers, lefts + 3 * count,
                              count);
        runtime.computeEigenvalues(grams.data(), left.rank, count, spectra.reserve(count * left.rank));
        spectra.download(eigenvalues + first * left.rank, count * left.rank);
    }
}

class ThrustDevice final : public Device {
public:
    explicit ThrustDevice(int deviceIndex) : m_context{openDeviceRuntime(deviceIndex)} {}

    std::unique_ptr<DeviceCosts> makeCosts(const DeviceCostDefinition& definition) override
    try {
        const DeviceLock lock(m_context);
        return std::make_unique<ThrustCosts>(m_context, definition);
    } catch (const std::bad_alloc&) {
        return nullptr;
    }

    bool computeGramEigenvalues(const DeviceFactors& left, const DeviceFactors& right,
                                std::span<const DeviceFactorPair> pairs, double* eigenvalues) override
    try {
        const DeviceLock lock(m_context);
        computeBatchedGramEigenvalues(*m_context.runtime, left, right, pairs, eigenvalues);
        return true;
    } catch (const std::bad_alloc&) {
        return false;
    }

    double getBusySeconds() const override { return m_context.busySeconds; }

private:
    DeviceContext m_context;
};

} // namespace

Device* taskscapeOpenDevice(int deviceIndex)
{
    return new ThrustDevice(deviceIndex);
}

} // namespace taskscape
