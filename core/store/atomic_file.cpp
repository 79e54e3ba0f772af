#include "core/store/atomic_file.h"

#include "core/base/errors.h"
#include "core/base/hash.h"
#include "core/base/system.h"
#include "core/store/staging_directory.h"

#include <unistd.h>

#include <random>

namespace taskscape {
namespace {

constexpr std::string_view temporaryPrefix = ".taskscape-";
constexpr std::string_view temporarySuffix = ".part";

/// The start of the names of this host's temporary files.
const std::string& getHostPrefix()
{
    static const std::string prefix = fmt::format("{}{:.8}-", temporaryPrefix, computeHash(getHostName()).hex());
    return prefix;
}

/// The directory that belongs to the lock file of a StagingDirectory.
std::filesystem::path getStagingPath(std::filesystem::path lockPath)
{
    return lockPath.concat(".d");
}

/// Creates a temporary file beside `destination`, locks it, and sets `temporary` to its path.
std::unique_ptr<OpenFile> createLockedFile(const std::filesystem::path& destination, std::filesystem::path& temporary)
try {
    // Another process's cleanup can take the file between its creation and its lock.
    for (;;) {
        temporary = destination.parent_path() /
                    fmt::format("{}{:08x}{}", getHostPrefix(), std::random_device()(), temporarySuffix);
        if (auto file = std::make_unique<OpenFile>(temporary, OpenFile::Use::Append);
            file->tryLock() && file->isLinkedAt(temporary))
            return file;
    }
} catch (const std::system_error& failure) {
    throwWriteError(destination, failure.code());
}

void removeIfAbandoned(const std::filesystem::path& path)
try {
    // A free lock proves nothing if the writer is on another host, since some network file systems keep locks local.
    constexpr std::chrono::hours maxIdleTime(1);
    if (!is_regular_file(symlink_status(path)))
        return;
    const OpenFile file(path, OpenFile::Use::Append);
    const OpenFile::LockStatus lock = file.requestLock();
    if (lock == OpenFile::LockStatus::Busy)
        return;
    if ((lock == OpenFile::LockStatus::Acquired && path.filename().string().starts_with(getHostPrefix())) ||
        std::filesystem::file_time_type::clock::now() - last_write_time(path) > maxIdleTime) {
        remove_all(getStagingPath(path));
        remove(path);
    }
} catch (const std::system_error&) {
    return; // It belongs to another user, or is already gone.
}

} // namespace

AtomicFile::AtomicFile(std::filesystem::path destination, Cleanup cleanup) : m_destination(std::move(destination))
{
    std::error_code error;
    const auto status = std::filesystem::status(m_destination, error);
    if (exists(status) && !is_regular_file(status))
        throw InputError("Cannot write {}: it is a folder or a device. Give the name of a file.",
                         m_destination.string());
    // Saving through a link replaces the file that it points to.
    if (exists(status))
        m_destination = std::filesystem::canonical(m_destination);
    if (cleanup == Cleanup::Run)
        removeAbandonedFiles(m_destination.parent_path());
    m_file = createLockedFile(m_destination, m_temporary);
    if (exists(status))
        std::filesystem::permissions(m_temporary, status.permissions() | std::filesystem::perms::owner_write, error);
}

AtomicFile::~AtomicFile()
{
    std::error_code ignored;
    std::filesystem::remove(m_temporary, ignored);
}

void AtomicFile::write(std::string_view contents) const
try {
    if (m_file->size() > 0)
        resize_file(m_temporary, 0);
    m_file->append(contents.data(), contents.size());
} catch (const std::system_error& error) {
    throwWriteError(m_destination, error.code());
}

void AtomicFile::commit(Durability durability)
try {
    if (durability == Durability::Durable)
        m_file->sync();
    std::filesystem::rename(m_temporary, m_destination);
    // HDF5 readers take the same lock.
    m_file.reset();
} catch (const std::system_error& error) {
    throwWriteError(m_destination, error.code());
}

StagingDirectory::StagingDirectory(const std::filesystem::path& destination)
{
    std::error_code error;
    m_destination = std::filesystem::weakly_canonical(std::filesystem::absolute(destination), error);
    if (error)
        throwWriteError(destination, error);
    if (!m_destination.has_filename())
        m_destination = m_destination.parent_path();
    removeAbandonedFiles(m_destination.parent_path());
    m_lock = createLockedFile(m_destination, m_lockPath);
    m_staged = getStagingPath(m_lockPath) / m_destination.filename();
    if (create_directory(m_staged.parent_path(), error); error) {
        std::error_code ignored;
        remove(m_lockPath, ignored);
        throwWriteError(destination, error);
    }
}

StagingDirectory::~StagingDirectory()
{
    std::error_code ignored;
    remove_all(m_staged.parent_path(), ignored);
    remove(m_lockPath, ignored);
}

void StagingDirectory::commit() const
try {
    if (is_regular_file(m_staged))
        OpenFile(m_staged, OpenFile::Use::Append).sync();
    if (std::error_code ignored; exists(m_destination, ignored))
        permissions(m_staged, status(m_destination).permissions() | std::filesystem::perms::owner_write, ignored);
    rename(m_staged, m_destination);
} catch (const std::system_error& error) {
    throwWriteError(m_destination, error.code());
}

void removeAbandonedFiles(const std::filesystem::path& directory)
{
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory.empty() ? "." : directory, error), end;
         !error && entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename().string();
        if (name.starts_with(temporaryPrefix) && name.ends_with(temporarySuffix))
            removeIfAbandoned(entry->path());
    }
}

void throwWriteError(const std::filesystem::path& path, std::error_code error)
{
    bool isStorageFailure =
        error == std::errc::no_space_on_device || error == std::errc::file_too_large || error == std::errc::io_error;
#ifdef EDQUOT
    isStorageFailure |= error == std::error_condition(EDQUOT, std::generic_category());
#endif
    if (isStorageFailure)
        throw std::runtime_error(fmt::format("Cannot write {}: {}. Free disk space, or write to another file system.",
                                             path.string(), error.message()));
    throw InputError("Cannot write {}: {}. Choose a directory that exists and is writable.", path.string(),
                     error.message());
}

void createDirectories(const std::filesystem::path& directory)
{
    std::error_code error;
    create_directories(directory, error);
    if (error)
        throwWriteError(directory, error);
}

void checkDirectoryIsWritable(const std::filesystem::path& outputDirectory)
{
    std::error_code ignored;
    std::filesystem::path existing = std::filesystem::absolute(outputDirectory, ignored);
    while (existing.has_relative_path() && !exists(existing, ignored))
        existing = existing.parent_path();
    if (!is_directory(existing, ignored) || access(existing.string().c_str(), W_OK) != 0)
        throw InputError("Cannot write in {}: {} is not a folder that you can write to. Choose another.",
                         outputDirectory.string(), existing.string());
}

void saveAtomically(const std::filesystem::path& path, std::string_view contents, AtomicFile::Cleanup cleanup)
{
    AtomicFile file(path, cleanup);
    file.write(contents);
    file.commit();
}

} // namespace taskscape
