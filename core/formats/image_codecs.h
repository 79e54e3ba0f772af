#pragma once

#include "core/data/image.h"

#include <optional>

namespace taskscape {

enum class SampleType {
    /// Unsigned, of at most 8 bits.
    Byte,
    /// Integers of 9 to 16 bits.
    Integer16,
    /// Floats and all other integers.
    Real,
};

struct SampleFormat {
    SampleType type = SampleType::Byte;
    /// The value of white, if the file states it. A 16-bit container does not, since cameras often fill only 12 bits.
    std::optional<double> whiteLevel = 255;

    bool operator==(const SampleFormat&) const = default;
};

/// Grey or RGB, with interleaved channels and without alpha.
struct DecodedImage {
    ImageShape shape;
    /// What makes it upright.
    Orientation orientation = {};
    SampleFormat format = {};
    /// Whether the file has further pages, frames or bands, which are not decoded.
    bool hasUnusedPlanes = false;
    /// For SampleType::Byte.
    std::vector<std::uint8_t> pixels = {};
    /// For the other sample types, with their stored values.
    std::vector<float> samples = {};
};

struct DecodeOptions {
    /// A JPEG may be reduced by its decoder, to no less than this height and width. If empty, only the header is read.
    std::optional<Index> minSize = {};
    /// As for `legacyBitDepth`: every image is decoded to bytes, and a 16-bit sample keeps only its high byte.
    bool isLegacy = false;
};

/// Recognises the format by content. Empty if the file is damaged, is in no supported format, or has more than
/// `maxImagePixels`.
[[nodiscard]] std::optional<DecodedImage> decodeImage(std::string_view file, const DecodeOptions& options);

} // namespace taskscape
