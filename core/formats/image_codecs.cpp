#include "core/formats/image_codecs.h"

#include "core/base/limits.h"
#include "core/formats/image_decoders.h"

#include <leptonica/allheaders.h>
#include <libexif/exif-data.h>
#include <spng.h>
#include <turbojpeg.h>

namespace taskscape {
namespace {

Orientation readExifOrientation(std::string_view file)
{
    constexpr std::size_t maxHeaderBytes = 128 << 10;
    if (!file.substr(0, 256).contains("Exif"))
        return {};
    const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
        exif_data_new_from_data(toUnsignedBytes(file), std::min(file.size(), maxHeaderBytes)), exif_data_unref);
    const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    return toOrientation(entry && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif.get()))
                                                   : 1);
}

/// PNG and WebP keep Exif data in a chunk, whose name comes after or before its length.
Orientation readChunkOrientation(std::string_view file, bool isPng)
{
    constexpr std::string_view exifMarker("Exif\0\0", 6);
    for (std::size_t offset = isPng ? 8 : 12; offset + 8 <= file.size();) {
        std::uint32_t length = 0;
        for (std::size_t k = 0; k < 4; ++k)
            length = length << 8 | toUnsignedBytes(file)[isPng ? offset + k : offset + 7 - k];
        if (file.substr(offset + (isPng ? 4 : 0), 4) == (isPng ? "eXIf" : "EXIF")) {
            const std::string_view data = file.substr(offset + 8, length);
            return readExifOrientation(std::string(data.starts_with(exifMarker) ? "" : exifMarker).append(data));
        }
        // A checksum follows in PNG, and padding to an even length in WebP.
        offset += 8 + std::size_t{length} + (isPng ? 4 : length % 2);
    }
    return {};
}

std::optional<DecodedImage> decodeJpeg(std::string_view file, const DecodeOptions& options)
{
    const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
    int width = 0;
    int height = 0;
    int subsampling = 0;
    int colours = 0;
    // It fails on an unusual subsampling, which decodes all the same.
    tjDecompressHeader3(decoder.get(), toUnsignedBytes(file), file.size(), &width, &height, &subsampling, &colours);
    DecodedImage image{{height, width, colours == TJCS_GRAY ? 1 : 3}, readExifOrientation(file)};
    if (!isWithinPixelLimit(image.shape, file))
        return std::nullopt;
    if (!options.minSize)
        return image;
    int divisor = 8;
    while (divisor > 1 && std::min(width, height) < divisor * *options.minSize)
        divisor /= 2;
    image.shape.height = divideUp(height, divisor);
    image.shape.width = divideUp(width, divisor);
    const bool isInk = colours == TJCS_CMYK || colours == TJCS_YCCK;
    const Index pixels = image.shape.height * image.shape.width;
    image.pixels.resize(pixels * (isInk ? 4 : image.shape.channels));
    if (tjDecompress2(decoder.get(), toUnsignedBytes(file), file.size(), image.pixels.data(),
                      static_cast<int>(image.shape.width), 0, static_cast<int>(image.shape.height),
                      isInk                       ? TJPF_CMYK
                      : image.shape.channels == 1 ? TJPF_GRAY
                                                  : TJPF_RGB,
                      TJFLAG_LIMITSCANS) != 0 &&
        (tjGetErrorCode(decoder.get()) == TJERR_FATAL ||
         std::string_view(tjGetErrorStr2(decoder.get())).contains("remature")))
        return std::nullopt;
    // Adobe stores the inks inverted.
    for (Index k = 0; isInk && k < 3 * pixels; ++k)
        image.pixels[k] = (image.pixels[k / 3 * 4 + k % 3] * image.pixels[k / 3 * 4 + 3] + 127) / 255;
    return image;
}

/// A 16-bit file that states fewer significant bits has its samples scaled to all 16.
std::optional<double> readPngWhiteLevel(spng_ctx* decoder)
{
    spng_sbit bits{};
    const bool isScaled = spng_get_sbit(decoder, &bits) == 0 && std::max(bits.grayscale_bits, bits.red_bits) < 16;
    return isScaled ? std::optional(65535.0) : std::nullopt;
}

std::optional<DecodedImage> decodePng(std::string_view file, const DecodeOptions& options)
{
    const std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> decoder(spng_ctx_new(0), spng_ctx_free);
    spng_ihdr header{};
    spng_set_chunk_limits(decoder.get(), 16 << 20, 32 << 20);
    if (spng_set_png_buffer(decoder.get(), file.data(), file.size()) != 0 || spng_get_ihdr(decoder.get(), &header) != 0)
        return std::nullopt;
    const bool isGrey =
        header.color_type == SPNG_COLOR_TYPE_GRAYSCALE || header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA;
    DecodedImage image{{header.height, header.width, isGrey ? 1 : 3}};
    if (!isWithinPixelLimit(image.shape, file))
        return std::nullopt;
    if (!options.isLegacy)
        image.orientation = readChunkOrientation(file, true);
    if (header.bit_depth == 16 && !options.isLegacy)
        image.format = {SampleType::Integer16, readPngWhiteLevel(decoder.get())};
    if (!options.minSize)
        return image;
    if (image.format.type == SampleType::Integer16) {
        const Index pixelCount = image.shape.height * image.shape.width;
        const Index storedChannelCount =
            image.shape.channels + (header.color_type >= SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ? 1 : 0);
        std::vector<std::uint16_t> stored(pixelCount * storedChannelCount);
        if (spng_decode_image(decoder.get(), stored.data(), 2 * stored.size(), SPNG_FMT_PNG, 0) != 0)
            return std::nullopt;
        image.samples.resize(image.shape.size());
        copyChannels(stored.data(), storedChannelCount, image.samples.data(), image.shape.channels, pixelCount,
                     image.shape.channels);
        return image;
    }
    const bool isPlainGrey = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE && header.bit_depth == 8;
    image.pixels.resize(image.shape.height * image.shape.width * (isPlainGrey ? 1 : 3));
    if (spng_decode_image(decoder.get(), image.pixels.data(), image.pixels.size(),
                          isPlainGrey ? SPNG_FMT_PNG : SPNG_FMT_RGB8, 0) != 0)
        return std::nullopt;
    for (Index k = 0; isGrey && !isPlainGrey && k < image.shape.size(); ++k)
        image.pixels[k] = image.pixels[3 * k];
    return image;
}

