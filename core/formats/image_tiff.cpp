#include "core/formats/image_decoders.h"

#include <tiffio.h>

namespace taskscape {
namespace {

/// A TIFF file in memory, open in libtiff, which prints nothing about it.
class TiffFile {
public:
    explicit TiffFile(std::string_view bytes) : m_bytes(bytes)
    {
        const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                       TIFFOpenOptionsFree);
        const auto ignoreMessage = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), ignoreMessage, nullptr);
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignoreMessage, nullptr);
        TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), (256 << 20) + std::ssize(bytes));
        m_tiff.reset(TIFFClientOpenExt(
            "image", "r", this, readBytes, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seekTo,
            [](thandle_t) { return 0; }, getSize, mapBytes, [](thandle_t, void*, toff_t) {}, options.get()));
    }
    TiffFile(const TiffFile&) = delete;
    TiffFile& operator=(const TiffFile&) = delete;

    /// Null if the header is damaged.
    [[nodiscard]] TIFF* get() const { return m_tiff.get(); }

    /// `T` must be the tag's type in libtiff.
    template <typename T>
    [[nodiscard]] T getField(ttag_t tag, T fallback = 0) const
    {
        TIFFGetFieldDefaulted(get(), tag, &fallback);
        return fallback;
    }

private:
    static tmsize_t readBytes(thandle_t handle, void* buffer, tmsize_t size)
    {
        auto& file = *static_cast<TiffFile*>(handle);
        const std::size_t count =
            file.m_bytes.copy(static_cast<char*>(buffer), size, std::min<toff_t>(file.m_offset, file.m_bytes.size()));
        file.m_offset += count;
        return static_cast<tmsize_t>(count);
    }

    static toff_t seekTo(thandle_t handle, toff_t offset, int origin)
    {
        auto& file = *static_cast<TiffFile*>(handle);
        return file.m_offset = offset + (origin == SEEK_CUR ? file.m_offset : origin == SEEK_END ? getSize(handle) : 0);
    }

    static toff_t getSize(thandle_t handle) { return static_cast<TiffFile*>(handle)->m_bytes.size(); }

    /// libtiff never writes to a mapping.
    static int mapBytes(thandle_t handle, void** start, toff_t* size)
    {
        *start = const_cast<char*>(static_cast<TiffFile*>(handle)->m_bytes.data());
        *size = getSize(handle);
        return 1;
    }

    std::string_view m_bytes;
    toff_t m_offset = 0;
    std::unique_ptr<TIFF, decltype(&TIFFClose)> m_tiff{nullptr, TIFFClose};
};

struct TiffSampleLayout {
    int bitCount = 0;
    int sampleFormat = SAMPLEFORMAT_UINT;
    Index samplesPerPixel = 1;
    /// The type of the first sample after the grey or colour ones.
    int extraSampleType = EXTRASAMPLE_UNSPECIFIED;

    [[nodiscard]] bool isUnsigned() const
    {
        return sampleFormat == SAMPLEFORMAT_UINT || sampleFormat == SAMPLEFORMAT_VOID;
    }
    /// As in a 12-bit file, whose samples cross byte boundaries.
    [[nodiscard]] bool isPacked() const { return isUnsigned() && bitCount > 8 && bitCount < 16; }
};

TiffSampleLayout readSampleLayout(const TiffFile& tiff)
{
    std::uint16_t extraCount = 0;
    const std::uint16_t* extraTypes = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extraCount, &extraTypes);
    return {tiff.getField<std::uint16_t>(TIFFTAG_BITSPERSAMPLE), tiff.getField<std::uint16_t>(TIFFTAG_SAMPLEFORMAT),
            tiff.getField<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
            extraCount > 0 ? extraTypes[0] : EXTRASAMPLE_UNSPECIFIED};
}

/// `input` has two readable bytes after its last sample. The most significant bit comes first.
void unpackSamples(const std::uint8_t* input, int bitCount, std::span<std::uint16_t> output)
{
    Index bitOffset = 0;
    for (std::uint16_t& sample : output) {
        const std::uint8_t* bytes = input + bitOffset / 8;
        const unsigned window = bytes[0] << 16 | bytes[1] << 8 | bytes[2];
        sample = window >> (24 - bitOffset % 8 - bitCount) & ((1U << bitCount) - 1);
        bitOffset += bitCount;
    }
}

