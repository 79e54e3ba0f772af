#pragma once

#include <filesystem>
#include <memory>

namespace taskscape {

class OpenFile;

/// A hidden directory beside a destination, in which a library or another program writes a file or a directory tree.
/// It is removed with this object, or after a kill by `removeAbandonedFiles`. Throws as `throwWriteError` does.
class StagingDirectory {
public:
    /// A `destination` that is a symbolic link stands for its target.
    explicit StagingDirectory(const std::filesystem::path& destination);
    ~StagingDirectory();
    StagingDirectory(const StagingDirectory&) = delete;
    StagingDirectory& operator=(const StagingDirectory&) = delete;

    /// The path to write. It has the destination's file name, and does not exist at first.
    [[nodiscard]] const std::filesystem::path& getStagedPath() const { return m_staged; }
    /// Renames the staged file or directory to the destination. That fails if it is a directory that is not empty.
    void commit() const;

private:
    std::filesystem::path m_destination;
    std::filesystem::path m_lockPath;
    std::filesystem::path m_staged;
    std::unique_ptr<OpenFile> m_lock;
};

} // namespace taskscape
