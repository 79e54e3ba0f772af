#include "core/store/file_lock.h"

#include "core/store/atomic_file.h"

#include <thread>

namespace taskscape {

std::unique_ptr<OpenFile> openLockedFile(const std::filesystem::path& path, const Progress& progress)
{
    // A blocking lock call could not be cancelled.
    constexpr std::chrono::milliseconds pollInterval(20);
    for (;;) {
        auto file = std::make_unique<OpenFile>(path, OpenFile::Use::Append);
        for (bool isFirstAttempt = true; !file->tryLock(); isFirstAttempt = false) {
            if (isFirstAttempt)
                progress.setStage("Waiting for another process to release " + path.filename().string());
            progress.throwIfCancelled();
            std::this_thread::sleep_for(pollInterval);
        }
        if (file->isLinkedAt(path))
            return file;
        progress.throwIfCancelled();
    }
}

DirectoryLock::DirectoryLock(const std::filesystem::path& directory, const Progress& progress)
try : m_path(directory / ".taskscape.lock"), m_file(openLockedFile(m_path, progress)) {
} catch (const std::system_error& error) {
    throwWriteError(directory, error.code());
}

DirectoryLock::~DirectoryLock()
{
    std::error_code ignored;
    std::filesystem::remove(m_path, ignored);
}

} // namespace taskscape
