#include "core/kernels/rows.h"

#include "core/kernels/dispatch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef TASKSCAPE_ROW_KERNELS
#define TASKSCAPE_ROW_KERNELS
namespace taskscape {

template <typename T>
struct RowKernels {
    ValueRange (*range)(const T*, Index);
    double (*distance)(const T*, const T*, Index);
    double (*dot)(const T*, const double*, Index);
    void (*add)(const T*, double, double*, Index);
    std::tuple<void (*)(const T*, const double*, double, float*, Index),
               void (*)(const T*, const double*, double, double*, Index)>
        centre;
};
using AllRowKernels = std::tuple<RowKernels<std::uint8_t>, RowKernels<float>, RowKernels<double>>;

} // namespace taskscape
#endif

// Plain loops, which the compiler vectorises once for each target.
HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

template <typename Term>
HWY_INLINE double computeSum(Index count, const Term& term)
{
    constexpr Index ways = 16;
    Index k = 0;
    double total = 0;
    if (count >= ways) {
        std::array<double, ways> sums{};
        for (; k + ways <= count; k += ways) {
#pragma omp simd
            for (Index way = 0; way < ways; ++way)
                sums[way] += term(k + way);
        }
        total = std::accumulate(sums.begin(), sums.end(), 0.0);
    }
    for (; k < count; ++k)
        total += term(k);
    return total;
}

template <typename T>
ValueRange rangeLoop(const T* values, Index count)
{
    constexpr Index ways = 128 / sizeof(T);
    std::array<T, ways> least;
    std::array<T, ways> most;
    std::array<T, ways> nans{};
    least.fill(values[0]);
    most.fill(values[0]);
    const auto take = [&](Index way, T value) HWY_ATTR {
        least[way] = value < least[way] ? value : least[way];
        most[way] = value > most[way] ? value : most[way];
        nans[way] = std::isnan(value) ? T{1} : nans[way];
    };
    Index k = 0;
    for (; k + ways <= count; k += ways) {
#pragma omp simd
        for (Index way = 0; way < ways; ++way)
            take(way, values[k + way]);
    }
    for (; k < count; ++k)
        take(0, values[k]);
    return {static_cast<double>(std::ranges::min(least)), static_cast<double>(std::ranges::max(most)),
            std::ranges::max(nans) > 0};
}

template <typename T>
double distanceLoop(const T* left, const T* right, Index count)
{
    if constexpr (std::is_integral_v<T>) {
        constexpr Index longestWithoutOverflow = 32768;
        std::int64_t total = 0;
        for (Index first = 0; first < count; first += longestWithoutOverflow) {
            std::int32_t sum = 0;
            for (Index k = first; k < std::min(count, first + longestWithoutOverflow); ++k) {
                const auto difference = static_cast<std::int16_t>(left[k] - right[k]);
                sum += difference * difference;
            }
            total += sum;
        }
        return static_cast<double>(total);
    } else {
        return computeSum(count, [&](Index k) HWY_ATTR {
            const double difference = double{left[k]} - double{right[k]};
            return difference * difference;
        });
    }
}

template <typename T>
double dotLoop(const T* values, const double* weights, Index count)
{
    return computeSum(count, [&](Index k) HWY_ATTR { return values[k] * weights[k]; });
}

template <typename T>
void addLoop(const T* HWY_RESTRICT values, double weight, double* HWY_RESTRICT sums, Index count)
{
    for (Index k = 0; k < count; ++k)
        sums[k] += weight * values[k];
}

template <typename T, typename Out>
void centreLoop(const T* HWY_RESTRICT values, const double* centre, double scale, Out* HWY_RESTRICT out, Index count)
{
    for (Index k = 0; k < count; ++k)
        out[k] = static_cast<Out>((values[k] - centre[k]) * scale);
}

void powerLoop(const float* values, const double* weights, Index count, double* sums, Index orders)
{
    constexpr Index ways = 16;
    thread_local std::vector<std::array<double, ways>> totals;
    totals.assign(orders, {});
    const auto take = [&](const float* someValues, const double* someWeights) HWY_ATTR {
        std::array<double, ways> bases;
        std::array<double, ways> powers;
#pragma omp simd
        for (Index way = 0; way < ways; ++way) {
            bases[way] = someValues[way];
            powers[way] = someWeights[way];
        }
        for (std::array<double, ways>& total : totals) {
#pragma omp simd
            for (Index way = 0; way < ways; ++way)
                total[way] += powers[way] *= bases[way];
        }
    };
    const Index whole = count / ways * ways;
    for (Index k = 0; k < whole; k += ways)
        take(values + k, weights + k);
    std::array<float, ways> lastValues{};
    std::array<double, ways> lastWeights{};
    std::copy(values + whole, values + count, lastValues.begin());
    std::copy(weights + whole, weights + count, lastWeights.begin());
    take(lastValues.data(), lastWeights.data());
    for (Index order = 0; order < orders; ++order)
        sums[order] = std::accumulate(totals[order].begin(), totals[order].end(), 0.0);
}

