#include "core/data/pixel_range.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <bit>

namespace taskscape {
namespace {

constexpr double byteWhiteLevel = 255;
constexpr std::array<double, 5> integerWhiteLevels{byteWhiteLevel, 1023, 4095, 16383, 65535};
/// Noise and resampling take the values of 8-bit images up to this.
constexpr double maxNoisyByteValue = 400;

/// The counts are 0 unless the dataset has statistics of its files; `countPixelsEqualTo` gives them.
PixelStatistics getExtremes(const Dataset& dataset)
{
    return dataset.imageOrigin.statistics.value_or(PixelStatistics{dataset.minimum, dataset.maximum});
}

/// `extreme` is the dataset's minimum or its maximum.
Index countPixelsEqualTo(const Dataset& dataset, double extreme)
{
    if (const auto& statistics = dataset.imageOrigin.statistics)
        return extreme == statistics->maximum ? statistics->maximumCount : statistics->minimumCount;
    return visitDense(
        [&](const auto& matrix) { return std::count(matrix.data(), matrix.data() + matrix.size(), extreme); },
        dataset.features->stored);
}

/// Black and white are each the value of many pixels. With noise or an embedding, the extremes are single outliers.
bool reachesBlackAndWhite(const Dataset& dataset)
{
    const PixelStatistics extremes = getExtremes(dataset);
    return countPixelsEqualTo(dataset, extremes.minimum) > 1 && countPixelsEqualTo(dataset, extremes.maximum) > 1;
}

void widen(std::optional<PixelRange>& range, const Dataset& dataset)
{
    const PixelStatistics extremes = getExtremes(dataset);
    range = {std::min(range ? range->low : HUGE_VAL, extremes.minimum),
             std::max(range ? range->high : -HUGE_VAL, extremes.maximum)};
}

/// Whether the values are those of unsigned pixels of 9 to 16 bits, whatever their type.
bool hasHighBitDepth(const Dataset& dataset)
{
    const ImageOrigin& origin = dataset.imageOrigin;
    const PixelStatistics extremes = getExtremes(dataset);
    return !origin.isLegacy() && extremes.minimum >= 0 && extremes.maximum <= integerWhiteLevels.back() &&
           (origin.has16BitStorage || extremes.maximum > maxNoisyByteValue);
}

/// The white level that the files state or, for pixels of more than 8 bits, the option bit-depth.
std::optional<double> getStatedWhiteLevel(const Dataset& dataset)
{
    const ImageOrigin& origin = dataset.imageOrigin;
    if (origin.whiteLevel)
        return origin.whiteLevel;
    return origin.has16BitStorage || getExtremes(dataset).maximum > maxNoisyByteValue ? getRequestedWhiteLevel(origin)
                                                                                      : std::nullopt;
}

/// Several pixels at exactly 2^bits - 1, and none above it, show the bit depth.
bool isSaturated(const Dataset& dataset)
{
    const double maximum = getExtremes(dataset).maximum;
    return maximum == inferWhiteLevel(maximum) && countPixelsEqualTo(dataset, maximum) > 1;
}

/// The range from 0 to the smallest white level that holds the values.
PixelRange inferIntegerRange(double maximum)
{
    return {0, inferWhiteLevel(maximum)};
}

int toBitCount(double whiteLevel)
{
    return std::bit_width(static_cast<unsigned>(whiteLevel));
}

} // namespace

std::string PixelRange::text() const
{
    return fmt::format("[{:.4g}, {:.{}g}]", low, high, high == inferWhiteLevel(high) ? 5 : 4);
}

PixelStatistics computePixelStatistics(std::span<const float> values)
{
    float minimum = HUGE_VALF;
    float maximum = -HUGE_VALF;
    for (const float value : values) {
        if (std::isfinite(value)) {
            minimum = std::min(minimum, value);
            maximum = std::max(maximum, value);
        }
    }
    return {minimum, maximum, std::ranges::count(values, minimum), std::ranges::count(values, maximum)};
}

PixelStatistics mergePixelStatistics(const PixelStatistics& left, const PixelStatistics& right)
{
    PixelStatistics merged{std::min(left.minimum, right.minimum), std::max(left.maximum, right.maximum)};
    for (const PixelStatistics& part : {left, right}) {
        merged.minimumCount += part.minimum == merged.minimum ? part.minimumCount : 0;
        merged.maximumCount += part.maximum == merged.maximum ? part.maximumCount : 0;
    }
    return merged;
}

double inferWhiteLevel(double maximum)
{
    return *std::lower_bound(integerWhiteLevels.begin(), integerWhiteLevels.end() - 1, maximum);
}

std::optional<double> getRequestedWhiteLevel(const ImageOrigin& origin)
{
    return parseNumber<int>(origin.bitDepth).transform([](int bitCount) { return std::exp2(bitCount) - 1; });
}

std::optional<PixelRange> defaultPixelRange(const Dataset& dataset)
{
    if (const auto whiteLevel = getStatedWhiteLevel(dataset))
        return PixelRange{0, *whiteLevel};
    const double minimum = getExtremes(dataset).minimum;
    const double maximum = getExtremes(dataset).maximum;
    const bool isUint8 = dataset.features->scale == 1.0 / 255;
    if (dataset.features->valueBytes() == 1 || (hasHighBitDepth(dataset) && maximum <= byteWhiteLevel))
        return PixelRange{0, maximum == 1 ? 1.0 : maximum == 16 && !isUint8 ? 16.0 : byteWhiteLevel};
    // Noise and resampling carry values somewhat past the ends; that must not change the range.
    const auto isWithin = [&](double low, double high) { return minimum >= low && maximum <= high; };
    if (isWithin(-0.501, 0.501) && minimum < -0.25)
        return PixelRange{-0.5, 0.5};
    if (isWithin(-1.001, 1.001) && minimum < -0.5)
        return PixelRange{-1, 1};
    if (isWithin(-0.75, 1.75))
        return PixelRange{0, 1};
    if (minimum == 0 && maximum == 16)
        return PixelRange{0, 16};
    if (isWithin(-128, 128) && minimum < -64 && maximum > 64 && minimum < -0.75 * maximum)
        return PixelRange{-128, 127};
    if (isWithin(-128, maxNoisyByteValue) && maximum > 32 && minimum > -0.5 * maximum)
        return PixelRange{0, byteWhiteLevel};
    if (isWithin(0, 65535) && maximum > 4095)
        return PixelRange{0, 65535};
    return std::nullopt;
}

std::optional<PixelRange> sharedPixelRange(const std::vector<NamedDataset>& datasets)
{
    std::vector<PixelRange> known{{0, 1}, {0, byteWhiteLevel}};
    std::optional<PixelRange> ofHighBitDepth;
    std::optional<PixelRange> ofPixels;
    std::optional<PixelRange> ofNoise;
    for (const NamedDataset& named : datasets) {
        const Dataset& dataset = *named.dataset;
        if (hasHighBitDepth(dataset) && getExtremes(dataset).maximum > byteWhiteLevel && !getStatedWhiteLevel(dataset))
            widen(ofHighBitDepth, dataset);
        else if (const auto usual = defaultPixelRange(dataset))
            known.push_back(*usual);
        else
            widen(reachesBlackAndWhite(dataset) ? ofPixels : ofNoise, dataset);
    }
    // Signed or noisy values above 255 are in the same units as the high bit depth ones, so they share one range.
    if (ofHighBitDepth && ofPixels && ofPixels->high > byteWhiteLevel)
        return PixelRange{std::min(ofPixels->low, ofHighBitDepth->low), std::max(ofPixels->high, ofHighBitDepth->high)};
    if (ofHighBitDepth && !ofPixels && (!ofNoise || ofNoise->high > byteWhiteLevel))
        return inferIntegerRange(ofHighBitDepth->high);
    if (ofPixels || !ofNoise)
        return ofPixels;
    // Noise spreads values past the range that they had, which is likeliest the widest that they span.
    return std::ranges::max(known, {}, [&](const PixelRange& range) {
        return range.low >= ofNoise->low && range.high <= ofNoise->high ? range.high - range.low : 0;
    });
}

PixelRange getPixelRange(const NamedDataset& named, const std::optional<PixelRange>& shared)
{
    const Dataset& dataset = *named.dataset;
    const double maximum = getExtremes(dataset).maximum;
    const bool isSharedWide = shared && shared->high > byteWhiteLevel;
    const bool isSharedInteger = isSharedWide && shared == inferIntegerRange(shared->high);
    if (hasHighBitDepth(dataset) && !getStatedWhiteLevel(dataset)) {
        if (isSharedWide && !(isSharedInteger && isSaturated(dataset)))
            return *shared;
        if (maximum > byteWhiteLevel)
            return inferIntegerRange(maximum);
    }
    const std::optional<PixelRange> usual = defaultPixelRange(dataset);
    // Standardised values do not belong in a library's range for 16-bit integers.
    const bool usesShared = shared && (!isSharedInteger || maximum > byteWhiteLevel || dataset.imageOrigin.isLegacy());
    PixelRange range = usual ? *usual : usesShared ? *shared : sharedPixelRange({named}).value();
    if (range.high == range.low)
        range.high += std::max(1.0, std::abs(range.low));
    return range;
}

std::optional<Diagnostic> diagnoseBitDepth(const NamedDataset& named, const std::optional<PixelRange>& shared)
{
    const Dataset& dataset = *named.dataset;
    if (!hasHighBitDepth(dataset) || getStatedWhiteLevel(dataset))
        return std::nullopt;
    const double maximum = getExtremes(dataset).maximum;
    const PixelRange range = getPixelRange(named, shared);
    const int bitCount = std::max(toBitCount(inferWhiteLevel(maximum)), 10);
    if (range != inferIntegerRange(range.high) || toBitCount(range.high) <= bitCount)
        return std::nullopt;
    return makeWarning("ambiguous-bit-depth",
                       fmt::format("Its maximum pixel value is {}, but it is scaled from {} like the other tasks, so "
                                   "it counts as darker. If it has {} bits instead, set {} for its source.",
                                   maximum, range.text(), bitCount, citeOption("bit-depth", std::to_string(bitCount))));
}

/// Floats that are bytes in disguise become bytes again: their products are faster, and a copy stays a copy.
Features toUnitRange(Features features, const PixelRange& range)
{
    const double span = range.high - range.low;
    if (features.bytes()) {
        features.scale = 1 / span;
        features.offset = 0 - range.low / span;
        return features;
    }
    visitDense(
        [&]<typename T>(MatrixOf<T>& matrix) {
            if constexpr (std::is_floating_point_v<T>) {
                const auto level = [&](T value) { return (value - range.low) / span * 255; };
                const auto nearestByte = [&](T value) {
                    return static_cast<std::uint8_t>(std::min(255.0, std::max(0.0, level(value) + 0.5)));
                };
                constexpr double floatRounding = 1e-4;
                if (std::all_of(matrix.data(), matrix.data() + matrix.size(),
                                [&](T value) { return std::abs(level(value) - nearestByte(value)) < floatRounding; }))
                    features = {MatrixOf<std::uint8_t>(matrix.unaryExpr(nearestByte)), 1.0 / 255};
                else if (range != PixelRange{})
                    matrix = ((matrix.template cast<double>().array() - range.low) / span).template cast<T>();
            }
        },
        features.stored);
    return features;
}

} // namespace taskscape