/// Decodes the first `shape.channels` samples of each pixel, from strips or tiles. Returns false on damage.
template <typename Stored, typename Out>
bool readBlocks(const TiffFile& tiff, const TiffSampleLayout& layout, const ImageShape& shape, std::vector<Out>& output)
{
    const bool isTiled = TIFFIsTiled(tiff.get()) != 0;
    const bool isPlanar = tiff.getField<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const Index blockWidth = isTiled ? tiff.getField<std::uint32_t>(TIFFTAG_TILEWIDTH) : shape.width;
    const Index blockHeight = isTiled
                                  ? tiff.getField<std::uint32_t>(TIFFTAG_TILELENGTH)
                                  : std::min<Index>(tiff.getField<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), shape.height);
    const Index stride = isPlanar ? 1 : layout.samplesPerPixel;
    const Index rowBytes = divideUp(blockWidth * stride * layout.bitCount, 8);
    // A tile may be larger than the image, but a header must not be able to request any amount of memory.
    const Index maxBlockBytes = (64 << 20) + 2 * shape.size() * Index{sizeof(Stored)};
    if (blockWidth == 0 || blockHeight == 0 || blockHeight > maxBlockBytes / rowBytes)
        return false;
    std::vector<Stored> block(blockHeight * rowBytes / sizeof(Stored) + 2);
    std::vector<std::uint16_t> unpacked(layout.isPacked() ? blockWidth * stride : 0);
    output.resize(shape.size());

    const auto readBlock = [&](Index plane, Index top, Index left) {
        const Index rowCount = std::min(blockHeight, shape.height - top);
        const Index byteCount = (isTiled ? blockHeight : rowCount) * rowBytes;
        if ((isTiled ? TIFFReadEncodedTile(tiff.get(), TIFFComputeTile(tiff.get(), left, top, 0, plane), block.data(),
                                           byteCount)
                     : TIFFReadEncodedStrip(tiff.get(), TIFFComputeStrip(tiff.get(), top, plane), block.data(),
                                            byteCount)) != byteCount)
            return false;
        for (Index row = 0; row < rowCount; ++row) {
            const auto copyRow = [&](const auto* samples) {
                copyChannels(samples, stride, &output[shape.offset(top + row, left, plane)], shape.channels,
                             std::min(blockWidth, shape.width - left), isPlanar ? 1 : shape.channels);
            };
            if (layout.isPacked()) {
                unpackSamples(reinterpret_cast<const std::uint8_t*>(block.data()) + row * rowBytes, layout.bitCount,
                              unpacked);
                copyRow(unpacked.data());
            } else {
                copyRow(&block[row * blockWidth * stride]);
            }
        }
        return true;
    };
    for (Index plane = 0; plane < (isPlanar ? shape.channels : 1); ++plane) {
        for (Index top = 0; top < shape.height; top += blockHeight) {
            for (Index left = 0; left < shape.width; left += blockWidth) {
                if (!readBlock(plane, top, left))
                    return false;
            }
        }
    }
    return true;
}

using TiffSampleReader = bool(const TiffFile&, const TiffSampleLayout&, const ImageShape&, std::vector<float>&);

/// Null for a type that is not supported.
TiffSampleReader* findSampleReader(const TiffSampleLayout& layout)
{
    const bool isFloat = layout.sampleFormat == SAMPLEFORMAT_IEEEFP;
    const bool isSigned = layout.sampleFormat == SAMPLEFORMAT_INT;
    if (!isFloat && !isSigned && !layout.isUnsigned())
        return nullptr;
    switch (layout.isPacked() ? 16 : layout.bitCount) {
    case 8:
        return isSigned ? readBlocks<std::int8_t, float> : nullptr;
    case 16:
        return isFloat    ? readBlocks<Eigen::half, float>
               : isSigned ? readBlocks<std::int16_t, float>
                          : readBlocks<std::uint16_t, float>;
    case 32:
        return isFloat    ? readBlocks<float, float>
               : isSigned ? readBlocks<std::int32_t, float>
                          : readBlocks<std::uint32_t, float>;
    case 64:
        return isFloat    ? readBlocks<double, float>
               : isSigned ? readBlocks<std::int64_t, float>
                          : readBlocks<std::uint64_t, float>;
    default:
        return nullptr;
    }
}

/// Divides each pixel by its alpha, which follows its `channelCount` other samples, and removes the alpha.
template <typename T>
void removePremultipliedAlpha(std::vector<T>& samples, Index channelCount, double opaqueAlpha)
{
    auto output = samples.begin();
    for (auto pixel = samples.begin(); pixel != samples.end(); pixel += channelCount + 1) {
        const double factor = pixel[channelCount] > 0 ? opaqueAlpha / pixel[channelCount] : 1;
        for (Index channel = 0; channel < channelCount; ++channel) {
            const double value = pixel[channel] * factor;
            *output++ = static_cast<T>(std::is_integral_v<T> ? std::min(std::round(value), opaqueAlpha) : value);
        }
    }
    samples.erase(output, samples.end());
}

