#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace taskscape {

class OpenFile;

/// A file that is written beside its destination and takes its place only when whole, so that a failure or a kill
/// leaves the old one. Throws as `throwWriteError` does if it cannot be written.
class AtomicFile {
public:
    /// Whether to call `removeAbandonedFiles` on the destination's directory first, which lists that directory.
    enum class Cleanup { Run, Skip };
    /// Creates the temporary file, so that a bad destination is refused before any work is done.
    explicit AtomicFile(std::filesystem::path destination, Cleanup cleanup = Cleanup::Run);
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    /// Replaces the contents.
    void write(std::string_view contents) const;

    /// Durable also survives a power cut, but waits for the disk.
    enum class Durability { Durable, Expendable };
    void commit(Durability durability = Durability::Durable);

private:
    std::filesystem::path m_destination;
    std::filesystem::path m_temporary;
    /// The temporary file, locked so that other processes can tell that its writer is alive.
    std::unique_ptr<OpenFile> m_file;
};

void saveAtomically(const std::filesystem::path& path, std::string_view contents,
                    AtomicFile::Cleanup cleanup = AtomicFile::Cleanup::Run);

/// Removes the temporary files of killed saves from `directory`, and none that a live process is writing.
void removeAbandonedFiles(const std::filesystem::path& directory);

/// Throws std::runtime_error if `error` is a failure of the storage, such as a full disk, and otherwise InputError.
[[noreturn]] void throwWriteError(const std::filesystem::path& path, std::error_code error);

/// Creates `directory` and its parents if they are missing. Throws as `throwWriteError` does.
void createDirectories(const std::filesystem::path& directory);

/// Throws InputError unless the folder can be written to, or made. Leaves nothing behind.
void checkDirectoryIsWritable(const std::filesystem::path& outputDirectory);

} // namespace taskscape
