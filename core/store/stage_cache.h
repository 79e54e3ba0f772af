#pragma once

#include "core/base/hash.h"

#include <filesystem>
#include <optional>

namespace taskscape {

/// The output of one piece of work, in the one form that is cached and sent between machines.
using Values = std::vector<double>;

/// Finished work on disk, under a digest of everything that it depends on, so nothing is ever invalidated.
/// It is only an aid: a damaged entry counts as absent, and one that cannot be written or that alone exceeds
/// `limitBytes` is dropped. Threads and processes may share a directory.
class StageCache {
public:
    StageCache(std::filesystem::path directory, std::uintmax_t limitBytes);

    /// TASKSCAPE_CACHE_DIR, or `taskscape` in the user's cache folder, within TASKSCAPE_CACHE_MB or 512 MB.
    [[nodiscard]] static std::optional<StageCache> standard();

    /// A folder within it for trained networks and what they give, within TASKSCAPE_NETWORKS_MB or 16,384 MB.
    [[nodiscard]] StageCache forNetworks() const;

    [[nodiscard]] std::optional<Values> find(const Hash& key) const;
    void store(const Hash& key, const Values& values) const;
    [[nodiscard]] std::optional<std::string> findBytes(const Hash& key) const;
    void storeBytes(const Hash& key, std::string_view bytes) const;
    void forget(const Hash& key) const;

    /// Deletes the least recently used entries until the limit holds again after `keys` were stored.
    void trimAround(const std::vector<Hash>& keys) const;

private:
    [[nodiscard]] std::filesystem::path makeShardPath(const Hash& key) const;
    [[nodiscard]] std::filesystem::path makeLargePath(const Hash& key) const;

    std::filesystem::path m_directory;
    std::uintmax_t m_limitBytes;
};

} // namespace taskscape
