#pragma once

#include "core/base/matrix.h"
#include "core/base/stopwatch.h"
#include "core/store/stage_cache.h"

#include <map>
#include <mutex>

namespace taskscape {

/// One model's features of single inputs, by the inputs' hashes, so that any later sample or run reuses them.
/// Rows are stored in segments, each with a second entry for its keys; one more entry lists the model's segments.
/// If two processes write that list at once, or an entry is evicted, some rows are computed again. Any thread may use
/// it.
class EmbeddingCache {
public:
    EmbeddingCache(StageCache cache, const Hash& model);
    /// Stores the pending rows, also after a cancellation.
    ~EmbeddingCache();
    EmbeddingCache(const EmbeddingCache&) = delete;
    EmbeddingCache& operator=(const EmbeddingCache&) = delete;

    /// For each key, its features, or an empty vector.
    [[nodiscard]] std::vector<Eigen::RowVectorXf> find(const std::vector<Hash>& keys) const;
    void insert(const std::vector<Hash>& keys, const MatrixOf<float>& features);

private:
    struct Location {
        Hash segment;
        std::int32_t row = 0;
        std::int32_t rowCount = 0;
    };

    [[nodiscard]] std::vector<Hash> readHashes(const Hash& key) const;
    void writeHashes(const Hash& key, const std::vector<Hash>& hashes) const;
    void addToIndex(const Hash& segment, const std::vector<Hash>& keys);
    void flush();

    StageCache m_cache;
    Hash m_model;
    mutable std::mutex m_mutex;
    std::map<Hash, Location> m_locationByKey;
    std::vector<Hash> m_evictedSegments;
    std::vector<Hash> m_writtenSegments;
    std::vector<Hash> m_pendingKeys;
    std::string m_pendingValues;
    Stopwatch m_sinceFlush;
};

} // namespace taskscape
