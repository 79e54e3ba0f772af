#include "ui/state/thumbnails.h"

#include "core/data/feature_space.h"
#include "core/figure/original_samples.h"

#include <QPainter>

namespace taskscape {
namespace {

/// Scales `image` to fit a square of `size` pixels, at the aspect ratio of `originalSize`.
QImage scaleToFit(const QImage& image, QSize originalSize, int size)
{
    const int decodedSize = std::max(image.width(), image.height());
    // Pixels stay sharp unless the factor would make their widths visibly uneven.
    const bool isSharp = size % decodedSize == 0 || size >= 4 * decodedSize;
    return image.scaled(originalSize.scaled(size, size, Qt::KeepAspectRatio).expandedTo({1, 1}), Qt::IgnoreAspectRatio,
                        isSharp ? Qt::FastTransformation : Qt::SmoothTransformation);
}

std::vector<QImage> loadFileThumbnails(const NamedDataset& named, const Indices& rows, int size)
{
    std::vector<QImage> images;
    for (const Picture& picture : loadOriginalImages(named, rows, size)) {
        QImage& image = images.emplace_back(static_cast<int>(picture.width), static_cast<int>(picture.height),
                                            QImage::Format_RGB32);
        if (image.isNull())
            continue;
        std::memcpy(image.bits(), picture.pixels.data(), image.sizeInBytes());
        image = scaleToFit(image, image.size(), size);
    }
    return images;
}

} // namespace

std::vector<QImage> makeThumbnails(const NamedDataset& named, const Indices& rows, int maxSize)
{
    const Dataset& dataset = *named.dataset;
    const auto shape = shapeAsPicture(dataset);
    if (!shape || rows.empty())
        return {};
    // The dataset presents such files as squares of a reduced size.
    if (dataset.imageOrigin.fileShape)
        return loadFileThumbnails(named, rows, maxSize);
    const ImageShape upright = Redraw{{}, named.getOrientation()}.seen(*shape);
    const QSize originalSize(static_cast<int>(upright.width), static_cast<int>(upright.height));
    const QSize size =
        originalSize.scaled(maxSize, maxSize, Qt::KeepAspectRatio).boundedTo(originalSize).expandedTo({1, 1});
    const Matrix values = redrawImages({dataset.fetch(rows).features.stored}, *shape,
                                       {{size.height(), size.width(), 3}, named.getOrientation()})
                              .values();
    const PixelRange range = getPixelRange(named, PixelRange{dataset.minimum, dataset.maximum});
    const double span = range.high - range.low;
    const MatrixOf<uchar> bytes = values.unaryExpr([&](double value) {
        return static_cast<uchar>(std::min(255.0, std::max(0.0, (value - range.low) / span * 255 + 0.5)));
    });
    std::vector<QImage> images;
    for (const auto& pixels : bytes.rowwise()) {
        const QImage image(pixels.data(), size.width(), size.height(), qsizetype{3} * size.width(),
                           QImage::Format_RGB888);
        images.push_back(scaleToFit(image.convertToFormat(QImage::Format_RGB32), originalSize, maxSize));
    }
    return images;
}

Indices firstOfEachClass(const Dataset& dataset, Index most)
{
    if (!dataset.isLabelled())
        return firstIndices(std::min(most, dataset.rows()));
    Indices rows(std::min(most, std::ssize(dataset.labels.names)));
    for (auto row = static_cast<std::int32_t>(dataset.rows()); row-- > 0;) {
        if (const auto code = dataset.labels.codes[row]; code < std::ssize(rows))
            rows[code] = row;
    }
    return rows;
}

QImage thumbnailStrip(const NamedDataset& named, Index most, int side)
{
    const std::vector<QImage> images = makeThumbnails(named, firstOfEachClass(*named.dataset, most), side);
    if (images.empty())
        return {};
    QImage strip(static_cast<int>(images.size()) * side, side, QImage::Format_ARGB32_Premultiplied);
    strip.fill(Qt::transparent);
    QPainter painter(&strip);
    for (int k = 0; k < std::ssize(images); ++k)
        painter.drawImage(k * side + (side - images[k].width()) / 2, (side - images[k].height()) / 2, images[k]);
    painter.end();
    return strip;
}

} // namespace taskscape