void transposeLoop(View<const std::uint8_t> values, View<std::uint8_t> out)
{
    Index blockedRowCount = 0;
    Index blockedColumnCount = 0;
#if HWY_TARGET != HWY_SCALAR
    namespace hn = hwy::HWY_NAMESPACE;
    constexpr Index size = 16;
    const hn::FixedTag<std::uint8_t, size> tag;
    blockedRowCount = values.rows / size * size;
    blockedColumnCount = values.columns / size * size;
    for (Index row = 0; row < blockedRowCount; row += size) {
        for (Index column = 0; column < blockedColumnCount; column += size) {
            // Four perfect shuffles of 16 vectors transpose them.
            hn::Vec<decltype(tag)> stages[2][size];
#pragma GCC unroll 16
            for (Index k = 0; k < size; ++k)
                stages[0][k] = hn::LoadU(tag, values.at(row + k, 0) + column);
#pragma GCC unroll 4
            for (Index stage = 0; stage < 4; ++stage) {
                const auto* from = stages[stage % 2];
#pragma GCC unroll 8
                for (Index k = 0; k < size / 2; ++k) {
                    stages[1 - stage % 2][2 * k] = hn::InterleaveLower(tag, from[k], from[k + size / 2]);
                    stages[1 - stage % 2][2 * k + 1] = hn::InterleaveUpper(tag, from[k], from[k + size / 2]);
                }
            }
#pragma GCC unroll 16
            for (Index k = 0; k < size; ++k)
                hn::StoreU(stages[0][k], tag, out.at(column + k, 0) + row);
        }
    }
#endif
    for (Index row = 0; row < values.rows; ++row) {
        for (Index column = row < blockedRowCount ? blockedColumnCount : 0; column < values.columns; ++column)
            *out.at(column, row) = *values.at(row, column);
    }
}

template <typename T>
constexpr RowKernels<T> loopsFor{
    rangeLoop<T>, distanceLoop<T>, dotLoop<T>, addLoop<T>, {centreLoop<T, float>, centreLoop<T, double>}};

const AllRowKernels& rowLoops()
{
    static constexpr AllRowKernels loops{loopsFor<std::uint8_t>, loopsFor<float>, loopsFor<double>};
    return loops;
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(rowLoops);
HWY_EXPORT(powerLoop);
HWY_EXPORT(transposeLoop);

void transposeBytes(View<const std::uint8_t> values, View<std::uint8_t> out)
{
    TASKSCAPE_KERNEL(transposeLoop)(values, out);
}

void powerSums(const float* values, const double* weights, Index count, double* sums, Index orders)
{
    TASKSCAPE_KERNEL(powerLoop)(values, weights, count, sums, orders);
}

template <typename T>
ValueRange getRange(const T* values, Index count)
{
    return std::get<RowKernels<T>>(TASKSCAPE_KERNEL(rowLoops)()).range(values, count);
}

template <typename T>
double squaredDistance(const T* left, const T* right, Index count)
{
    return std::get<RowKernels<T>>(TASKSCAPE_KERNEL(rowLoops)()).distance(left, right, count);
}

template <typename T>
double dotProduct(const T* values, const double* weights, Index count)
{
    return std::get<RowKernels<T>>(TASKSCAPE_KERNEL(rowLoops)()).dot(values, weights, count);
}

template <typename T>
void addScaled(const T* values, double weight, double* sums, Index count)
{
    std::get<RowKernels<T>>(TASKSCAPE_KERNEL(rowLoops)()).add(values, weight, sums, count);
}

template <typename T, typename Out>
void centreRow(const T* values, const double* centre, double scale, Out* out, Index count)
{
    const auto& loops = std::get<RowKernels<T>>(TASKSCAPE_KERNEL(rowLoops)());
    constexpr int overload = std::is_same_v<Out, float> ? 0 : 1;
    std::get<overload>(loops.centre)(values, centre, scale, out, count);
}

#define TASKSCAPE_INSTANTIATE(T)                                                                                       \
    template ValueRange getRange(const T*, Index);                                                                     \
    template double squaredDistance(const T*, const T*, Index);                                                        \
    template double dotProduct(const T*, const double*, Index);                                                        \
    template void addScaled(const T*, double, double*, Index);                                                         \
    template void centreRow(const T*, const double*, double, float*, Index);                                           \
    template void centreRow(const T*, const double*, double, double*, Index);
TASKSCAPE_INSTANTIATE(std::uint8_t)
TASKSCAPE_INSTANTIATE(float)
TASKSCAPE_INSTANTIATE(double)

} // namespace taskscape
#endif
