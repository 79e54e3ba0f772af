#pragma once

// The bodies of the module's parallel loops. Each index writes its own outputs, so no result depends on the schedule.

#include "core/backend/cuda/device.h"

#include <cmath>
#include <cstring>

#ifdef __CUDACC__
#define TASKSCAPE_KERNEL __host__ __device__
#else
#define TASKSCAPE_KERNEL
#endif

// std::array's members are not device functions.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace taskscape::kernels {

/// A batch is padded to a multiple of this many rows, which share each load of a column's term and price.
inline constexpr int rowsPerThread = 4;

/// Sixteen bytes of a row of features.
struct alignas(16) FeatureChunk {
    std::uint32_t words[4];
};

/// Copies the batch's features and points. The padding repeats its last row.
struct GatherRows {
    const std::int32_t* rows;
    Index rowCount;
    Index chunksPerRow;
    const FeatureChunk* features;
    const DevicePoint* points;
    FeatureChunk* batchFeatures;
    DevicePoint* batchPoints;

    TASKSCAPE_KERNEL void operator()(Index index) const
    {
        const Index batchRow = index / chunksPerRow;
        const Index chunk = index % chunksPerRow;
        const Index row = rows[batchRow < rowCount ? batchRow : rowCount - 1];
        batchFeatures[index] = features[row * chunksPerRow + chunk];
        if (chunk == 0)
            batchPoints[batchRow] = points[row];
    }
};

/// The costs of a batch of rows, formed from their products when they are read.
struct BatchCosts {
    /// The bits of a float, unless `hasIntegerProducts`.
    const std::int32_t* products;
    Index productStride;
    bool hasIntegerProducts;
    float productFactor;
    const std::int32_t* rows;
    const DevicePoint* sources;
    const DevicePoint* targets;
    const float* groupCosts;
    Index matrixRowCount;
    int columnCount;

    TASKSCAPE_KERNEL float computeCost(DevicePoint source, DevicePoint target, std::int32_t productBits) const
    {
        if ((source.groupOffset | target.groupOffset) < 0)
            return (source.groupOffset & target.groupOffset) < 0 ? 1 : 0;
        float product = 0;
        std::memcpy(&product, &productBits, sizeof product);
        product = hasIntegerProducts ? static_cast<float>(productBits) : product;
        return fmaf(productFactor, product, source.term) + target.term +
               groupCosts[source.groupOffset + target.groupOffset];
    }

    TASKSCAPE_KERNEL float computeCost(Index row, Index column) const
    {
        return computeCost(sources[row], targets[column], products[row * productStride + column]);
    }

    /// An offset below `count` that grows with the row's index in the matrix. Scans start there, so that rows list
    /// different columns among ties and do not all bid for the same few.
    TASKSCAPE_KERNEL int getStartOffset(Index row, int count) const
    {
        return static_cast<int>(Index{rows[row]} * count / matrixRowCount);
    }
};

// Top-K selection reads the products once. Column j belongs to bucket j % bucketCount, which keeps its two lowest
// columns and its third value. A row's lower bound is at most every third value, so the buckets hold every column
// below it.

struct Bucket {
    /// Ascending values of cost + price.
    float values[3] = {HUGE_VALF, HUGE_VALF, HUGE_VALF};
    std::int32_t columns[2] = {-1, -1};

    TASKSCAPE_KERNEL void insert(float value, std::int32_t column)
    {
        columns[1] = value < values[0] ? columns[0] : value < values[1] ? column : columns[1];
        columns[0] = value < values[0] ? column : columns[0];
        values[2] = fminf(values[2], fmaxf(values[1], value));
        values[1] = fminf(values[1], fmaxf(values[0], value));
        values[0] = fminf(values[0], value);
    }
};

/// One index for each bucket of each `rowsPerThread` rows.
struct FillBuckets {
    BatchCosts costs;
    const float* prices;
    int bucketCount;
    Bucket* buckets;

    TASKSCAPE_KERNEL void operator()(Index index) const
    {
        const Index firstRow = index / bucketCount * rowsPerThread;
        const auto bucket = static_cast<int>(index % bucketCount);
        const std::int32_t* products = costs.products + firstRow * costs.productStride;
        DevicePoint sources[rowsPerThread];
        Bucket lowest[rowsPerThread];
        for (int k = 0; k < rowsPerThread; ++k)
            sources[k] = costs.sources[firstRow + k];

        const int size = (costs.columnCount - bucket + bucketCount - 1) / bucketCount;
        int column = bucket + bucketCount * costs.getStartOffset(firstRow, costs.columnCount / bucketCount);
        for (int step = 0; step < size; ++step) {
            std::int32_t productBits[rowsPerThread];
            for (int k = 0; k < rowsPerThread; ++k)
                productBits[k] = products[k * costs.productStride + column];
            const DevicePoint target = costs.targets[column];
            const float price = prices[column];
            for (int k = 0; k < rowsPerThread; ++k)
                lowest[k].insert(costs.computeCost(sources[k], target, productBits[k]) + price, column);
            column = column < costs.columnCount - bucketCount ? column + bucketCount : bucket;
        }
        for (int k = 0; k < rowsPerThread; ++k)
            buckets[(firstRow + k) * bucketCount + bucket] = lowest[k];
    }
};

/// The minima of the first and the third values of several buckets.
struct BucketMinima {
    float first;
    float third;
};

