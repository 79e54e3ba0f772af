#include "core/kernels/tree_scan.h"

#include "core/kernels/dispatch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/tree_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, 4>;
constexpr Index doubleLanes = hn::MaxLanes(Doubles());

void childBoundsKernel(const double* query, const ChildIntervals* intervals, Index featureCount, double* bounds)
{
    const Doubles tag;
    for (Index child = 0; child < treeFanOut; child += doubleLanes) {
        auto squares = hn::Zero(tag);
        auto gains = hn::Zero(tag);
        for (Index feature = 0; feature < featureCount; ++feature) {
            const ChildIntervals& interval = intervals[feature];
            const auto offset = hn::Sub(hn::Set(tag, query[feature]), hn::Load(tag, &interval.centre[child]));
            const auto pull = hn::Abs(hn::Sub(offset, hn::Load(tag, &interval.slope[child])));
            const auto step = hn::Min(hn::Mul(pull, hn::Load(tag, &interval.inverseCurvature[child])),
                                      hn::Load(tag, &interval.halfWidth[child]));
            squares = hn::MulAdd(offset, offset, squares);
            gains = hn::MulAdd(
                step, hn::NegMulAdd(step, hn::Load(tag, &interval.curvature[child]), hn::Add(pull, pull)), gains);
        }
        hn::StoreU(hn::MulSub(squares, hn::Set(tag, 1 - 2 * treeBoundError), gains), tag, bounds + child);
    }
}

void distancesKernel(const double* query, Index featureCount, const double* points,
                     std::span<const std::int32_t> indices, double* squaredDistances)
{
    const Doubles tag;
    const Index stride = roundUp(featureCount, featurePadding);
    for (const std::int32_t index : indices) {
        auto sum = hn::Zero(tag);
        for (Index feature = 0; feature < stride; feature += doubleLanes) {
            const auto difference =
                hn::Sub(hn::LoadU(tag, query + feature), hn::LoadU(tag, points + index * stride + feature));
            sum = hn::MulAdd(difference, difference, sum);
        }
        *squaredDistances++ = hn::GetLane(hn::SumOfLanes(tag, sum));
    }
}

/// Bit j is set unless the last row of `filter` plus factors . (its other rows) exceeds `limit` in column j.
template <Index PointCount>
HWY_INLINE std::uint64_t filterBlock(const float* factors, Index featureCount, const float* filter, Index stride,
                                     float limit)
{
    const hn::CappedTag<float, leafPadding> tag;
    constexpr Index lanes = hn::MaxLanes(tag);
    hn::Vec<decltype(tag)> sums[PointCount / lanes];
#pragma GCC unroll 8
    for (Index vector = 0; vector < PointCount / lanes; ++vector)
        sums[vector] = hn::Load(tag, filter + featureCount * stride + vector * lanes);
    for (Index feature = 0; feature < featureCount; ++feature, filter += stride) {
        const auto factor = hn::Set(tag, factors[feature]);
#pragma GCC unroll 8
        for (Index vector = 0; vector < PointCount / lanes; ++vector)
            sums[vector] = hn::MulAdd(factor, hn::Load(tag, filter + vector * lanes), sums[vector]);
    }
    std::uint64_t above = 0;
#pragma GCC unroll 8
    for (Index vector = 0; vector < PointCount / lanes; ++vector) {
        std::uint64_t bits = 0;
        hn::StoreMaskBits(tag, hn::Gt(sums[vector], hn::Set(tag, limit)), reinterpret_cast<std::uint8_t*>(&bits));
        above |= bits << (vector * lanes);
    }
    return ~above;
}

Index filterLeafKernel(const double* query, Index featureCount, const Leaf& leaf, double threshold,
                       std::int32_t* indices, double* squaredDistances)
{
    const Doubles tag;
    const hn::Rebind<float, Doubles> narrowTag;
    std::array<float, maxTreeFeatureCount> factors;
    auto squares = hn::Zero(tag);
    auto magnitudes = hn::Set(tag, 1.0);
    for (Index feature = 0; feature < featureCount; feature += doubleLanes) {
        const auto offset = hn::Sub(hn::LoadU(tag, query + feature), hn::LoadU(tag, leaf.centre + feature));
        const auto factor =
            hn::Mul(hn::Sub(hn::LoadU(tag, leaf.slope + feature), offset), hn::Set(tag, 2 * leaf.inverseRadius));
        squares = hn::MulAdd(offset, offset, squares);
        magnitudes = hn::Add(magnitudes, hn::Abs(factor));
        hn::StoreU(hn::DemoteTo(narrowTag, factor), narrowTag, &factors[feature]);
    }
    const double squaredOffset = (1 - 2 * treeBoundError) * hn::GetLane(hn::SumOfLanes(tag, squares));
    const double exactLimit = (threshold - squaredOffset) * (leaf.inverseRadius * leaf.inverseRadius);
    const double magnitude = hn::GetLane(hn::SumOfLanes(tag, magnitudes)) + std::abs(exactLimit);
    const double error = static_cast<double>(2 * featureCount + 8) * std::numeric_limits<float>::epsilon() * magnitude;
    const float limit = magnitude < 1e30 ? static_cast<float>(exactLimit + error) : HUGE_VALF;

    const Index stride = roundUp(leaf.pointCount, leafPadding);
    Index count = 0;
    for (Index first = 0; first < stride; first += 64) {
        const float* filter = leaf.filter + first;
        const Index size = std::min<Index>(leaf.pointCount - first, 64);
        std::uint64_t passed = size > 48   ? filterBlock<64>(factors.data(), featureCount, filter, stride, limit)
                               : size > 32 ? filterBlock<48>(factors.data(), featureCount, filter, stride, limit)
                               : size > 16 ? filterBlock<32>(factors.data(), featureCount, filter, stride, limit)
                                           : filterBlock<16>(factors.data(), featureCount, filter, stride, limit);
        for (passed &= ~std::uint64_t{0} >> (64 - size); passed != 0; passed &= passed - 1)
            indices[count++] = static_cast<std::int32_t>(first + std::countr_zero(passed));
    }
    distancesKernel(query, featureCount, leaf.points, std::span(indices, count), squaredDistances);
    return count;
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(childBoundsKernel);
HWY_EXPORT(filterLeafKernel);
HWY_EXPORT(distancesKernel);

void computeChildBounds(const double* query, const ChildIntervals* intervals, Index featureCount, double* bounds)
{
    TASKSCAPE_KERNEL(childBoundsKernel)(query, intervals, featureCount, bounds);
}

Index filterLeaf(const double* query, Index featureCount, const Leaf& leaf, double threshold, std::int32_t* indices,
                 double* squaredDistances)
{
    return TASKSCAPE_KERNEL(filterLeafKernel)(query, featureCount, leaf, threshold, indices, squaredDistances);
}

void computeSquaredDistances(const double* query, Index featureCount, const double* points,
                             std::span<const std::int32_t> indices, double* squaredDistances)
{
    TASKSCAPE_KERNEL(distancesKernel)(query, featureCount, points, indices, squaredDistances);
}

} // namespace taskscape
#endif
