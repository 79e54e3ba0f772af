#include "core/kernels/convolution.h"

#include "core/kernels/dispatch.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/convolution.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/winograd_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

using namespace winograd;

namespace {

/// Winograd's A' along one axis: six positions to four outputs.
HWY_INLINE void transformOutput(const float* from, Index fromStride, float* to, Index toStride)
{
    const Tag tag;
    Floats m[6];
    for (Index k = 0; k < 6; ++k)
        m[k] = hn::LoadU(tag, from + k * fromStride);
    hn::StoreU(m[0] + (m[1] + m[2]) + (m[3] + m[4]), tag, to);
    hn::StoreU(hn::MulAdd(hn::Set(tag, 2), m[3] - m[4], m[1] - m[2]), tag, to + toStride);
    hn::StoreU(hn::MulAdd(hn::Set(tag, 4), m[3] + m[4], m[1] + m[2]), tag, to + 2 * toStride);
    hn::StoreU(hn::MulAdd(hn::Set(tag, 8), m[3] - m[4], m[1] - m[2]) + m[5], tag, to + 3 * toStride);
}

/// Adds the bias to a tile's sums, applies the `ConvolutionFinish`, and stores the pixels that lie in the image.
template <Index Pool>
struct TileWriter {
    const ImageBatch& images;
    const std::vector<float>& biases;
    bool relu;
    float* output;

    /// `sums` are 4 x 4 vectors, of the channels from `channel` on.
    HWY_INLINE void write(const float* sums, const Tile& tile, Index channel) const
    {
        const Index height = std::min<Index>(4, images.height - tile.top);
        const Index width = std::min<Index>(4, images.width - tile.left);
        // The usual case has constant bounds, which the compiler unrolls.
        if (height + width == 8)
            writePixels(sums, tile, channel, 4, 4);
        else
            writePixels(sums, tile, channel, height, width);
    }

    HWY_INLINE void writePixels(const float* sums, const Tile& tile, Index channel, Index height, Index width) const
    {
        const Tag tag;
        const Index pixelStride = std::ssize(biases);
        const Index rowStride = divideUp(images.width, Pool) * pixelStride;
        float* corner = output + (tile.image * divideUp(images.height, Pool) + tile.top / Pool) * rowStride +
                        tile.left / Pool * pixelStride + channel;
        const Floats bias = hn::LoadU(tag, &biases[channel]);
        const Floats minimum = hn::Set(tag, relu ? 0 : hwy::LowestValue<float>());
        for (Index y = 0; y < height; y += Pool) {
            for (Index x = 0; x < width; x += Pool) {
                Floats value = hn::LoadU(tag, sums + (4 * y + x) * lanes);
                for (Index k = 1; k < Pool * Pool; ++k) {
                    const Index pixel = 4 * std::min(y + k / 2, height - 1) + std::min(x + k % 2, width - 1);
                    value = hn::Max(value, hn::LoadU(tag, sums + pixel * lanes));
                }
                hn::StoreU(hn::Max(value + bias, minimum), tag, corner + y / Pool * rowStride + x / Pool * pixelStride);
            }
        }
    }
};

template <Index InputCount, Index Pool>
void convolveDirectly(const Convolution::Filters& filters, const TileWriter<Pool> writer)
{
    const Tag tag;
    const Index outputCount = std::ssize(filters.biases);
    TileCursor cursor(writer.images, InputCount, 1);
    const Index rowStride = cursor.getRowStride();
    HWY_ALIGN float tileSums[16 * lanes];
    for (Index index = countTiles(writer.images); index > 0; --index) {
        const float* corner = cursor.advance();
        for (Index channel = 0; channel < outputCount; channel += lanes) {
            // Two rows of the tile fit in registers.
            for (Index top = 0; top < 4; top += 2) {
                Floats sums[8];
                for (Floats& sum : sums)
                    sum = hn::Zero(tag);
                for (Index y = 0; y < 3; ++y) {
                    const float* row = corner + (top + y) * rowStride;
                    for (Index tap = 0; tap < 3 * InputCount; ++tap) {
                        const Floats weight =
                            hn::LoadU(tag, &filters.taps[(3 * y * InputCount + tap) * outputCount + channel]);
                        for (Index k = 0; k < 8; ++k)
                            sums[k] = hn::MulAdd(hn::Set(tag, row[k / 4 * rowStride + k % 4 * InputCount + tap]),
                                                 weight, sums[k]);
                    }
                }
                for (Index k = 0; k < 8; ++k)
                    hn::Store(sums[k], tag, tileSums + (4 * top + k) * lanes);
            }
            writer.write(tileSums, cursor.getTile(), channel);
        }
    }
}

template <Index Pool>
void convolveTransformed(const Convolution::Filters& filters, const TileWriter<Pool> writer)
{
    const Index outputCount = std::ssize(filters.biases);
    const TileBlock block(filters.inputCount, outputCount);
    TileCursor cursor(writer.images, filters.inputCount, 1);
    std::vector<Tile> tiles;
    HWY_ALIGN float columns[24 * lanes];
    HWY_ALIGN float sums[16 * lanes];
    for (Index remaining = countTiles(writer.images); remaining > 0; remaining -= block.capacity) {
        const Index count = std::min(block.capacity, remaining);
        tiles.clear();
        for (Index k = 0; k < count; ++k) {
            cursor.transformNext<transformInput, 6>(block.inputs + k * block.inputWidth, block.inputStride);
            tiles.push_back(cursor.getTile());
        }
        for (Index position = 0; position < 36; ++position)
            multiply(View<const float>{block.inputs + position * block.inputStride, count, filters.inputCount,
                                       block.inputWidth},
                     filters.transformed[position],
                     View<float>{block.outputs + position * block.outputStride, count, outputCount, outputCount});
        for (Index k = 0; k < count; ++k) {
            for (Index channel = 0; channel < outputCount; channel += lanes) {
                for (Index x = 0; x < 6; ++x)
                    transformOutput(block.outputs + x * block.outputStride + k * outputCount + channel,
                                    6 * block.outputStride, columns + x * lanes, 6 * lanes);
                for (Index y = 0; y < 4; ++y)
                    transformOutput(columns + 6 * y * lanes, lanes, sums + 4 * y * lanes, lanes);
                writer.write(sums, tiles[k], channel);
            }
        }
    }
}

template <Index Pool>
void convolveAndWrite(const Convolution::Filters& filters, const TileWriter<Pool>& writer)
{
    if (filters.taps.empty())
        convolveTransformed(filters, writer);
    else if (filters.inputCount == 1)
        convolveDirectly<1>(filters, writer);
    else
        convolveDirectly<3>(filters, writer);
}

} // namespace

