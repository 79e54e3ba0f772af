#pragma once

#include "core/persistence/save_columns.h"
#include "core/persistence/save_destination.h"

namespace taskscape {

/// Throws InputError unless `format` can hold the features of all `parts` together. It reads no rows.
void checkFeaturesFit(const std::vector<SavePart>& parts, SaveFormat format);

/// The feature array of each part, or none if the features are saved as the columns of tables. Except in an image
/// directory, all have one shape. Appends a warning if pixels are resampled for that.
[[nodiscard]] std::vector<SourceColumn> makeFeatureColumns(const std::vector<SavePart>& parts, SaveFormat format,
                                                           SourceReader& reader, Diagnostics& warnings);

/// The axes of one image: H × W, H × W × C, or C × H × W if it is planar.
[[nodiscard]] std::vector<Index> getImageAxes(const ImageShape& image);

} // namespace taskscape
