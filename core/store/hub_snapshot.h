#pragma once

#include "core/store/download.h"

namespace taskscape {

/// Whether `path` is relative, and stays inside any directory that it is appended to, on every system.
[[nodiscard]] bool isContainedPath(std::string_view path);

/// Whether `text` is `length` lower-case hexadecimal digits.
[[nodiscard]] bool isHexDigest(std::string_view text, std::size_t length);

/// One commit of a repository in huggingface_hub's cache. The repository's directory holds:
///
///     blobs/ETAG                 a file's contents
///     snapshots/COMMIT/FILE      a relative link to its blob
///     refs/REVISION              the commit of a branch or a tag
///     .no_exist/COMMIT/FILE      an empty marker: the hub has no such file
///     trees/COMMIT.json          the listing of all files, which only Python writes
///     .taskscape/COMMIT/         markers that only Taskscape reads
///
/// Every `file` and `revision` must satisfy `isContainedPath`. Failed writes throw as `throwWriteError` does.
class HubSnapshot {
public:
    static constexpr std::size_t commitLength = 40;

    /// `directory` is as `getDirectory` returns it.
    explicit HubSnapshot(const std::filesystem::path& directory);

    /// Nothing if `revision` is not cached.
    [[nodiscard]] static std::optional<HubSnapshot> find(const std::string& repository, const std::string& revision);
    /// Records that `revision` is `commit`.
    [[nodiscard]] static HubSnapshot create(const std::string& repository, const std::string& revision,
                                            const std::string& commit);

    [[nodiscard]] std::filesystem::path getDirectory() const { return m_root / "snapshots" / m_commit; }
    [[nodiscard]] const std::string& getCommit() const { return m_commit; }

    [[nodiscard]] bool hasFile(const std::string& file) const;
    /// Downloads the blob, whose ETag is `source.checksum`, unless it is there, and links `file` to it.
    void addFile(const std::string& file, const Download& source, const Progress& progress) const;

    /// A mirror may omit files that the hub has, so its records apply only while HF_ENDPOINT is the same.
    enum class AbsenceScope { AllClients, ThisEndpoint };
    /// Does nothing in a read-only cache.
    void recordAbsence(const std::string& file, AbsenceScope scope) const;
    [[nodiscard]] bool isKnownAbsent(const std::string& file) const;
    /// The rule that `ModelRepository::fetchFile` states.
    [[nodiscard]] bool canAssumeAbsent(const std::string& file) const;

private:
    /// Nothing if there is no valid listing.
    [[nodiscard]] std::optional<bool> isListed(const std::string& file) const;
    [[nodiscard]] std::filesystem::path getAbsenceMarker(const std::string& file, AbsenceScope scope) const;
    [[nodiscard]] std::filesystem::path getWeightsMarker() const;

    std::filesystem::path m_root;
    std::string m_commit;
};

} // namespace taskscape
