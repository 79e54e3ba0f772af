#include "core/store/stage_cache.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/atomic_file.h"
#include "core/store/user_directories.h"

#include <algorithm>
#include <fstream>
#include <set>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

/// Small entries are in one shard directory for each first hexadecimal digit, with its fraction of the limit, so that
/// trimming lists few files. An entry that would fill over a quarter of a shard is in the directory of large entries.
constexpr std::uintmax_t shardCount = 16;
constexpr std::uintmax_t minEntriesPerShard = 4;
constexpr auto largeDirectoryName = "large";
constexpr Index diskBlock = 4096;
constexpr auto extension = ".stage";

std::uintmax_t limitFrom(const char* variable, std::uint32_t defaultMegabytes)
{
    const std::string limit = environmentSetting(variable);
    const auto megabytes = limit.empty() ? defaultMegabytes : parseNumber<std::uint32_t>(limit);
    if (!megabytes)
        throw InputError("{} is \"{}\". Unset it, or give a whole number of megabytes.", variable, limit);
    return std::uintmax_t{*megabytes} << 20;
}

struct CacheFile {
    fs::file_time_type lastUsed;
    std::uintmax_t diskBytes;
    fs::path path;

    auto operator<=>(const CacheFile&) const = default; // NOLINT(modernize-use-nullptr): as in Hash.
};

std::vector<CacheFile> listCacheFiles(const fs::path& directory)
{
    std::error_code error;
    std::vector<CacheFile> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
        const auto size = static_cast<Index>(entry.file_size(error));
        if (!error && entry.path().extension() == extension)
            files.emplace_back(entry.last_write_time(error), roundUp(size, diskBlock), entry.path());
    }
    return files;
}

void evictLeastRecentlyUsed(std::vector<CacheFile> files, std::uintmax_t limitBytes)
{
    std::ranges::sort(files, std::greater());
    std::error_code ignored;
    std::uintmax_t totalBytes = 0;
    for (const CacheFile& file : files) {
        if (totalBytes + file.diskBytes <= limitBytes)
            totalBytes += file.diskBytes;
        else
            fs::remove(file.path, ignored);
    }
}

} // namespace

StageCache::StageCache(fs::path directory, std::uintmax_t limitBytes)
    : m_directory(std::move(directory)), m_limitBytes(limitBytes)
{
}

std::optional<StageCache> StageCache::standard()
{
    const std::uintmax_t limit = limitFrom("TASKSCAPE_CACHE_MB", 512);
    const auto directory = cacheDirectory();
    return directory ? std::optional(StageCache(*directory, limit)) : std::nullopt;
}

StageCache StageCache::forNetworks() const
{
    return {m_directory / "networks", limitFrom("TASKSCAPE_NETWORKS_MB", 16384)};
}

fs::path StageCache::makeLargePath(const Hash& key) const
{
    return m_directory / largeDirectoryName / (key.hex() + extension);
}

fs::path StageCache::makeShardPath(const Hash& key) const
{
    const std::string name = key.hex();
    return m_directory / name.substr(0, 1) / (name + extension);
}

std::optional<Values> StageCache::find(const Hash& key) const
{
    const std::optional<std::string> bytes = findBytes(key);
    if (!bytes)
        return std::nullopt;
    Values values(bytes->size() / sizeof(double));
    bytes->copy(reinterpret_cast<char*>(values.data()), sizeof(double) * values.size());
    return values;
}

void StageCache::store(const Hash& key, const Values& values) const
{
    storeBytes(key, {reinterpret_cast<const char*>(values.data()), sizeof(double) * values.size()});
}

std::optional<std::string> StageCache::findBytes(const Hash& key) const
{
    fs::path path = makeShardPath(key);
    std::error_code error;
    std::uintmax_t size = fs::file_size(path, error);
    if (error) {
        path = makeLargePath(key);
        size = fs::file_size(path, error);
    }
    if (error || size < sizeof(Hash) || size > m_limitBytes)
        return std::nullopt;
    Hash checksum;
    std::string bytes(size - sizeof checksum, '\0');
    std::ifstream stream(path, std::ios::binary);
    stream.read(reinterpret_cast<char*>(&checksum), sizeof checksum);
    stream.read(bytes.data(), std::ssize(bytes));
    if (!stream || checksum != computeHash(key, bytes))
        return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    return bytes;
}

void StageCache::forget(const Hash& key) const
{
    std::error_code ignored;
    fs::remove(makeShardPath(key), ignored);
    fs::remove(makeLargePath(key), ignored);
}

void StageCache::storeBytes(const Hash& key, std::string_view bytes) const
{
    const auto diskBytes = static_cast<std::uintmax_t>(roundUp(Index{sizeof(Hash)} + std::ssize(bytes), diskBlock));
    if (diskBytes > m_limitBytes)
        return;
    const Hash checksum = computeHash(key, bytes);
    std::string contents(reinterpret_cast<const char*>(&checksum), sizeof checksum);
    contents.append(bytes);
    const bool isLarge = diskBytes > m_limitBytes / shardCount / minEntriesPerShard;
    const fs::path path = isLarge ? makeLargePath(key) : makeShardPath(key);
    std::error_code ignored;
    // An earlier value of this key may have been of the other size class.
    fs::remove(isLarge ? makeShardPath(key) : makeLargePath(key), ignored);
    // Results say something of the data, so other users of the machine are kept out.
    if (fs::create_directories(path.parent_path(), ignored))
        fs::permissions(path.parent_path(), fs::perms::owner_all, ignored);
    try {
        AtomicFile file(path, AtomicFile::Cleanup::Skip);
        file.write(contents);
        file.commit(AtomicFile::Durability::Expendable);
    } catch (const std::runtime_error&) {
        return; // A full or read-only disk costs only the reuse.
    }
}

void StageCache::trimAround(const std::vector<Hash>& keys) const
{
    if (keys.empty())
        return;
    std::set<fs::path> shards;
    for (const Hash& key : keys)
        shards.insert(makeShardPath(key).parent_path());
    for (const fs::path& shard : shards) {
        removeAbandonedFiles(shard);
        evictLeastRecentlyUsed(listCacheFiles(shard), m_limitBytes / shardCount);
    }

    // The shards alone cannot exceed the limit, so all of them are listed only while a large entry exists.
    removeAbandonedFiles(m_directory / largeDirectoryName);
    std::vector<CacheFile> files = listCacheFiles(m_directory / largeDirectoryName);
    if (files.empty())
        return;
    for (std::uintmax_t shard = 0; shard < shardCount; ++shard)
        files.append_range(listCacheFiles(m_directory / fmt::format("{:x}", shard)));
    evictLeastRecentlyUsed(std::move(files), m_limitBytes);
}

} // namespace taskscape
