#include "core/formats/image_decoders.h"
#include "core/formats/little_endian.h"

#include <bit>

namespace taskscape {
namespace {

/// The offsets of the fields in a file whose header is BITMAPINFOHEADER or one of its extensions.
enum BmpField : std::size_t {
    BmpPixelOffset = 10,
    BmpHeaderSize = 14,
    BmpWidth = 18,
    BmpHeight = 22,
    BmpBitCount = 28,
    BmpCompression = 30,
    BmpChannelMasks = 54,
};

/// Extracts one channel from each pixel of a row, and scales it to 8 bits. `mask` is not 0.
void extractBmpChannel(std::string_view row, Index pixelBytes, std::uint32_t mask, std::uint8_t* output)
{
    const int shift = std::countr_zero(mask);
    const std::uint64_t maxValue = mask >> shift;
    const Index width = std::ssize(row) / pixelBytes;
    if (maxValue == 255 && shift % 8 == 0 && shift / 8 < pixelBytes) {
        copyChannels(toUnsignedBytes(row) + shift / 8, pixelBytes, output, 3, width, 1);
        return;
    }
    for (Index x = 0; x < width; ++x)
        output[3 * x] =
            (((littleEndian(row.substr(x * pixelBytes, pixelBytes)) & mask) >> shift) * 255 + maxValue / 2) / maxValue;
}

} // namespace

std::optional<DecodedImage> decodeTrueColourBmp(std::string_view file, const DecodeOptions& options)
{
    constexpr std::uint32_t uncompressed = 0;
    constexpr std::array<std::uint32_t, 2> withMasks{3, 6};
    const auto readField = [&](std::size_t offset, std::size_t size = 4) {
        return static_cast<std::uint32_t>(littleEndian(file.substr(std::min(offset, file.size()), size)));
    };
    const std::uint32_t bitCount = readField(BmpBitCount, 2);
    if (readField(BmpHeaderSize) < 40 || (bitCount != 16 && bitCount != 24 && bitCount != 32))
        return decodeWithLeptonica(file, options);

    std::array<std::uint32_t, 3> masks =
        bitCount == 16 ? std::array{0x7C00U, 0x3E0U, 0x1FU} : std::array{0xFF0000U, 0xFF00U, 0xFFU};
    if (std::ranges::contains(withMasks, readField(BmpCompression)))
        masks = {readField(BmpChannelMasks), readField(BmpChannelMasks + 4), readField(BmpChannelMasks + 8)};
    else if (readField(BmpCompression) != uncompressed)
        return std::nullopt;
    // The rows run from the bottom up, unless the height is negative.
    const Index signedHeight = static_cast<std::int32_t>(readField(BmpHeight));
    DecodedImage image{{std::abs(signedHeight), static_cast<std::int32_t>(readField(BmpWidth)), 3}};
    if (!isWithinPixelLimit(image.shape, file) || std::ranges::contains(masks, 0U))
        return std::nullopt;
    const Index pixelBytes = bitCount / 8;
    const Index rowBytes = image.shape.width * pixelBytes;
    const Index rowStride = divideUp(rowBytes, 4) * 4;
    const Index start = readField(BmpPixelOffset);
    if (start + (image.shape.height - 1) * rowStride + rowBytes > std::ssize(file))
        return std::nullopt;
    if (!options.minSize)
        return image;
    image.pixels.resize(image.shape.size());
    for (Index y = 0; y < image.shape.height; ++y) {
        const Index storedRow = signedHeight < 0 ? y : image.shape.height - 1 - y;
        for (Index channel = 0; channel < 3; ++channel)
            extractBmpChannel(file.substr(start + storedRow * rowStride, rowBytes), pixelBytes, masks.at(channel),
                              &image.pixels[image.shape.offset(y, 0, channel)]);
    }
    return image;
}

} // namespace taskscape
