#include "ui/explore/row_loader.h"

#include "ui/state/thumbnails.h"

#include <QPainter>

namespace taskscape {
namespace {

constexpr qsizetype maxCacheBytes = 96 << 20;

/// `rows` are rows of the task's dataset.
std::vector<LoadedRow> loadRows(const SampleTable& table, Index task, const Indices& rows, int imageSize)
{
    std::vector<LoadedRow> loaded(rows.size(), {{}, imageSize, {}});
    const NamedDataset named = table.getTasks()[task].named();
    try {
        if (named.dataset->deferred && !named.dataset->image) {
            const Features features = named.dataset->fetch(rows).features;
            for (Index index = 0; index < features.rows(); ++index)
                loaded[index].features = share(features.selectRows(indicesFrom(index, 1)));
        }
        if (imageSize == 0 || !table.hasImages(task))
            return loaded;
        const std::vector<QImage> images = makeThumbnails(named, rows, imageSize);
        for (std::size_t index = 0; index < images.size(); ++index)
            loaded[index].image = images[index];
    } catch (const std::runtime_error&) {
        // The file is gone or damaged. Its rows are cached as unreadable, so that they are not requested again.
        return loaded;
    }
    return loaded;
}

} // namespace

RowLoader::RowLoader(const ExploreModel& model, QWidget* view)
    : QObject(view), m_model(model), m_view(view), m_cache(maxCacheBytes)
{
    connect(&model, &ExploreModel::tableChanged, this, [this] {
        m_jobs.cancel();
        m_cache.clear();
        m_requestedRows.clear();
    });
    // The repaint requests whichever rows are visible by then, so rows that were scrolled past are never decoded.
    connect(&m_jobs, &JobRunner::busyChanged, this, [this](bool isBusy) {
        if (!isBusy)
            m_view->update();
    });
}

const LoadedRow* RowLoader::requestRow(Index row, int imageSize)
{
    constexpr std::size_t maxJobRowCount = 512;
    const LoadedRow* loaded = m_cache.object(row);
    if ((!loaded || loaded->imageSize != imageSize) && m_requestedRows.size() < maxJobRowCount && !m_jobs.isBusy()) {
        if (m_requestedRows.empty())
            QMetaObject::invokeMethod(this, &RowLoader::startJob, Qt::QueuedConnection);
        if (m_requestedRows.empty() || m_requestedRows.back() != row)
            m_requestedRows.push_back(static_cast<std::int32_t>(row));
        m_requestedSize = imageSize;
    }
    return loaded;
}

std::optional<SampleValue> RowLoader::requestValue(Index row, Index column, int imageSize)
{
    const SampleTable& table = *m_model.getTable();
    if (!table.needsFetch(row, column))
        return table.getValue(row, column);
    const LoadedRow* loaded = requestRow(row, imageSize);
    if (!loaded)
        return std::nullopt;
    return loaded->features ? table.getValue(row, column, loaded->features.get()) : SampleValue();
}

void RowLoader::drawImage(QPainter& painter, const QRect& bounds, Index row)
{
    const LoadedRow* loaded = requestRow(row, qRound(bounds.width() * m_view->devicePixelRatioF()));
    if (loaded && !loaded->image.isNull()) {
        QRect target({}, loaded->image.size().scaled(bounds.size(), Qt::KeepAspectRatio));
        target.moveCenter(bounds.center());
        return painter.drawImage(target, loaded->image);
    }
    QColor placeholder = m_view->palette().color(QPalette::Mid);
    placeholder.setAlpha(90);
    painter.fillRect(bounds, placeholder);
    if (loaded) {
        painter.setPen(m_view->palette().color(QPalette::PlaceholderText));
        painter.drawText(bounds, Qt::AlignCenter | Qt::TextWordWrap, tr("No image"));
    }
}

void RowLoader::startJob()
{
    if (m_requestedRows.empty())
        return;
    m_jobs.start([this, table = m_model.getTable(), rows = std::exchange(m_requestedRows, {}),
                  size = m_requestedSize](const JobRunner::Link& link) mutable {
        constexpr Index batchSize = 32;
        std::ranges::sort(rows);
        for (auto begin = rows.begin(); begin != rows.end();) {
            link.progress.throwIfCancelled();
            const Index task = table->getTask(*begin);
            const auto end =
                std::lower_bound(begin, begin + std::min(batchSize, rows.end() - begin), table->getFirstRow(task + 1));
            const Indices batch(std::exchange(begin, end), end);
            Indices localRows = batch;
            std::ranges::for_each(localRows, [&](auto& row) { row -= table->getFirstRow(task); });
            link.post([this, batch, loaded = loadRows(*table, task, localRows, size)] {
                for (std::size_t index = 0; index < batch.size(); ++index) {
                    const LoadedRow& row = loaded[index];
                    const qsizetype bytes =
                        256 + row.image.sizeInBytes() + (row.features ? 8 * row.features->width() : 0);
                    // The cost is capped so that the cache always holds every visible row.
                    m_cache.insert(batch[index], new LoadedRow(row),
                                   row.features ? std::min(bytes, maxCacheBytes / 256) : bytes);
                }
                m_view->update();
            });
        }
    });
}

} // namespace taskscape
