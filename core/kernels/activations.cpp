#include "core/kernels/activations.h"

#include "core/kernels/dispatch.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/activations.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::ScalableTag<float>;

/// Calls visit(tag, index) for whole vectors, and then for single lanes.
template <typename Visit>
HWY_INLINE void forEachVector(Index count, const Visit& visit)
{
    constexpr auto laneCount = static_cast<Index>(hn::MaxLanes(FloatTag()));
    Index index = 0;
    for (; index + laneCount <= count; index += laneCount)
        visit(FloatTag(), index);
    for (; index < count; ++index)
        visit(hn::CappedTag<float, 1>(), index);
}

/// The sum of term(tag, index) over a row.
template <typename Term>
HWY_INLINE float sumTerms(Index count, const Term& term)
{
    auto sums = hn::Zero(FloatTag());
    float remainder = 0;
    forEachVector(count, [&]<typename Tag>(Tag tag, Index index) HWY_ATTR {
        if constexpr (std::is_same_v<Tag, FloatTag>)
            sums = hn::Add(sums, term(tag, index));
        else
            remainder += hn::GetLane(term(tag, index));
    });
    return hn::GetLane(hn::SumOfLanes(FloatTag(), sums)) + remainder;
}

/// exp(x) for x <= 0, without subnormal results, which are slow.
template <typename Tag, typename V>
HWY_INLINE V computeDecay(Tag tag, V x)
{
    return hn::Exp(tag, hn::Max(x, hn::Set(tag, -40.0F)));
}

/// By formula 26.2.17 of Abramowitz and Stegun for the normal distribution's tail.
template <typename Tag, typename V>
HWY_INLINE V computeGelu(Tag tag, V x)
{
    const V one = hn::Set(tag, 1.0F);
    const V magnitude = hn::Abs(x);
    const V t = hn::Div(one, hn::MulAdd(magnitude, hn::Set(tag, 0.2316419F), one));
    constexpr float peakDensity = 0.39894228F;
    V series = hn::Set(tag, 1.330274429F * peakDensity);
    for (const float coefficient : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F})
        series = hn::MulAdd(series, t, hn::Set(tag, coefficient * peakDensity));
    const V tail = hn::Mul(hn::Mul(series, t), computeDecay(tag, hn::Mul(hn::Mul(x, x), hn::Set(tag, -0.5F))));
    return hn::NegMulAdd(magnitude, tail, hn::ZeroIfNegative(x));
}

} // namespace

void normaliseLayerRows(View<const float> in, const float* weight, const float* bias, float epsilon, View<float> out)
{
    const auto count = static_cast<float>(in.columns);
    for (Index row = 0; row < in.rows; ++row) {
        const float* values = in.at(row, 0);
        float* results = out.at(row, 0);
        const float mean =
            sumTerms(in.columns, [&](auto tag, Index k) HWY_ATTR { return hn::LoadU(tag, values + k); }) / count;
        const auto centre = [&](auto tag, Index k)
                                HWY_ATTR { return hn::Sub(hn::LoadU(tag, values + k), hn::Set(tag, mean)); };
        const float sumOfSquares =
            sumTerms(in.columns, [&](auto tag, Index k) HWY_ATTR { return hn::Mul(centre(tag, k), centre(tag, k)); });
        const float factor = 1 / std::sqrt(sumOfSquares / count + epsilon);
        forEachVector(in.columns, [&](auto tag, Index k) HWY_ATTR {
            const auto standardised = hn::Mul(centre(tag, k), hn::Set(tag, factor));
            hn::StoreU(hn::MulAdd(standardised, hn::LoadU(tag, weight + k), hn::LoadU(tag, bias + k)), tag,
                       results + k);
        });
    }
}

void applySoftmaxToRows(View<float> scores)
{
    const FloatTag tag;
    const auto laneCount = static_cast<Index>(hn::Lanes(tag));
    for (Index row = 0; row < scores.rows; ++row) {
        float* values = scores.at(row, 0);
        const auto lowest = hn::Set(tag, std::numeric_limits<float>::lowest());
        const auto load = [&](Index k) HWY_ATTR {
            return hn::IfThenElse(hn::FirstN(tag, scores.columns - k), hn::LoadU(tag, values + k), lowest);
        };
        auto maxima = lowest;
        for (Index k = 0; k < scores.columns; k += laneCount)
            maxima = hn::Max(maxima, load(k));
        maxima = hn::MaxOfLanes(tag, maxima);
        auto sums = hn::Zero(tag);
        for (Index k = 0; k < scores.columns; k += laneCount) {
            const auto weights = computeDecay(tag, hn::Sub(load(k), maxima));
            sums = hn::Add(sums, weights);
            hn::StoreU(weights, tag, values + k);
        }
        const auto factor = hn::Div(hn::Set(tag, 1.0F), hn::SumOfLanes(tag, sums));
        for (Index k = 0; k < scores.columns; k += laneCount)
            hn::StoreU(hn::Mul(hn::LoadU(tag, values + k), factor), tag, values + k);
    }
}

