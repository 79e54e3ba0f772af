#pragma once

#include "core/data/features.h"

#include <cmath>
#include <optional>

namespace taskscape {

struct ImageShape {
    Index height = 0;
    Index width = 0;
    Index channels = 1;
    /// Whether a row holds one channel after another, rather than one pixel after another.
    bool planar = false;

    bool operator==(const ImageShape&) const = default;
    [[nodiscard]] Index size() const { return height * width * channels; }
    [[nodiscard]] Index offset(Index y, Index x, Index channel) const
    {
        return planar ? (channel * height + y) * width + x : (y * width + x) * channels + channel;
    }
    /// "28 × 28 grey"
    [[nodiscard]] std::string text() const;
};

/// The extremes of the finite pixel values, and how many pixels have each.
struct PixelStatistics {
    double minimum = HUGE_VAL;
    double maximum = -HUGE_VAL;
    Index minimumCount = 0;
    Index maximumCount = 0;
};

/// The value of the reading option bit-depth under which images are read as version 1 of the project format read them.
inline constexpr std::string_view legacyBitDepth = "legacy";

/// What is known of a dataset's images besides their pixels.
struct ImageOrigin {
    /// The maximum height and width of the image files, if the dataset presents them at another size.
    std::optional<ImageShape> fileShape;
    /// The reading option bit-depth: empty, "auto", a number of bits, or `legacyBitDepth`.
    std::string bitDepth;
    /// Whether the source stores 16-bit integers. `Features` narrows them to bytes if all are below 256.
    bool has16BitStorage = false;
    /// The value of white, if the files state it.
    std::optional<double> whiteLevel;
    /// Of image files of more than 8 bits at their original size, since resizing shrinks the range.
    std::optional<PixelStatistics> statistics;

    [[nodiscard]] bool isLegacy() const { return bitDepth == legacyBitDepth; }
};

/// Applied in this order.
struct Orientation {
    /// Swaps rows and columns, as EMNIST's files need.
    bool transposed = false;
    /// Swaps left and right.
    bool mirrored = false;
    /// Swaps top and bottom.
    bool flipped = false;

    bool operator==(const Orientation&) const = default;
    [[nodiscard]] Hash hash() const { return computeHash(transposed, mirrored, flipped); }
    /// This one, and then the other.
    [[nodiscard]] Orientation then(const Orientation& next) const
    {
        return {transposed != next.transposed, (next.transposed ? flipped : mirrored) != next.mirrored,
                (next.transposed ? mirrored : flipped) != next.flipped};
    }
};

/// How a pretrained model resizes an image before it keeps the centre.
struct ModelResize {
    enum class Filter { Bilinear, Bicubic };
    /// The libraries round filter weights and crop offsets differently, which changes pixels by one level.
    enum class Library { Torchvision, Pillow };

    Filter filter = Filter::Bilinear;
    Library library = Library::Torchvision;
    /// The size before the crop. If `width` is 0, `height` is that of the shorter side, and the aspect ratio is kept.
    Index height = 0;
    Index width = 0;
};

struct Redraw {
    /// Not planar.
    ImageShape to;
    Orientation orientation = {};
    /// The side of the central square that is kept, as a share of the shorter side; 0 keeps everything.
    double crop = 0;
    /// If set, it replaces the bilinear filter, and `to` is the size of its crop.
    std::optional<ModelResize> modelResize = {};

    /// An image's shape once it is turned and cropped.
    [[nodiscard]] ImageShape seen(ImageShape from) const;
    [[nodiscard]] bool changes(const ImageShape& from) const
    {
        return modelResize || from != to || seen(from) != from || orientation != Orientation{};
    }
};

/// Redraws each image in another shape: bilinear, antialiased when it shrinks. Grey is repeated to make colour,
/// colour is weighted by luminance to make grey, and alpha is dropped. Bytes are rounded to bytes again.
[[nodiscard]] Features redrawImages(const Features& images, const ImageShape& from, const Redraw& redraw);
void redrawImage(const std::uint8_t* image, const ImageShape& from, const Redraw& redraw, std::uint8_t* out);
void redrawImage(const float* image, const ImageShape& from, const Redraw& redraw, float* out);

} // namespace taskscape
