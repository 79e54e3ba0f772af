#pragma once

#include "core/explore/point_map.h"
#include "ui/explore/explore_model.h"

namespace taskscape {

enum class Projection { Umap, Pca };

/// Embeds the result's sampled rows and colours them, on workers. It keeps each projection until those rows change.
class MapModel : public QObject {
    Q_OBJECT

public:
    MapModel(const ExploreModel& model, QObject* parent);

    /// It works only while it is active.
    void setActive(bool isActive);
    void setProjection(Projection projection);
    void setColourColumn(Index column);
    [[nodiscard]] Index getColourColumn() const;

    /// Both are null, or else both describe the same points of the model's table.
    [[nodiscard]] const std::shared_ptr<const PointMap>& getMap() const { return m_map; }
    [[nodiscard]] const std::shared_ptr<const PointColours>& getColours() const { return m_colours; }
    /// What the map shows, or why there is none.
    [[nodiscard]] const QString& getStatus() const { return m_status; }

signals:
    /// Of the map, its colours or the status.
    void changed();
    /// The next map has other coordinates.
    void embeddingChanged();

private:
    struct CachedEmbedding {
        std::shared_ptr<const SampleEmbedding> embedding;
        QString description;
    };
    void invalidateMap();
    void startPendingWork();
    void startEmbeddingJob();
    void setStatus(const QString& status);

    const ExploreModel& m_model;
    bool m_isActive = false;
    bool m_isMapStale = true;
    Projection m_projection = Projection::Umap;
    /// Kept by name, so that the choice survives a change of the tasks. Empty for the default.
    QString m_colourColumnName;
    std::vector<Hash> m_taskHashes;
    std::map<Projection, CachedEmbedding> m_embeddings;
    std::shared_ptr<const PointMap> m_map;
    std::shared_ptr<const PointColours> m_colours;
    QString m_status;
    JobRunner m_embeddingJobs{this};
    JobRunner m_mapJobs{this};
};

} // namespace taskscape
