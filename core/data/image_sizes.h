#pragma once

#include "core/data/dataset.h"

namespace taskscape {

/// Whether `redraw` has an empty target. A fetch from image files then decodes no pixels, and gives two features for
/// each row: the height and width of its image under `redraw.orientation`, or zeros if the file is unreadable.
[[nodiscard]] inline bool isSizeRequest(const Redraw& redraw)
{
    return redraw.to.size() == 0;
}

/// The original height and width of each of `rows` under `orientation`, as for `isSizeRequest`. `defaultShape` is that
/// of the rows of a dataset that has no image files.
[[nodiscard]] inline Matrix fetchImageSizes(const Dataset& dataset, const Indices& rows, const Orientation& orientation,
                                            const ImageShape& defaultShape, const Progress& progress = {})
{
    const Redraw request{{}, orientation};
    if (dataset.fetchOriginals)
        return dataset.fetchOriginals(dataset.fileRows(rows), request, progress).features.values();
    if (dataset.deferred && dataset.deferred->redraws)
        return dataset.deferred->fetch(dataset.fileRows(rows), request, progress).features.values();
    const ImageShape shape = request.seen(dataset.image.value_or(defaultShape));
    Matrix sizes(std::ssize(rows), 2);
    sizes.col(0).setConstant(static_cast<double>(shape.height));
    sizes.col(1).setConstant(static_cast<double>(shape.width));
    return sizes;
}

/// `Dataset::shapeText`, but for resized image files their maximum size, as in "up to 480 × 640 colour".
[[nodiscard]] inline std::string describeOriginalShape(const Dataset& dataset)
{
    const std::optional<ImageShape>& fileShape = dataset.imageOrigin.fileShape;
    return fileShape ? "up to " + fileShape->text() : dataset.shapeText();
}

} // namespace taskscape
