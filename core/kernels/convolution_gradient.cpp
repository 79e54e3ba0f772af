#include "core/kernels/convolution.h"

#include "core/kernels/dispatch.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/convolution_gradient.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/winograd_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

using namespace winograd;

namespace {

/// Winograd's A along one axis: four output gradients to six positions.
HWY_INLINE void transformOutputGradient(const float* from, Index fromStride, float* to, Index toStride)
{
    const Tag tag;
    Floats g[4];
    for (Index k = 0; k < 4; ++k)
        g[k] = hn::LoadU(tag, from + k * fromStride);
    const Floats even = hn::MulAdd(hn::Set(tag, 4), g[2], g[0]);
    const Floats odd = hn::MulAdd(hn::Set(tag, 8), g[3], g[1] + g[1]);
    hn::StoreU(g[0], tag, to);
    hn::StoreU((g[0] + g[2]) + (g[1] + g[3]), tag, to + toStride);
    hn::StoreU((g[0] + g[2]) - (g[1] + g[3]), tag, to + 2 * toStride);
    hn::StoreU(even + odd, tag, to + 3 * toStride);
    hn::StoreU(even - odd, tag, to + 4 * toStride);
    hn::StoreU(g[3], tag, to + 5 * toStride);
}

/// sums += left' * right. `sums` and `right` have a multiple of `Convolution::channelStep` columns, as has `left`.
void addTransposedProduct(View<const float> left, View<const float> right, float* sums)
{
    const Tag tag;
    constexpr Index vectorCount = Convolution::channelStep / lanes;
    constexpr Index rowCount = std::max<Index>(8 / vectorCount, 1);
    for (Index row = 0; row < left.columns; row += rowCount) {
        for (Index column = 0; column < right.columns; column += Convolution::channelStep) {
            const auto getSum = [&](Index k) {
                return sums + (row + k / vectorCount) * right.columns + column + k % vectorCount * lanes;
            };
            Floats block[rowCount * vectorCount];
            for (Index k = 0; k < rowCount * vectorCount; ++k)
                block[k] = hn::LoadU(tag, getSum(k));
            for (Index term = 0; term < left.rows; ++term) {
                const float* factors = left.data + term * left.columns + row;
                const float* values = right.data + term * right.columns + column;
                for (Index k = 0; k < rowCount * vectorCount; ++k)
                    block[k] = hn::MulAdd(hn::Set(tag, factors[k / vectorCount]),
                                          hn::LoadU(tag, values + k % vectorCount * lanes), block[k]);
            }
            for (Index k = 0; k < rowCount * vectorCount; ++k)
                hn::StoreU(block[k], tag, getSum(k));
        }
    }
}

} // namespace

/// Adds to 36 x outputCount x inputCount `sums` the gradient of the transformed filters.
void addTransformedGradient(const ConvolutionGradientInputs& inputs, float* sums)
{
    const auto [images, inputCount, outputGradient, outputCount] = inputs;
    const TileBlock block(inputCount, outputCount);
    TileCursor inputCursor(images, inputCount, 1);
    TileCursor outputCursor({outputGradient, images.count, images.height, images.width}, outputCount, 0);
    for (Index remaining = countTiles(images); remaining > 0; remaining -= block.capacity) {
        const Index count = std::min(block.capacity, remaining);
        for (Index k = 0; k < count; ++k) {
            inputCursor.transformNext<transformInput, 6>(block.inputs + k * inputCount, block.inputStride);
            outputCursor.transformNext<transformOutputGradient, 4>(block.outputs + k * outputCount, block.outputStride);
        }
        for (Index position = 0; position < 36; ++position)
            addTransposedProduct({block.outputs + position * block.outputStride, count, outputCount, outputCount},
                                 {block.inputs + position * block.inputStride, count, inputCount, inputCount},
                                 sums + position * outputCount * inputCount);
    }
}

/// Adds the weights' gradient to 3 x 3 x inputCount x outputCount `sums`.
void addDirectGradient(const ConvolutionGradientInputs& inputs, float* sums)
{
    const Tag tag;
    const auto [images, inputCount, outputGradient, outputCount] = inputs;
    TileCursor cursor(images, inputCount, 1);
    const Index rowStride = cursor.getRowStride();
    for (Index index = countTiles(images); index > 0; --index) {
        const float* padded = cursor.advance();
        const auto [image, top, left] = cursor.getTile();
        // An image's first tile gives access to all of it.
        for (Index pair = 0; top + left == 0 && pair < inputCount * outputCount; pair += lanes) {
            const float* gradient =
                outputGradient + image * images.height * images.width * outputCount + pair % outputCount;
            Floats taps[9];
            for (Floats& tap : taps)
                tap = hn::Zero(tag);
            for (Index y = 0; y < images.height; ++y) {
                const float* pixel = padded + y * rowStride + pair / outputCount;
                for (Index x = 0; x < images.width; ++x, pixel += inputCount, gradient += outputCount) {
                    const Floats factor = hn::LoadU(tag, gradient);
                    for (Index k = 0; k < 9; ++k)
                        taps[k] =
                            hn::MulAdd(hn::Set(tag, pixel[k / 3 * rowStride + k % 3 * inputCount]), factor, taps[k]);
                }
            }
            for (Index k = 0; k < 9; ++k) {
                float* sum = sums + k * inputCount * outputCount + pair;
                hn::StoreU(hn::LoadU(tag, sum) + taps[k], tag, sum);
            }
        }
    }
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(addTransformedGradient);
HWY_EXPORT(addDirectGradient);

using HWY_NAMESPACE::winograd::filterTransform;
using HWY_NAMESPACE::winograd::transpose;

void computeWeightGradient(const ConvolutionGradientInputs& inputs, float* weightGradient)
{
    const Index inputCount = inputs.inputCount;
    const Index outputCount = inputs.outputCount;
    if (inputCount % Convolution::channelStep != 0) {
        std::vector<float> sums(9 * inputCount * outputCount);
        TASKSCAPE_KERNEL(addDirectGradient)(inputs, sums.data());
        return transpose(sums.data(), 9 * inputCount, outputCount, weightGradient);
    }
    std::vector<float> sums(36 * outputCount * inputCount);
    TASKSCAPE_KERNEL(addTransformedGradient)(inputs, sums.data());
    // G' from both sides.
    const auto combine = [&](Index tap, const float* from, Index stride, float* to) {
        for (Index k = 0; k < inputCount; ++k) {
            float sum = 0;
            for (Index position = 0; position < 6; ++position)
                sum += filterTransform[position][tap] * from[position * stride + k];
            to[k] = sum;
        }
    };
    std::vector<float> row(6 * inputCount);
    for (Index output = 0; output < outputCount; ++output) {
        for (Index y = 0; y < 3; ++y) {
            for (Index x = 0; x < 6; ++x)
                combine(y, &sums[(x * outputCount + output) * inputCount], 6 * outputCount * inputCount,
                        &row[x * inputCount]);
            for (Index x = 0; x < 3; ++x)
                combine(x, row.data(), inputCount, weightGradient + (9 * output + 3 * y + x) * inputCount);
        }
    }
}

} // namespace taskscape
#endif
