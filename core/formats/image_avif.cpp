#include "core/base/limits.h"
#include "core/formats/image_decoders.h"

#include <avif/avif.h>

namespace taskscape {
namespace {

/// The rotation, in anticlockwise quarter turns, comes before the mirroring.
Orientation readAvifOrientation(const avifImage& image)
{
    constexpr std::array exifCodes{1, 8, 3, 6};
    const Orientation rotation =
        toOrientation(exifCodes.at(image.transformFlags & AVIF_TRANSFORM_IROT ? image.irot.angle % 4 : 0));
    // The field's name differs between versions of libavif.
    const auto [mirrorAxis] = image.imir;
    return image.transformFlags & AVIF_TRANSFORM_IMIR ? rotation.then({false, mirrorAxis == 1, mirrorAxis == 0})
                                                      : rotation;
}

/// `Stored` has the image's bit depth.
template <typename Stored, typename Out>
bool convertToRgb(const avifImage& source, const ImageShape& shape, std::vector<Out>& output)
{
    // libyuv converts to four channels with interpolated chroma, but not to three.
    constexpr Index storedChannelCount = 4;
    std::vector<Stored> stored(shape.height * shape.width * storedChannelCount);
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, &source);
    rgb.pixels = reinterpret_cast<std::uint8_t*>(stored.data());
    rgb.rowBytes = shape.width * storedChannelCount * sizeof(Stored);
    if (avifImageYUVToRGB(&source, &rgb) != AVIF_RESULT_OK)
        return false;
    output.resize(shape.size());
    copyChannels(stored.data(), storedChannelCount, output.data(), shape.channels, shape.height * shape.width,
                 shape.channels);
    return true;
}

} // namespace

std::optional<DecodedImage> decodeAvif(std::string_view file, const DecodeOptions& options)
{
    const std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)> decoder(avifDecoderCreate(), avifDecoderDestroy);
    // Early encoders omitted properties that strict parsing requires.
    decoder->strictFlags = AVIF_STRICT_DISABLED;
    decoder->ignoreExif = AVIF_TRUE;
    decoder->ignoreXMP = AVIF_TRUE;
    decoder->imageSizeLimit = static_cast<std::uint32_t>(maxImagePixels);
    if (avifDecoderSetIOMemory(decoder.get(), toUnsignedBytes(file), file.size()) != AVIF_RESULT_OK ||
        avifDecoderParse(decoder.get()) != AVIF_RESULT_OK ||
        !isWithinPixelLimit({decoder->image->height, decoder->image->width}, file) ||
        (options.minSize && avifDecoderNextImage(decoder.get()) != AVIF_RESULT_OK))
        return std::nullopt;
    const avifImage& source = *decoder->image;
    DecodedImage image{{source.height, source.width, source.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3},
                       readAvifOrientation(source),
                       {source.depth > 8 ? SampleType::Integer16 : SampleType::Byte, std::exp2(source.depth) - 1},
                       decoder->imageCount > 1};
    if (options.minSize && !(source.depth > 8 ? convertToRgb<std::uint16_t>(source, image.shape, image.samples)
                                              : convertToRgb<std::uint8_t>(source, image.shape, image.pixels)))
        return std::nullopt;
    return image;
}

} // namespace taskscape
