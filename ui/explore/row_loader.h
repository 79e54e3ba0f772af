#pragma once

#include "ui/explore/explore_model.h"

#include <QCache>
#include <QImage>

namespace taskscape {

/// What a view cannot read of a row on the window's thread.
struct LoadedRow {
    /// Null unless the row is an image.
    QImage image;
    /// The size that was requested for `image`, in device pixels.
    int imageSize = 0;
    /// The row's features, if its dataset is deferred. Null too if the row could not be read.
    FeaturesPtr features;
};

/// Decodes and caches the rows that one widget paints, and repaints it when they arrive.
class RowLoader : public QObject {
    Q_OBJECT

public:
    RowLoader(const ExploreModel& model, QWidget* view);

    /// Null until the row is loaded. An image of another size is returned until one of `imageSize` is ready.
    /// With an `imageSize` of 0, no image is decoded. The pointer is valid until control returns to the event loop.
    [[nodiscard]] const LoadedRow* requestRow(Index row, int imageSize);
    /// The value of a cell; nothing while its row is being fetched.
    [[nodiscard]] std::optional<SampleValue> requestValue(Index row, Index column, int imageSize = 0);
    /// Draws the row's image centred in the square `bounds`, or a placeholder.
    void drawImage(QPainter& painter, const QRect& bounds, Index row);

private:
    void startJob();

    const ExploreModel& m_model;
    QWidget* m_view;
    QCache<Index, LoadedRow> m_cache;
    /// The rows that the latest paint event lacked, and their image size.
    Indices m_requestedRows;
    int m_requestedSize = 0;
    JobRunner m_jobs{this};
};

} // namespace taskscape
