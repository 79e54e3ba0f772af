#pragma once

// The interface of the CUDA module. nvcc and an older GCC compile the other side, so it uses only C++20, plain
// structs and host pointers. Any thread may call any function. A failure throws std::runtime_error.

#include "core/base/view.h"

#include <memory>
#include <span>

namespace taskscape {

/// Rows of features are padded with zeros to a multiple of this, as cuBLAS's 8-bit product requires.
inline constexpr Index deviceFeatureAlignment = 16;

enum class DeviceSide { Source, Target };

struct alignas(8) DevicePoint {
    float term;
    /// A source's and a target's offsets add up to their index in the group costs. It is -1 for a slack point.
    std::int32_t groupOffset;
};

/// cost(i, j) = productFactor * (x_i . y_j) + sources[i].term + targets[j].term + group cost
struct DeviceCostDefinition {
    std::span<const DevicePoint> sources;
    std::span<const DevicePoint> targets;
    std::span<const float> groupCosts;
    float productFactor = 0;
    Index paddedFeatureCount = 0;
    /// Whether the features are std::int8_t, whose products are exact, instead of float.
    bool hasByteFeatures = false;
};

struct alignas(8) DeviceArc {
    std::int32_t column;
    float cost;
};

/// The output of `selectTopK`: row k of the batch has `sizes[k]` arcs, from offset k * capacity of `arcs`.
struct DeviceTopK {
    Index capacity = 0;
    DeviceArc* arcs = nullptr;
    std::int32_t* sizes = nullptr;
    float* lowerBounds = nullptr;
};

/// The features of one transport problem in device memory. Each scan recomputes the costs of between 1 and
/// `getMaxBatchSize()` rows, and reduces them as the function of the same name in `ApproximateCostMatrix` does.
/// `prices` has an entry for each column. `thresholds` and `potentials` have one for each row of the batch.
class DeviceCosts {
public:
    using RowSpan = std::span<const std::int32_t>;
    static constexpr Index columnsPerMask = 32;

    virtual ~DeviceCosts() = default;

    virtual void uploadFeatures(DeviceSide side, Index firstPoint, Index pointCount, const void* values) = 0;
    [[nodiscard]] virtual Index getMaxBatchSize() const = 0;

    virtual void selectTopK(RowSpan rows, const float* prices, const DeviceTopK& lists) const = 0;
    /// Each row gets ceil(m / 32) masks. Bit b of mask w is set if column 32 w + b is below the row's threshold.
    virtual void findViolations(RowSpan rows, const float* prices, const float* thresholds,
                                std::uint32_t* masks) const = 0;
    /// With the whole batch as one group.
    virtual void computeColumnMinima(RowSpan rows, const float* potentials, float* minima) const = 0;
    virtual void computeRows(RowSpan rows, float* costs) const = 0;
};

/// `count` consecutive row-major matrices, each of `rank` rows and `featureCount` columns.
struct DeviceFactors {
    const float* values = nullptr;
    Index count = 0;
    Index rank = 0;
    Index featureCount = 0;
};

struct DeviceFactorPair {
    std::int32_t left;
    std::int32_t right;
};

/// One GPU. It runs one call at a time, and must outlive its `DeviceCosts`.
class Device {
public:
    virtual ~Device() = default;

    /// Null if the problem does not fit in the free device memory.
    [[nodiscard]] virtual std::unique_ptr<DeviceCosts> makeCosts(const DeviceCostDefinition& definition) = 0;

    /// For each pair (L, R), the `left.rank` ascending eigenvalues of (L R')(L R')', computed in double.
    /// Returns false if they do not fit in the free device memory.
    [[nodiscard]] virtual bool computeGramEigenvalues(const DeviceFactors& left, const DeviceFactors& right,
                                                      std::span<const DeviceFactorPair> pairs, double* eigenvalues) = 0;

    /// The total duration of all calls so far, transfers included.
    [[nodiscard]] virtual double getBusySeconds() const = 0;
};

/// The module's only symbol. The caller owns the result.
extern "C" [[gnu::visibility("default")]] Device* taskscapeOpenDevice(int deviceIndex);

} // namespace taskscape
