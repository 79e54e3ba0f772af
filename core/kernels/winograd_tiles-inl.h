// What the forward and backward passes of `Convolution` share. Highway includes it once for each instruction set.
#if defined(TASKSCAPE_WINOGRAD_TILES) == defined(HWY_TARGET_TOGGLE)
#ifdef TASKSCAPE_WINOGRAD_TILES
#undef TASKSCAPE_WINOGRAD_TILES
#else
#define TASKSCAPE_WINOGRAD_TILES
#endif

#include "core/kernels/convolution.h"

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE::winograd {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, Convolution::channelStep>;
using Floats = hn::Vec<Tag>;
inline constexpr Index lanes = hn::MaxLanes(Tag());

/// Winograd's B' along one axis: six inputs to six positions.
HWY_INLINE void transformInput(const float* from, Index fromStride, float* to, Index toStride)
{
    const Tag tag;
    Floats d[6];
    for (Index k = 0; k < 6; ++k)
        d[k] = hn::LoadU(tag, from + k * fromStride);
    const Floats two = hn::Set(tag, 2);
    const Floats four = hn::Set(tag, 4);
    const Floats five = hn::Set(tag, 5);
    const Floats even = hn::NegMulAdd(four, d[2], d[4]);
    const Floats odd = hn::NegMulAdd(four, d[1], d[3]);
    hn::StoreU(hn::MulAdd(four, d[0], hn::NegMulAdd(five, d[2], d[4])), tag, to);
    hn::StoreU(even + odd, tag, to + toStride);
    hn::StoreU(even - odd, tag, to + 2 * toStride);
    hn::StoreU(hn::MulAdd(two, d[3] - d[1], d[4] - d[2]), tag, to + 3 * toStride);
    hn::StoreU(hn::NegMulAdd(two, d[3] - d[1], d[4] - d[2]), tag, to + 4 * toStride);
    hn::StoreU(hn::MulAdd(four, d[1], hn::NegMulAdd(five, d[3], d[5])), tag, to + 5 * toStride);
}

/// Winograd's G.
inline constexpr std::array<std::array<float, 3>, 6> filterTransform{{{1.0F / 4, 0, 0},
                                                                      {-1.0F / 6, -1.0F / 6, -1.0F / 6},
                                                                      {-1.0F / 6, 1.0F / 6, -1.0F / 6},
                                                                      {1.0F / 24, 1.0F / 12, 1.0F / 6},
                                                                      {1.0F / 24, -1.0F / 12, 1.0F / 6},
                                                                      {0, 0, 1}}};

inline void transpose(const float* from, Index rowCount, Index columnCount, float* to)
{
    for (Index row = 0; row < rowCount; ++row) {
        for (Index column = 0; column < columnCount; ++column)
            to[column * rowCount + row] = from[row * columnCount + column];
    }
}

/// The 4 x 4 pixels from (top, left) in one image.
struct Tile {
    Index image = 0;
    Index top = 0;
    Index left = 0;
};

inline Index countTiles(const ImageBatch& images)
{
    return images.count * divideUp(images.height, 4) * divideUp(images.width, 4);
}

/// Iterates over a batch's tiles in row-major order, and holds a zero-padded copy of the current image.
class TileCursor {
public:
    TileCursor(const ImageBatch& images, Index channelCount, Index border)
        : m_images(images), m_channelCount(channelCount), m_border(border),
          m_rowStride((roundUp(images.width, 4) + 2 * border) * channelCount),
          m_padded((roundUp(images.height, 4) + 2 * border) * m_rowStride + lanes)
    {
    }

    /// Returns the next tile's first padded pixel.
    const float* advance()
    {
        m_tile = m_next;
        const Index rowSize = m_images.width * m_channelCount;
        for (Index y = 0; m_tile.top + m_tile.left == 0 && y < m_images.height; ++y)
            std::memcpy(&m_padded[(y + m_border) * m_rowStride + m_border * m_channelCount],
                        m_images.values + (m_tile.image * m_images.height + y) * rowSize, sizeof(float) * rowSize);
        m_next.left += 4;
        if (m_next.left >= m_images.width)
            m_next = m_next.top + 4 < m_images.height ? Tile{m_next.image, m_next.top + 4} : Tile{m_next.image + 1};
        return &m_padded[m_tile.top * m_rowStride + m_tile.left * m_channelCount];
    }

    /// Applies `Transform` to both axes of the next tile, and writes each of the 36 positions' channels. A last vector
    /// may run into the next pixel.
    template <auto Transform, Index TileSize>
    HWY_INLINE void transformNext(float* to, Index positionStride)
    {
        const float* corner = advance();
        const Index channelCount = m_channelCount;
        const Index rowStride = m_rowStride;
        HWY_ALIGN float columns[36 * lanes];
        for (Index channel = 0; channel < channelCount; channel += lanes) {
            for (Index x = 0; x < TileSize; ++x)
                Transform(corner + x * channelCount + channel, rowStride, columns + x * lanes, 6 * lanes);
            for (Index y = 0; y < 6; ++y)
                Transform(columns + 6 * y * lanes, lanes, to + 6 * y * positionStride + channel, positionStride);
        }
    }

    [[nodiscard]] const Tile& getTile() const { return m_tile; }
    [[nodiscard]] Index getRowStride() const { return m_rowStride; }

private:
    ImageBatch m_images;
    Index m_channelCount;
    Index m_border;
    Index m_rowStride;
    std::vector<float> m_padded;
    Tile m_tile;
    Tile m_next;
};

/// Scratch for a block of transformed tiles on both sides of a convolution.
struct TileBlock {
    TileBlock(Index inputCount, Index outputCount)
        : capacity(24 * std::clamp<Index>(inputCount / 32, 1, 6)), inputWidth(roundUp(inputCount, lanes)),
          inputStride(capacity * inputWidth + padding), outputStride(capacity * outputCount + padding)
    {
        thread_local Buffer<float> scratch;
        inputs = scratch.reserve(36 * (inputStride + outputStride));
        outputs = inputs + 36 * inputStride;
    }

    /// One cache line, which keeps a tile's 36 positions out of each other's cache sets.
    static constexpr Index padding = 16;
    /// Few tiles stay in the cache. Large filters never do, and need more tiles to be worth fetching.
    Index capacity;
    Index inputWidth;
    /// Between two positions.
    Index inputStride;
    Index outputStride;
    float* inputs = nullptr;
    float* outputs = nullptr;
};

} // namespace taskscape::HWY_NAMESPACE::winograd
HWY_AFTER_NAMESPACE();

#endif