void convolve(const Convolution::Filters& filters, const ImageBatch& images, ConvolutionFinish finish, float* output)
{
    if (finish.pool)
        convolveAndWrite<2>(filters, {images, filters.biases, finish.relu, output});
    else
        convolveAndWrite<1>(filters, {images, filters.biases, finish.relu, output});
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(convolve);

using HWY_NAMESPACE::winograd::filterTransform;
using HWY_NAMESPACE::winograd::transpose;

Convolution::Convolution(const float* weights, const float* biases, Index inputCount, Index outputCount)
    : m_filters{inputCount, {biases, biases + outputCount}}
{
    if (inputCount == 1 || inputCount == 3) {
        m_filters.taps.resize(9 * inputCount * outputCount);
        transpose(weights, outputCount, 9 * inputCount, m_filters.taps.data());
        return;
    }
    const auto combine = [](const std::array<float, 3>& factors, const float* from, Index size, float* to) {
        for (Index k = 0; k < size; ++k)
            to[k] = factors[0] * from[k] + factors[1] * from[size + k] + factors[2] * from[2 * size + k];
    };
    std::vector<float> rows(outputCount * 3 * inputCount);
    std::vector<float> position(outputCount * inputCount);
    for (Index y = 0; y < 6; ++y) {
        for (Index output = 0; output < outputCount; ++output)
            combine(filterTransform[y], weights + output * 9 * inputCount, 3 * inputCount,
                    &rows[output * 3 * inputCount]);
        for (Index x = 0; x < 6; ++x) {
            for (Index output = 0; output < outputCount; ++output)
                combine(filterTransform[x], &rows[output * 3 * inputCount], inputCount, &position[output * inputCount]);
            m_filters.transformed[6 * y + x].assign({position.data(), outputCount, inputCount, inputCount});
        }
    }
}

void Convolution::apply(const ImageBatch& images, ConvolutionFinish finish, float* output) const
{
    TASKSCAPE_KERNEL(convolve)(m_filters, images, finish, output);
}

} // namespace taskscape
#endif
