#pragma once

#include "core/figure/figure.h"

namespace taskscape {

/// The maximum width of a text in a file of results, in columns. The row number identifies the full text.
inline constexpr Index maxExportedTextWidth = 1000;

/// Whether the result's features encode text, and it has the datasets that hold that text.
[[nodiscard]] bool hasOriginalTexts(const Result& result);
/// The text of a task's sampled row. Requires `hasOriginalTexts`.
[[nodiscard]] const std::string& getOriginalText(const Result& result, Index task, Index row);

/// Whether the result's features are an encoder's or principal components of images, and it has their datasets.
[[nodiscard]] bool hasOriginalImages(const Result& result);
/// `rows` of an image dataset, from its files if it has any, reduced to at most `maxSize` pixels in each direction.
/// Each keeps its own aspect ratio. A row that cannot be read gets an empty picture.
[[nodiscard]] std::vector<Picture> loadOriginalImages(const NamedDataset& named, const Indices& rows, Index maxSize);

} // namespace taskscape
