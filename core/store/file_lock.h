#pragma once

#include "core/base/progress.h"
#include "core/base/system.h"

namespace taskscape {

/// Opens `path` for appending, creating it if needed, and waits for its exclusive lock, which is held until the file
/// is closed. If the previous holder renamed or removed the file, the one now at `path` is locked instead.
/// Throws std::system_error or Cancelled.
[[nodiscard]] std::unique_ptr<OpenFile> openLockedFile(const std::filesystem::path& path, const Progress& progress);

/// Mutual exclusion between the processes that modify one directory. It is not recursive.
class DirectoryLock {
public:
    /// Waits for the lock. Throws as `throwWriteError` does, or Cancelled.
    DirectoryLock(const std::filesystem::path& directory, const Progress& progress);
    ~DirectoryLock();
    DirectoryLock(const DirectoryLock&) = delete;
    DirectoryLock& operator=(const DirectoryLock&) = delete;

private:
    std::filesystem::path m_path;
    std::unique_ptr<OpenFile> m_file;
};

} // namespace taskscape