using PixPtr = std::unique_ptr<PIX, decltype([](PIX* pix) { pixDestroy(&pix); })>;

} // namespace

bool isWithinPixelLimit(const ImageShape& shape, std::string_view file)
{
    // Even a uniform colour takes about one bit for a thousand pixels.
    const double pixelCount = static_cast<double>(shape.height) * static_cast<double>(shape.width);
    return shape.height > 0 && shape.width > 0 && pixelCount <= maxImagePixels &&
           (pixelCount < 32e6 || pixelCount < 200 * static_cast<double>(file.size()));
}

Orientation toOrientation(int code)
{
    return {code >= 5 && code <= 8, code == 2 || code == 3 || code == 6 || code == 7,
            code == 3 || code == 4 || code == 7 || code == 8};
}

std::optional<DecodedImage> decodeWithLeptonica(std::string_view file, const DecodeOptions& options)
{
    [[maybe_unused]] static const int previousSeverity = setMsgSeverity(L_SEVERITY_NONE);
    int format = 0;
    int width = 0;
    int height = 0;
    int samples = 0;
    int hasPalette = 0;
    if (file.size() < 16 || findFileFormatBuffer(toUnsignedBytes(file), &format) != 0 || format == IFF_SPIX ||
        format == IFF_JP2)
        return std::nullopt;
    // Leptonica has no header reader for GIF, whose size follows its signature.
    if (format == IFF_GIF) {
        std::tie(width, height, hasPalette) = std::tuple(toUnsignedBytes(file)[6] | toUnsignedBytes(file)[7] << 8,
                                                         toUnsignedBytes(file)[8] | toUnsignedBytes(file)[9] << 8, 1);
    } else if (pixReadHeaderMem(toUnsignedBytes(file), file.size(), &format, &width, &height, nullptr, &samples,
                                &hasPalette) != 0) {
        return std::nullopt;
    }
    DecodedImage image{{height, width, samples >= 3 ? 3 : 1}};
    if (!isWithinPixelLimit(image.shape, file))
        return std::nullopt;
    if (format == IFF_WEBP && !options.isLegacy)
        image.orientation = readChunkOrientation(file, false);
    // Only the palette says whether such an image is grey.
    if (!options.minSize && !hasPalette && format != IFF_BMP)
        return image;
    const PixPtr stored(pixReadMem(toUnsignedBytes(file), file.size()));
    const PixPtr plain(stored ? pixRemoveColormap(stored.get(), REMOVE_CMAP_BASED_ON_SRC) : nullptr);
    const PixPtr wide(!plain                           ? nullptr
                      : pixGetDepth(plain.get()) == 16 ? pixConvert16To8(plain.get(), L_MS_BYTE)
                                                       : pixClone(plain.get()));
    const PixPtr colour(wide ? pixConvertTo32(wide.get()) : nullptr);
    if (!colour)
        return std::nullopt;
    image.shape = {pixGetHeight(colour.get()), pixGetWidth(colour.get()), pixGetDepth(plain.get()) > 16 ? 3 : 1};
    image.pixels.reserve(image.shape.size());
    for (const l_uint32 pixel : std::span(pixGetData(colour.get()), image.shape.height * image.shape.width)) {
        for (Index channel = 0; channel < image.shape.channels; ++channel)
            image.pixels.push_back(pixel >> (24 - 8 * channel) & 0xFF);
    }
    return image;
}

std::optional<DecodedImage> decodeImage(std::string_view file, const DecodeOptions& options)
{
    if (file.starts_with("\xFF\xD8"))
        return decodeJpeg(file, options);
    if (file.starts_with("\x89PNG"))
        return decodePng(file, options);
    if (options.isLegacy)
        return decodeWithLeptonica(file, options);
    if (file.starts_with("II") || file.starts_with("MM"))
        return decodeTiff(file, options);
    if (file.starts_with('P'))
        return decodeExtendedNetpbm(file, options);
    if (file.starts_with("BM"))
        return decodeTrueColourBmp(file, options);
    return file.size() > 8 && file.substr(4, 4) == "ftyp" ? decodeAvif(file, options)
                                                          : decodeWithLeptonica(file, options);
}

} // namespace taskscape
