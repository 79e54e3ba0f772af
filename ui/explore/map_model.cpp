#include "ui/explore/map_model.h"

#include "core/analysis/projections.h"

namespace taskscape {

MapModel::MapModel(const ExploreModel& model, QObject* parent) : QObject(parent), m_model(model)
{
    connect(&model, &ExploreModel::tableChanged, this, [this] {
        m_map = nullptr;
        m_colours = nullptr;
    });
    connect(&model, &ExploreModel::indexChanged, this, &MapModel::invalidateMap);
    connect(&m_embeddingJobs, &JobRunner::progressed, this, [this](double, const QString& text) { setStatus(text); });
    for (const JobRunner* jobs : {&m_embeddingJobs, &m_mapJobs})
        connect(jobs, &JobRunner::failed, this, &MapModel::setStatus);
}

void MapModel::setActive(bool isActive)
{
    m_isActive = isActive;
    if (!isActive)
        m_embeddingJobs.cancel();
    startPendingWork();
}

void MapModel::setProjection(Projection projection)
{
    if (std::exchange(m_projection, projection) == projection)
        return;
    m_embeddingJobs.cancel();
    m_map = nullptr;
    m_colours = nullptr;
    emit embeddingChanged();
    invalidateMap();
}

void MapModel::setColourColumn(Index column)
{
    m_colourColumnName = m_model.getColumnNames().value(column);
    invalidateMap();
}

Index MapModel::getColourColumn() const
{
    if (const Index column = m_model.getColumnNames().indexOf(m_colourColumnName); column >= 0)
        return column;
    return m_model.getTable()->taskCount() == 1 ? SampleTable::classColumn : SampleTable::taskColumn;
}

void MapModel::setStatus(const QString& status)
{
    m_status = status;
    emit changed();
}

void MapModel::invalidateMap()
{
    m_mapJobs.cancel();
    m_isMapStale = true;
    startPendingWork();
}

void MapModel::startPendingWork()
{
    if (!m_isActive || !m_isMapStale || m_model.isIndexStale())
        return;
    const SampleIndexPtr& index = m_model.getIndex();
    std::vector<Hash> hashes(index->getSampledTasks().size());
    std::ranges::transform(index->getSampledTasks(), hashes.begin(), &Task::hash);
    if (std::exchange(m_taskHashes, hashes) != hashes) {
        m_embeddingJobs.cancel();
        m_embeddings.clear();
        m_map = nullptr;
        m_colours = nullptr;
        emit embeddingChanged();
    }
    if (hashes.empty()) {
        const ResultPtr& result = index->getResult();
        return setStatus(result && !result->inputs.tasks.empty()
                             ? tr("The tasks are in different feature spaces, so they have no common map.")
                             : tr("Run the comparison to map the samples that it uses."));
    }
    if (!m_embeddings.contains(m_projection))
        return startEmbeddingJob();
    m_isMapStale = false;
    m_mapJobs.start([this, index, cached = m_embeddings.at(m_projection),
                     column = getColourColumn()](const JobRunner::Link& link) {
        auto map = std::make_shared<const PointMap>(makePointMap(*cached.embedding, *index));
        auto colours =
            std::make_shared<const PointColours>(computePointColours(index->getTable(), *map, column, link.progress));
        link.post([this, map, colours, description = cached.description] {
            const bool isEmpty = map->rows.empty();
            m_map = isEmpty ? nullptr : map;
            m_colours = isEmpty ? nullptr : colours;
            setStatus(isEmpty
                          ? tr("The tasks have changed. Run the comparison again to map them.")
                          : QString::fromStdString(counted(std::ssize(map->rows), "sample", "samples")) + description);
        });
    });
}

void MapModel::startEmbeddingJob()
{
    if (m_embeddingJobs.isBusy())
        return;
    setStatus(tr("Embedding the samples"));
    m_embeddingJobs.start(
        [this, tasks = m_model.getIndex()->getSampledTasks(), projection = m_projection](const JobRunner::Link& link) {
            std::optional<PrincipalComponents> plane;
            if (projection == Projection::Pca)
                plane = fitSamplePlane(tasks, link.progress);
            const CachedEmbedding cached{
                std::make_shared<const SampleEmbedding>(embedSamples(tasks, plane, link.progress)),
                plane ? tr(", %1% of variance explained").arg(100 * plane->explainedShare, 0, 'f', 0) : QString()};
            link.post([this, projection, cached] {
                m_embeddings[projection] = cached;
                startPendingWork();
            });
        });
}

} // namespace taskscape
