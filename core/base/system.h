#pragma once

// All that differs between operating systems. system_posix.cpp and system_windows.cpp each implement the whole of it.
// What fails throws std::system_error.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace taskscape {

#ifdef _WIN32
inline constexpr const char* programSuffix = ".exe";
inline constexpr const char* searchPathSeparator = ";";
using SystemHandle = void*;
#else
inline constexpr const char* programSuffix = "";
inline constexpr const char* searchPathSeparator = ":";
using SystemHandle = int;
#endif

/// What this process can still take: the least of the machine's memory, its control group's and its address limit.
[[nodiscard]] double usableMemoryBytes();

/// Empty if the system has none.
[[nodiscard]] std::string getHostName();

/// The running program or, within Python, the module.
[[nodiscard]] std::filesystem::path thisBinary();
/// Loads the library for good. Throws std::runtime_error.
[[nodiscard]] void* symbolIn(const std::filesystem::path& library, const char* name);

/// It can be renamed or removed while it is open, and no child process inherits it.
class OpenFile {
public:
    /// Appending makes the file if there is none.
    enum class Use { Read, Append };
    OpenFile(const std::filesystem::path& path, Use use);
    ~OpenFile();
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;

    [[nodiscard]] std::uint64_t size() const;
    /// Some of these bytes; none at the end, or if they cannot be read. Any thread may call it.
    [[nodiscard]] std::size_t readAt(std::uint64_t offset, void* buffer, std::size_t size) const;
    /// Writes all `size` bytes.
    void append(const void* bytes, std::size_t size) const;
    /// Waits until what was written would survive a power cut.
    void sync() const;
    /// Whether `path` still names this file.
    [[nodiscard]] bool isLinkedAt(const std::filesystem::path& path) const;

    enum class LockStatus { Acquired, Busy, Unsupported };
    /// Takes the exclusive lock until the file is closed, without waiting.
    [[nodiscard]] LockStatus requestLock() const;
    /// False if another holds the lock; true on a file system that has no locks.
    [[nodiscard]] bool tryLock() const { return requestLock() != LockStatus::Busy; }

private:
    SystemHandle m_handle;
};

/// A program whose standard input and output are held. It does not see Ctrl-C, and is killed if it outlives this.
class ChildProcess {
public:
    /// No shell sees the arguments.
    ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments);
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    /// Each waits 50 ms at most, and returns how many bytes passed, or nothing once the stream has closed.
    [[nodiscard]] std::optional<std::size_t> readSome(void* buffer, std::size_t size) const;
    [[nodiscard]] std::optional<std::size_t> writeSome(const void* bytes, std::size_t size) const;
    /// Waits for it to exit, and returns whether it was killed from outside, as by the out-of-memory killer. A crash
    /// does not count. Call it only after its output has closed.
    [[nodiscard]] bool waitAndCheckKilled() const;

private:
    SystemHandle m_process = {};
    SystemHandle m_input = {};
    SystemHandle m_output = {};
};

} // namespace taskscape
