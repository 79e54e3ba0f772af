#pragma once

#include "core/data/dataset.h"

namespace taskscape {

/// The stored values that stand for black and white.
struct PixelRange {
    double low = 0;
    double high = 1;

    bool operator==(const PixelRange&) const = default;
    [[nodiscard]] std::string text() const;
};

[[nodiscard]] PixelStatistics computePixelStatistics(std::span<const float> values);
[[nodiscard]] PixelStatistics mergePixelStatistics(const PixelStatistics& left, const PixelStatistics& right);

/// The white level of the smallest of 8, 10, 12, 14 and 16 bits that holds `maximum`; 65,535 if none does.
[[nodiscard]] double inferWhiteLevel(double maximum);
/// The white level that the reading option bit-depth gives, if it is a number.
[[nodiscard]] std::optional<double> getRequestedWhiteLevel(const ImageOrigin& origin);

/// The range that the source states, or else the conventional range that the values fit, if there is one.
[[nodiscard]] std::optional<PixelRange> defaultPixelRange(const Dataset& dataset);
/// One range for all datasets whose own is unknown, so that their differences in brightness are preserved. Those are
/// the datasets that fit no conventional range, and those of more than 8 bits whose bit depth is not evident.
[[nodiscard]] std::optional<PixelRange> sharedPixelRange(const std::vector<NamedDataset>& datasets);
/// The dataset's own range if it is known, or else `shared`.
[[nodiscard]] PixelRange getPixelRange(const NamedDataset& named, const std::optional<PixelRange>& shared);
/// A warning if `shared` has more bits than the dataset's values need: it is either darker or of a lower bit depth.
[[nodiscard]] std::optional<Diagnostic> diagnoseBitDepth(const NamedDataset& named,
                                                         const std::optional<PixelRange>& shared);

/// Nothing is clipped.
[[nodiscard]] Features toUnitRange(Features features, const PixelRange& range);

} // namespace taskscape
