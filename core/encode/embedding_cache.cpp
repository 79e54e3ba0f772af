#include "core/encode/embedding_cache.h"

namespace taskscape {

EmbeddingCache::EmbeddingCache(StageCache cache, const Hash& model)
    : m_cache(std::move(cache)), m_model(computeHash("embeddings", model))
{
    for (const Hash& segment : readHashes(m_model)) {
        const std::vector<Hash> keys = readHashes(computeHash(segment));
        if (keys.empty())
            m_evictedSegments.push_back(segment);
        addToIndex(segment, keys);
    }
    std::ranges::sort(m_evictedSegments);
}

EmbeddingCache::~EmbeddingCache()
{
    try {
        flush();
        m_cache.trimAround(m_writtenSegments);
    } catch (const std::exception&) {
        return; // That costs only the reuse.
    }
}

std::vector<Hash> EmbeddingCache::readHashes(const Hash& key) const
{
    const std::string bytes = m_cache.findBytes(key).value_or("");
    std::vector<Hash> hashes(bytes.size() / sizeof(Hash));
    bytes.copy(reinterpret_cast<char*>(hashes.data()), sizeof(Hash) * hashes.size());
    return hashes;
}

void EmbeddingCache::writeHashes(const Hash& key, const std::vector<Hash>& hashes) const
{
    m_cache.storeBytes(key, {reinterpret_cast<const char*>(hashes.data()), sizeof(Hash) * hashes.size()});
}

void EmbeddingCache::addToIndex(const Hash& segment, const std::vector<Hash>& keys)
{
    const auto rowCount = static_cast<std::int32_t>(keys.size());
    for (std::int32_t row = 0; row < rowCount; ++row)
        m_locationByKey.insert_or_assign(keys[row], Location{segment, row, rowCount});
}

std::vector<Eigen::RowVectorXf> EmbeddingCache::find(const std::vector<Hash>& keys) const
{
    std::map<Hash, std::vector<std::pair<std::size_t, Location>>> requestsBySegment;
    for (const std::scoped_lock lock(m_mutex); const auto& [index, key] : std::views::enumerate(keys)) {
        if (const auto found = m_locationByKey.find(key); found != m_locationByKey.end())
            requestsBySegment[found->second.segment].emplace_back(index, found->second);
    }
    std::vector<Eigen::RowVectorXf> rows(keys.size());
    for (const auto& [segment, requests] : requestsBySegment) {
        const std::string values = m_cache.findBytes(segment).value_or("");
        for (const auto& [index, location] : requests) {
            const std::size_t rowBytes = values.size() / location.rowCount;
            rows[index].resize(static_cast<Index>(rowBytes / sizeof(float)));
            values.copy(reinterpret_cast<char*>(rows[index].data()), sizeof(float) * rows[index].size(),
                        rowBytes * location.row);
        }
    }
    return rows;
}

void EmbeddingCache::insert(const std::vector<Hash>& keys, const MatrixOf<float>& features)
{
    // A lookup reads a whole segment, and a killed run loses the pending one.
    constexpr std::size_t targetSegmentBytes = 256 << 10;
    constexpr double maxPendingSeconds = 5;
    const std::scoped_lock lock(m_mutex);
    m_pendingKeys.append_range(keys);
    m_pendingValues.append(reinterpret_cast<const char*>(features.data()), sizeof(float) * features.size());
    if (m_pendingValues.size() >= targetSegmentBytes || m_sinceFlush.seconds() > maxPendingSeconds)
        flush();
}

void EmbeddingCache::flush()
{
    if (m_pendingKeys.empty())
        return;
    const Hash segment = computeHash(m_model, m_pendingKeys);
    m_cache.storeBytes(segment, m_pendingValues);
    writeHashes(computeHash(segment), m_pendingKeys);
    std::vector<Hash> segments = readHashes(m_model);
    std::erase_if(segments, [&](const Hash& other) {
        return other == segment || std::ranges::binary_search(m_evictedSegments, other);
    });
    std::erase(m_evictedSegments, segment);
    segments.push_back(segment);
    writeHashes(m_model, segments);
    addToIndex(segment, m_pendingKeys);
    m_writtenSegments.push_back(segment);
    m_pendingKeys.clear();
    m_pendingValues.clear();
    m_sinceFlush = {};
}

} // namespace taskscape
