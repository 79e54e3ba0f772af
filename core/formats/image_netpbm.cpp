#include "core/base/text.h"
#include "core/formats/image_decoders.h"

#include <bit>
#include <cstring>

namespace taskscape {
namespace {

/// Removes the next token from `text`, with the white space and comments before it. Empty at the end.
std::string_view takeNetpbmToken(std::string_view& text)
{
    constexpr std::string_view whiteSpace = " \t\r\n\f\v";
    const auto skipTo = [&](std::size_t offset) { text.remove_prefix(std::min(offset, text.size())); };
    for (skipTo(text.find_first_not_of(whiteSpace)); text.starts_with('#'); skipTo(text.find_first_not_of(whiteSpace)))
        skipTo(text.find_first_of("\r\n"));
    const std::string_view token = text.substr(0, text.find_first_of(" \t\r\n\f\v#"));
    skipTo(token.size());
    return token;
}

/// -1 if the next token is not a number.
Index takeNetpbmInteger(std::string_view& text)
{
    return parseNumber<std::int32_t>(takeNetpbmToken(text)).value_or(-1);
}

struct NetpbmHeader {
    /// The character after "P".
    char variant = 0;
    /// With all stored channels.
    ImageShape shape = {};
    /// The value of white or, in PFM, a number that is negative if the samples are little-endian.
    double scale = 0;
    std::string_view raster = {};

    [[nodiscard]] bool isFloat() const { return variant == 'f' || variant == 'F'; }
    [[nodiscard]] bool isText() const { return variant == '2' || variant == '3'; }
    [[nodiscard]] bool isBitmap() const { return variant == '4'; }
    /// A lower bound for text.
    [[nodiscard]] Index getRowBytes() const
    {
        return isBitmap() ? divideUp(shape.width, 8)
                          : shape.width * shape.channels *
                                (isFloat()                  ? 4
                                 : scale > 255 && !isText() ? 2
                                                            : 1);
    }
};

NetpbmHeader readNetpbmHeader(std::string_view text)
{
    NetpbmHeader header{takeNetpbmToken(text).back()};
    const auto takeScale = [&] { return parseNumber<double>(takeNetpbmToken(text)).value_or(0); };
    if (header.variant == '7') {
        for (auto key = takeNetpbmToken(text); !key.empty() && key != "ENDHDR"; key = takeNetpbmToken(text)) {
            if (key == "WIDTH")
                header.shape.width = takeNetpbmInteger(text);
            else if (key == "HEIGHT")
                header.shape.height = takeNetpbmInteger(text);
            else if (key == "DEPTH")
                header.shape.channels = takeNetpbmInteger(text);
            else if (key == "MAXVAL")
                header.scale = takeScale();
        }
    } else {
        header.shape.width = takeNetpbmInteger(text);
        header.shape.height = takeNetpbmInteger(text);
        header.shape.channels = std::string_view("36F").contains(header.variant) ? 3 : 1;
        header.scale = header.isBitmap() ? 255 : takeScale();
    }
    header.raster = text.substr(text.empty() ? 0 : 1);
    return header;
}

/// All stored channels, in the file's order of rows.
template <typename Bits, typename Sample = Bits>
std::vector<Sample> readBinaryRaster(const NetpbmHeader& header, std::endian byteOrder)
{
    std::vector<Sample> samples(header.shape.size());
    std::memcpy(samples.data(), header.raster.data(), sizeof(Sample) * samples.size());
    if (byteOrder != std::endian::native)
        std::ranges::transform(samples, samples.begin(), [](Sample sample) {
            return std::bit_cast<Sample>(std::byteswap(std::bit_cast<Bits>(sample)));
        });
    return samples;
}

/// A set bit is black.
std::vector<std::uint8_t> unpackBitmap(const NetpbmHeader& header)
{
    std::vector<std::uint8_t> pixels;
    pixels.reserve(header.shape.size());
    for (Index y = 0; y < header.shape.height; ++y) {
        const std::uint8_t* row = toUnsignedBytes(header.raster) + y * header.getRowBytes();
        for (Index x = 0; x < header.shape.width; ++x)
            pixels.push_back(row[x / 8] & 0x80 >> x % 8 ? 0 : 255);
    }
    return pixels;
}

} // namespace

std::optional<DecodedImage> decodeExtendedNetpbm(std::string_view file, const DecodeOptions& options)
{
    const NetpbmHeader header = readNetpbmHeader(file);
    if (!header.isFloat() && !header.isBitmap() && header.variant != '7' &&
        (!std::string_view("2356").contains(header.variant) || header.scale <= 255))
        return decodeWithLeptonica(file, options);
    DecodedImage image{{header.shape.height, header.shape.width, header.shape.channels < 3 ? 1 : 3}};
    if (!isWithinPixelLimit(image.shape, file) || header.shape.channels < 1 ||
        header.shape.height > std::ssize(header.raster) / header.getRowBytes() ||
        (!header.isFloat() && !(header.scale >= 1 && header.scale <= 65535)))
        return std::nullopt;
    // Most programs write a maximum of 65,535 whatever the number of significant bits.
    image.format = {header.isFloat()      ? SampleType::Real
                    : header.scale == 255 ? SampleType::Byte
                                          : SampleType::Integer16,
                    header.isFloat() || header.scale == 65535 ? std::nullopt : std::optional(header.scale)};
    image.hasUnusedPlanes = header.shape.channels > 4;
    // PFM stores its rows from the bottom up.
    image.orientation.flipped = header.isFloat();
    if (!options.minSize)
        return image;

    const auto copyRaster = [&](const auto* samples, auto& output) {
        output.resize(image.shape.size());
        copyChannels(samples, header.shape.channels, output.data(), image.shape.channels,
                     image.shape.height * image.shape.width, image.shape.channels);
    };
    if (header.isBitmap()) {
        image.pixels = unpackBitmap(header);
    } else if (header.isText()) {
        image.samples.resize(image.shape.size());
        std::ranges::generate(image.samples,
                              [text = header.raster]() mutable { return static_cast<float>(takeNetpbmInteger(text)); });
        if (std::ranges::min(image.samples) < 0)
            return std::nullopt;
    } else if (header.isFloat()) {
        copyRaster(
            readBinaryRaster<std::uint32_t, float>(header, header.scale < 0 ? std::endian::little : std::endian::big)
                .data(),
            image.samples);
    } else if (header.scale > 255) {
        copyRaster(readBinaryRaster<std::uint16_t>(header, std::endian::big).data(), image.samples);
    } else if (image.format.type == SampleType::Byte) {
        copyRaster(toUnsignedBytes(header.raster), image.pixels);
    } else {
        copyRaster(toUnsignedBytes(header.raster), image.samples);
    }
    return image;
}

} // namespace taskscape
