#pragma once

#include "core/data/dataset.h"

#include <QImage>

namespace taskscape {

inline constexpr int thumbnailSide = 28;

/// `rows` as images whose longer side is `maxSize`, each at its original aspect ratio. An unreadable file may give a
/// null image, and a table gives none. It may read from disk, so call it on a worker.
[[nodiscard]] std::vector<QImage> makeThumbnails(const NamedDataset& named, const Indices& rows,
                                                 int maxSize = thumbnailSide);

/// The first row of each of the first classes, or the first rows if there are none.
[[nodiscard]] Indices firstOfEachClass(const Dataset& dataset, Index most);

/// One image from each of the first few classes, in a row. Null for a table.
[[nodiscard]] QImage thumbnailStrip(const NamedDataset& named, Index most = 10, int side = thumbnailSide);

} // namespace taskscape
