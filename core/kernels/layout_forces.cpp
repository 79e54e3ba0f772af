#include "core/kernels/layout_forces.h"

#include "core/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/layout_forces.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ForceLanes = hn::CappedTag<float, forcePadding>;

/// base^exponent for a positive normal base and an exponent in (0, 1], within 1%, which is far below the noise of
/// negative sampling. A float's bits are a piecewise linear logarithm, which a parabola in the mantissa corrects.
HWY_INLINE auto approximatePower(hn::Vec<ForceLanes> base, float exponent)
{
    const ForceLanes tag;
    const hn::RebindToSigned<ForceLanes> integers;
    const auto computeCorrection = [&](auto value) HWY_ATTR {
        const auto fraction = hn::Sub(value, hn::ConvertTo(tag, hn::ConvertTo(integers, value)));
        return hn::Mul(hn::Mul(fraction, hn::Sub(hn::Set(tag, 1), fraction)), hn::Set(tag, 0.344F));
    };
    // Both logarithms include the exponent's bias of 127, so they are positive and truncation is the floor.
    const auto linear = hn::Mul(hn::ConvertTo(tag, hn::BitCast(integers, base)), hn::Set(tag, 0x1p-23F));
    const auto logarithm = hn::Add(hn::Mul(hn::Add(linear, computeCorrection(linear)), hn::Set(tag, exponent)),
                                   hn::Set(tag, 127 * (1 - exponent)));
    const auto bits = hn::Mul(hn::Sub(logarithm, computeCorrection(logarithm)), hn::Set(tag, 0x1p23F));
    return hn::BitCast(tag, hn::ConvertTo(integers, bits));
}

/// The gradients of McInnes, Healy and Melville (2018), section 3.2.
template <bool IsAttraction>
HWY_INLINE void applyForce(float* x, float* y, const float* otherX, const float* otherY, Index count,
                           const ForceParameters& parameters)
{
    const ForceLanes tag;
    const auto maxGradient = hn::Set(tag, 4);
    const auto a = hn::Set(tag, parameters.a);
    const auto rate = hn::Set(tag, parameters.learningRate);
    const float b = parameters.b;
    for (Index first = 0; first < count; first += static_cast<Index>(hn::Lanes(tag))) {
        const auto ownX = hn::LoadU(tag, x + first);
        const auto ownY = hn::LoadU(tag, y + first);
        const auto dx = hn::Sub(ownX, hn::LoadU(tag, otherX + first));
        const auto dy = hn::Sub(ownY, hn::LoadU(tag, otherY + first));
        // The lower bound keeps the factor of coincident points finite, so their step is 0.
        const auto squared = hn::Max(hn::Add(hn::Mul(dx, dx), hn::Mul(dy, dy)), hn::Set(tag, 1e-12F));
        const auto power = hn::Mul(a, approximatePower(squared, b));
        const auto inverseSimilarity = hn::Add(power, hn::Set(tag, 1));
        const auto factor =
            IsAttraction
                ? hn::Div(hn::Mul(power, hn::Set(tag, -2 * b)), hn::Mul(squared, inverseSimilarity))
                : hn::Div(hn::Set(tag, 2 * b), hn::Mul(hn::Add(squared, hn::Set(tag, 1e-3F)), inverseSimilarity));
        const auto computeStep = [&](auto difference) HWY_ATTR {
            return hn::Mul(rate, hn::Min(hn::Max(hn::Mul(factor, difference), hn::Neg(maxGradient)), maxGradient));
        };
        hn::StoreU(hn::Add(ownX, computeStep(dx)), tag, x + first);
        hn::StoreU(hn::Add(ownY, computeStep(dy)), tag, y + first);
    }
}

void applyAttraction(float* x, float* y, const float* otherX, const float* otherY, Index count,
                     const ForceParameters& parameters)
{
    applyForce<true>(x, y, otherX, otherY, count, parameters);
}

void applyRepulsion(float* x, float* y, const float* otherX, const float* otherY, Index count,
                    const ForceParameters& parameters)
{
    applyForce<false>(x, y, otherX, otherY, count, parameters);
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(applyAttraction);
HWY_EXPORT(applyRepulsion);

void attractPoints(float* x, float* y, const float* otherX, const float* otherY, Index count,
                   const ForceParameters& parameters)
{
    TASKSCAPE_KERNEL(applyAttraction)(x, y, otherX, otherY, count, parameters);
}

void repelPoints(float* x, float* y, const float* otherX, const float* otherY, Index count,
                 const ForceParameters& parameters)
{
    TASKSCAPE_KERNEL(applyRepulsion)(x, y, otherX, otherY, count, parameters);
}

} // namespace taskscape
#endif