void finishAffineRows(View<const float> products, const AffineOutput& affine, View<float> out)
{
    // A copy, which no store can alias.
    const AffineOutput options = affine;
    for (Index row = 0; row < products.rows; ++row) {
        const float* sums = products.at(row, 0);
        float* results = out.at(row, 0);
        const float rowScale = options.rowScales ? options.rowScales[row] : 1;
        forEachVector(products.columns, [&](auto tag, Index k) HWY_ATTR {
            auto value = hn::LoadU(tag, sums + k);
            if (options.columnScales)
                value = hn::Mul(value, hn::LoadU(tag, options.columnScales + k));
            value = hn::MulAdd(value, hn::Set(tag, rowScale), hn::LoadU(tag, options.bias + k));
            if (options.activation == Activation::Gelu)
                value = computeGelu(tag, value);
            hn::StoreU(options.accumulate ? hn::Add(value, hn::LoadU(tag, results + k)) : value, tag, results + k);
        });
    }
}

void quantiseRowsToInt16(View<const float> values, float maxNorm, View<std::int16_t> out, float* scales)
{
    // Rounding adds at most half a unit to each value. The factor covers the rounding of the norm itself.
    const float targetNorm = 0.9999F * maxNorm - std::sqrt(static_cast<float>(values.columns)) / 2;
    for (Index row = 0; row < values.rows; ++row) {
        const float* in = values.at(row, 0);
        std::int16_t* results = out.at(row, 0);
        const float norm = std::sqrt(sumTerms(values.columns, [&](auto tag, Index k) HWY_ATTR {
            return hn::Mul(hn::LoadU(tag, in + k), hn::LoadU(tag, in + k));
        }));
        auto maxima = hn::Set(FloatTag(), std::numeric_limits<float>::min());
        forEachVector(values.columns, [&]<typename Tag>(Tag tag, Index k) HWY_ATTR {
            if constexpr (std::is_same_v<Tag, FloatTag>)
                maxima = hn::Max(maxima, hn::Abs(hn::LoadU(tag, in + k)));
            else
                maxima = hn::Max(maxima, hn::Set(FloatTag(), std::abs(in[k])));
        });
        const float maximum = hn::GetLane(hn::MaxOfLanes(FloatTag(), maxima));
        // A NaN norm comes first, so that it reaches the result.
        scales[row] = std::max(
            {norm / targetNorm, maximum / std::numeric_limits<std::int16_t>::max(), std::numeric_limits<float>::min()});
        const float factor = 1 / scales[row];
        forEachVector(values.columns, [&]<typename Tag>(Tag tag, Index k) HWY_ATTR {
            const hn::Rebind<std::int16_t, Tag> narrow;
            hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(hn::Mul(hn::LoadU(tag, in + k), hn::Set(tag, factor)))),
                       narrow, results + k);
        });
    }
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(normaliseLayerRows);
HWY_EXPORT(applySoftmaxToRows);
HWY_EXPORT(finishAffineRows);
HWY_EXPORT(quantiseRowsToInt16);

void normaliseLayer(View<const float> in, const float* weight, const float* bias, float epsilon, View<float> out)
{
    TASKSCAPE_KERNEL(normaliseLayerRows)(in, weight, bias, epsilon, out);
}

void applySoftmax(View<float> scores)
{
    TASKSCAPE_KERNEL(applySoftmaxToRows)(scores);
}

void finishAffine(View<const float> products, const AffineOutput& options, View<float> out)
{
    TASKSCAPE_KERNEL(finishAffineRows)(products, options, out);
}

void quantiseRows(View<const float> values, float maxNorm, View<std::int16_t> out, float* scales)
{
    TASKSCAPE_KERNEL(quantiseRowsToInt16)(values, maxNorm, out, scales);
}

} // namespace taskscape
#endif
