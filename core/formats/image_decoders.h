#pragma once

// What the files behind `decodeImage` share.

#include "core/formats/image_codecs.h"

namespace taskscape {

/// Each has the contract of `decodeImage`.
using ImageDecoder = std::optional<DecodedImage>(std::string_view file, const DecodeOptions& options);
/// The BMP and Netpbm decoders take the variants that Leptonica decodes wrongly or not at all, and pass it the rest.
ImageDecoder decodeTiff, decodeAvif, decodeTrueColourBmp, decodeExtendedNetpbm, decodeWithLeptonica;

[[nodiscard]] inline const std::uint8_t* toUnsignedBytes(std::string_view file)
{
    return reinterpret_cast<const std::uint8_t*>(file.data());
}

/// Whether a file of this size can hold an image of this shape, within the limits of docs/limits.md.
[[nodiscard]] bool isWithinPixelLimit(const ImageShape& shape, std::string_view file);

/// From the code, 1 to 8, that EXIF and TIFF use.
[[nodiscard]] Orientation toOrientation(int code);

/// Copies the first `channelCount` samples of each pixel. The strides are in samples for each pixel.
template <typename In, typename Out>
void copyChannels(const In* __restrict input, Index inputStride, Out* __restrict output, Index outputStride,
                  Index pixelCount, Index channelCount)
{
    if (inputStride == channelCount && outputStride == channelCount) {
        for (Index index = 0; index < pixelCount * channelCount; ++index)
            output[index] = static_cast<Out>(input[index]);
        return;
    }
    for (Index channel = 0; channel < channelCount; ++channel) {
        for (Index pixel = 0; pixel < pixelCount; ++pixel)
            output[pixel * outputStride + channel] = static_cast<Out>(input[pixel * inputStride + channel]);
    }
}

} // namespace taskscape