/// Reduces each row's buckets to `capacity` minima, with one index for each.
struct MergeBuckets {
    const Bucket* buckets;
    int bucketCount;
    int capacity;
    BucketMinima* minima;

    TASKSCAPE_KERNEL void operator()(Index index) const
    {
        const Bucket* rowBuckets = buckets + index / capacity * bucketCount;
        BucketMinima merged{HUGE_VALF, HUGE_VALF};
        for (Index bucket = index % capacity; bucket < bucketCount; bucket += capacity)
            merged = {fminf(merged.first, rowBuckets[bucket].values[0]),
                      fminf(merged.third, rowBuckets[bucket].values[2])};
        minima[index] = merged;
    }
};

/// Each index ranks one minimum within its row, and the one at `boundRank` writes the row's lower bound.
struct SelectLowerBounds {
    const BucketMinima* minima;
    int capacity;
    int boundRank;
    bool listsAllColumns;
    float* lowerBounds;

    TASKSCAPE_KERNEL void operator()(Index index) const
    {
        const Index row = index / capacity;
        const auto offset = static_cast<int>(index % capacity);
        const float value = minima[index].first;
        float bound = listsAllColumns ? HUGE_VALF : value;
        int rank = 0;
        for (int k = 0; k < capacity; ++k) {
            const BucketMinima other = minima[row * capacity + k];
            rank += other.first < value || (other.first == value && k < offset);
            bound = fminf(bound, other.third);
        }
        if (rank == boundRank)
            lowerBounds[row] = bound;
    }
};

/// For each row, lists the columns at or below its lower bound, and lowers the bound if there are too many.
/// Each arc's `cost` receives cost + price.
struct CollectArcs {
    BatchCosts costs;
    const Bucket* buckets;
    int bucketCount;
    DeviceTopK lists;

    TASKSCAPE_KERNEL void operator()(Index row) const
    {
        DeviceArc* list = lists.arcs + row * lists.capacity;
        float bound = lists.lowerBounds[row];
        std::int32_t size = 0;
        int offset = costs.getStartOffset(row, bucketCount);
        for (int step = 0; step < bucketCount; ++step) {
            const Bucket bucket = buckets[row * bucketCount + offset];
            offset = offset + 1 < bucketCount ? offset + 1 : 0;
            for (int k = 0; k < 2; ++k) {
                const DeviceArc arc{bucket.columns[k], bucket.values[k]};
                if (arc.column >= 0 && arc.cost <= bound && size < lists.capacity)
                    list[size++] = arc;
                else if (arc.cost < bound)
                    bound = evictMaximum(list, arc);
            }
        }
        lists.sizes[row] = size;
        lists.lowerBounds[row] = bound;
    }

    /// Keeps the lowest of a full list and `arc`, and returns the value of the one that is left out.
    TASKSCAPE_KERNEL float evictMaximum(DeviceArc* list, DeviceArc arc) const
    {
        Index maxIndex = -1;
        float maxValue = arc.cost;
        for (Index k = 0; k < lists.capacity; ++k) {
            maxIndex = list[k].cost > maxValue ? k : maxIndex;
            maxValue = fmaxf(maxValue, list[k].cost);
        }
        if (maxIndex >= 0)
            list[maxIndex] = arc;
        return maxValue;
    }
};

/// Replaces each listed arc's cost + price by its cost.
struct WriteArcCosts {
    BatchCosts costs;
    DeviceTopK lists;

    TASKSCAPE_KERNEL void operator()(Index index) const
    {
        const Index row = index / lists.capacity;
        if (index % lists.capacity < lists.sizes[row])
            lists.arcs[index].cost = costs.computeCost(row, lists.arcs[index].column);
    }
};

struct MarkViolations {
    BatchCosts costs;
    const float* prices;
    const float* thresholds;
    Index masksPerRow;
    std::uint32_t* masks;

    TASKSCAPE_KERNEL void operator()(Index index) const
    {
        const Index row = index / masksPerRow;
        const Index first = index % masksPerRow * DeviceCosts::columnsPerMask;
        std::uint32_t mask = 0;
        for (Index bit = 0; bit < DeviceCosts::columnsPerMask && first + bit < costs.columnCount; ++bit) {
            if (costs.computeCost(row, first + bit) + prices[first + bit] < thresholds[row])
                mask |= 1U << bit;
        }
        masks[index] = mask;
    }
};

struct ReduceColumns {
    BatchCosts costs;
    const float* potentials;
    Index rowCount;
    float* minima;

    TASKSCAPE_KERNEL void operator()(Index column) const
    {
        float minimum = HUGE_VALF;
        for (Index row = 0; row < rowCount; ++row)
            minimum = fminf(minimum, costs.computeCost(row, column) - potentials[row]);
        minima[column] = minimum;
    }
};

struct WriteCosts {
    BatchCosts costs;
    float* out;

    TASKSCAPE_KERNEL void operator()(Index index) const
    {
        out[index] = costs.computeCost(index / costs.columnCount, index % costs.columnCount);
    }
};

struct ConvertToDouble {
    const float* values;
    double* out;

    TASKSCAPE_KERNEL void operator()(Index index) const { out[index] = values[index]; }
};

} // namespace taskscape::kernels
// NOLINTEND(modernize-avoid-c-arrays)
