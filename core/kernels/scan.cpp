#include "core/kernels/scan.h"

#include "core/kernels/dispatch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
constexpr Index floatLanes = hn::MaxLanes(Floats());

HWY_INLINE auto priced(const float* costs, const float* prices, Index column)
{
    return hn::Add(hn::LoadU(Floats(), costs + column), hn::LoadU(Floats(), prices + column));
}

template <typename T>
HWY_INLINE void affineRow(const T* dots, T factor, T rowTerm, const T* columnTerms, float* costs, Index count)
{
    const hn::ScalableTag<T> tag;
    const hn::Rebind<float, decltype(tag)> narrow;
    for (Index column = 0; column < count; column += hn::MaxLanes(tag)) {
        const auto terms = hn::Add(hn::LoadU(tag, columnTerms + column), hn::Set(tag, rowTerm));
        const auto cost = hn::MulAdd(hn::LoadU(tag, dots + column), hn::Set(tag, factor), terms);
        if constexpr (std::is_same_v<T, float>)
            hn::StoreU(cost, narrow, costs + column);
        else
            hn::StoreU(hn::DemoteTo(narrow, cost), narrow, costs + column);
    }
}

void floatCosts(const float* dots, float factor, float rowTerm, const float* columnTerms, float* costs, Index count)
{
    affineRow(dots, factor, rowTerm, columnTerms, costs, count);
}

void doubleCosts(const double* dots, double factor, double rowTerm, const double* columnTerms, float* costs,
                 Index count)
{
    affineRow(dots, factor, rowTerm, columnTerms, costs, count);
}

void minimaKernel(const float* costs, const float* prices, Index count, float* minima, Index buckets)
{
    const Floats tag;
    std::fill_n(minima, buckets, std::numeric_limits<float>::infinity());
    for (Index first = 0; first < count; first += buckets) {
        const Index width = std::min(buckets, count - first);
        for (Index bucket = 0; bucket < width; bucket += floatLanes) {
            const auto least = hn::Min(hn::LoadU(tag, minima + bucket), priced(costs, prices, first + bucket));
            hn::StoreU(least, tag, minima + bucket);
        }
    }
}

void lowerKernel(float* least, const float* costs, float potential, Index count)
{
    const Floats tag;
    for (Index column = 0; column < count; column += floatLanes) {
        const auto reduced = hn::Sub(hn::LoadU(tag, costs + column), hn::Set(tag, potential));
        hn::StoreU(hn::Min(hn::LoadU(tag, least + column), reduced), tag, least + column);
    }
}

Index collectKernel(const float* costs, const float* prices, Index count, float threshold, std::int32_t* columns)
{
    const Floats tag;
    Index found = 0;
    for (Index first = 0; first < count; first += scanPadding) {
        std::uint64_t below = 0;
        for (Index lane = 0; lane < scanPadding; lane += floatLanes) {
            std::uint64_t bits = 0;
            hn::StoreMaskBits(tag, hn::Lt(priced(costs, prices, first + lane), hn::Set(tag, threshold)),
                              reinterpret_cast<std::uint8_t*>(&bits));
            below |= bits << lane;
        }
        // Most words hold no hit or one, so the first is taken without a branch to mispredict.
        columns[found] = static_cast<std::int32_t>(first + std::countr_zero(below));
        found += below != 0;
        for (below &= below - 1; below; below &= below - 1)
            columns[found++] = static_cast<std::int32_t>(first + std::countr_zero(below));
    }
    return found;
}

float weighKernel(const float* costs, const float* prices, Index count, float epsilon, float* weights)
{
    const Floats tag;
    auto least = priced(costs, prices, 0);
    for (Index column = 0; column < count; column += floatLanes)
        least = hn::Min(least, priced(costs, prices, column));
    least = hn::MinOfLanes(tag, least);

    // Far above underflow, which is slow, and far below what a sum of at least 1 can resolve.
    const auto lowestExponent = hn::Set(tag, -50.0F);
    for (Index column = 0; column < count; column += floatLanes) {
        const auto exponent = hn::Mul(hn::Sub(least, priced(costs, prices, column)), hn::Set(tag, 1 / epsilon));
        hn::StoreU(hn::Exp(tag, hn::Max(exponent, lowestExponent)), tag, weights + column);
    }
    return hn::GetLane(least);
}

float spreadKernel(const float* weights, const float* factors, Index count, float mass, float* sums)
{
    const Floats tag;
    auto even = hn::Zero(tag);
    auto odd = hn::Zero(tag);
    for (Index column = 0; column < count; column += 2 * floatLanes) {
        const Index next = column + floatLanes;
        even = hn::MulAdd(hn::LoadU(tag, weights + column), hn::LoadU(tag, factors + column), even);
        odd = hn::MulAdd(hn::LoadU(tag, weights + next), hn::LoadU(tag, factors + next), odd);
    }
    const float total = hn::GetLane(hn::SumOfLanes(tag, hn::Add(even, odd)));
    const auto share = hn::Set(tag, mass / total);
    for (Index column = 0; column < count; column += floatLanes)
        hn::StoreU(hn::MulAdd(hn::LoadU(tag, weights + column), share, hn::LoadU(tag, sums + column)), tag,
                   sums + column);
    return total;
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(floatCosts);
HWY_EXPORT(doubleCosts);
HWY_EXPORT(minimaKernel);
HWY_EXPORT(lowerKernel);
HWY_EXPORT(collectKernel);
HWY_EXPORT(weighKernel);
HWY_EXPORT(spreadKernel);

void costsFromDots(const float* dots, float factor, float rowTerm, const float* columnTerms, float* costs, Index count)
{
    TASKSCAPE_KERNEL(floatCosts)(dots, factor, rowTerm, columnTerms, costs, count);
}

void costsFromDots(const double* dots, double factor, double rowTerm, const double* columnTerms, float* costs,
                   Index count)
{
    TASKSCAPE_KERNEL(doubleCosts)(dots, factor, rowTerm, columnTerms, costs, count);
}

void bucketMinima(const float* costs, const float* prices, Index count, float* minima, Index buckets)
{
    TASKSCAPE_KERNEL(minimaKernel)(costs, prices, count, minima, buckets);
}

void lowerTo(float* least, const float* costs, float potential, Index count)
{
    TASKSCAPE_KERNEL(lowerKernel)(least, costs, potential, count);
}

Index collectBelow(const float* costs, const float* prices, Index count, float threshold, std::int32_t* columns)
{
    return TASKSCAPE_KERNEL(collectKernel)(costs, prices, count, threshold, columns);
}

float weighFromLeast(const float* costs, const float* prices, Index count, float epsilon, float* weights)
{
    return TASKSCAPE_KERNEL(weighKernel)(costs, prices, count, epsilon, weights);
}

float spreadMass(const float* weights, const float* factors, Index count, float mass, float* sums)
{
    return TASKSCAPE_KERNEL(spreadKernel)(weights, factors, count, mass, sums);
}

} // namespace taskscape
#endif