/// For a palette, fewer than 8 bits, or a colour space such as YCbCr or CMYK.
std::optional<DecodedImage> decodeConvertedTiff(const TiffFile& tiff, DecodedImage image, std::string_view file,
                                                const DecodeOptions& options)
{
    // Leptonica tells a grey palette from a coloured one, but reads no tiles and no BigTIFF.
    if (TIFFIsTiled(tiff.get()) == 0) {
        if (auto decoded = decodeWithLeptonica(file, options)) {
            decoded->hasUnusedPlanes = image.hasUnusedPlanes;
            return decoded;
        }
    }
    if (!options.minSize)
        return image;
    std::vector<std::uint32_t> raster(image.shape.height * image.shape.width);
    // Requesting the file's own orientation leaves the rows as they are stored.
    if (TIFFReadRGBAImageOriented(tiff.get(), image.shape.width, image.shape.height, raster.data(),
                                  tiff.getField<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 0)
        return std::nullopt;
    image.pixels.reserve(image.shape.size());
    for (const std::uint32_t pixel : raster) {
        for (Index channel = 0; channel < image.shape.channels; ++channel)
            image.pixels.push_back(pixel >> 8 * channel & 0xFF);
    }
    return image;
}

} // namespace

std::optional<DecodedImage> decodeTiff(std::string_view file, const DecodeOptions& options)
{
    const TiffFile tiff(file);
    if (!tiff.get())
        return std::nullopt;
    const TiffSampleLayout layout = readSampleLayout(tiff);
    const int photometric = tiff.getField<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    const bool isGrey = photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE;
    // GDAL and tifffile mark three bands as grey with extra samples, unless they are told that the bands are colours.
    const Index channelCount = isGrey && layout.samplesPerPixel < 3 ? 1 : 3;
    DecodedImage image{{tiff.getField<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                        tiff.getField<std::uint32_t>(TIFFTAG_IMAGEWIDTH), channelCount},
                       toOrientation(tiff.getField<std::uint16_t>(TIFFTAG_ORIENTATION))};
    if (!isWithinPixelLimit(image.shape, file))
        return std::nullopt;
    image.hasUnusedPlanes = TIFFLastDirectory(tiff.get()) == 0;
    if ((!isGrey && photometric != PHOTOMETRIC_RGB) || layout.bitCount < 8)
        return decodeConvertedTiff(tiff, std::move(image), file, options);

    const bool isByte = layout.isUnsigned() && layout.bitCount == 8;
    TiffSampleReader* readSamples = findSampleReader(layout);
    if (layout.samplesPerPixel < channelCount || (!isByte && !readSamples))
        return std::nullopt;
    const bool isFloat = layout.sampleFormat == SAMPLEFORMAT_IEEEFP;
    const double maxValue = isFloat ? 1 : std::exp2(layout.bitCount - (layout.isUnsigned() ? 0 : 1)) - 1;
    const bool isInverted = photometric == PHOTOMETRIC_MINISWHITE;
    if (!isByte)
        image.format = {!isFloat && layout.bitCount > 8 && layout.bitCount <= 16 ? SampleType::Integer16
                                                                                 : SampleType::Real,
                        layout.isPacked() || isInverted ? std::optional(maxValue) : std::nullopt};
    const bool hasAlpha = layout.samplesPerPixel > channelCount && layout.extraSampleType != EXTRASAMPLE_UNSPECIFIED;
    image.hasUnusedPlanes |= layout.samplesPerPixel > channelCount + (hasAlpha ? 1 : 0);
    if (!options.minSize)
        return image;

    const bool isPremultiplied = hasAlpha && layout.extraSampleType == EXTRASAMPLE_ASSOCALPHA;
    const ImageShape decodedShape{image.shape.height, image.shape.width, channelCount + (isPremultiplied ? 1 : 0)};
    if (!(isByte ? readBlocks<std::uint8_t>(tiff, layout, decodedShape, image.pixels)
                 : readSamples(tiff, layout, decodedShape, image.samples)))
        return std::nullopt;
    const auto finishSamples = [&]<typename T>(std::vector<T>& samples) {
        if (isPremultiplied)
            removePremultipliedAlpha(samples, channelCount, maxValue);
        if (isInverted)
            std::ranges::transform(samples, samples.begin(),
                                   [&](T sample) { return static_cast<T>(maxValue - sample); });
    };
    isByte ? finishSamples(image.pixels) : finishSamples(image.samples);
    return image;
}

} // namespace taskscape
