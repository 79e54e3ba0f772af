#ifndef _WIN32

#include "core/base/system.h"

#include "core/base/system_cgroups.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace taskscape {
namespace {

[[noreturn]] void failWith(int error)
{
    throw std::system_error(error, std::generic_category());
}

bool isReady(int descriptor, short event)
{
    pollfd awaited{descriptor, event, 0};
    return poll(&awaited, 1, 50) > 0;
}

} // namespace

double usableMemoryBytes()
{
    const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
    static const double machine = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * page;
    static const ControlGroups groups;
    double mapped = 0;
    double resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    rlimit addresses{};
    getrlimit(RLIMIT_AS, &addresses);
    // Linux does not enforce this limit, but batch schedulers state a job's memory in it.
    rlimit residentLimit{};
    getrlimit(RLIMIT_RSS, &residentLimit);
    return std::max(
        0.0, std::min({std::min(machine, static_cast<double>(residentLimit.rlim_cur)) - resident * page,
                       static_cast<double>(addresses.rlim_cur) - mapped * page, groups.readAvailableMemoryBytes()}));
}

std::string getHostName()
{
    std::array<char, 256> name{};
    return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

std::filesystem::path thisBinary()
{
    Dl_info self{};
    dladdr(reinterpret_cast<const void*>(&thisBinary), &self);
    std::string_view name = self.dli_fname ? self.dli_fname : "";
#ifdef __linux__
    // For a program, glibc gives the word that it was started by.
    name = name.ends_with(".so") ? name : "/proc/self/exe";
#endif
    std::error_code ignored;
    return std::filesystem::canonical(name, ignored);
}

void* symbolIn(const std::filesystem::path& library, const char* name)
{
    void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* symbol = loaded ? dlsym(loaded, name) : nullptr;
    return symbol ? symbol : throw std::runtime_error(dlerror());
}

// Without O_NONBLOCK, opening a named pipe would wait for its other end.
OpenFile::OpenFile(const std::filesystem::path& path, Use use)
    : m_handle(open(path.c_str(),
                    (use == Use::Read ? O_RDONLY : O_WRONLY | O_APPEND | O_CREAT) | O_CLOEXEC | O_NONBLOCK, 0666))
{
    if (m_handle < 0)
        failWith(errno);
}

OpenFile::~OpenFile()
{
    close(m_handle);
}

std::uint64_t OpenFile::size() const
{
    struct stat status{};
    if (fstat(m_handle, &status) != 0)
        failWith(errno);
    return status.st_size;
}

std::size_t OpenFile::readAt(std::uint64_t offset, void* buffer, std::size_t size) const
{
    // macOS refuses 2 GB at once.
    return std::max<ssize_t>(0,
                             pread(m_handle, buffer, std::min<std::size_t>(size, 1 << 30), static_cast<off_t>(offset)));
}

void OpenFile::append(const void* bytes, std::size_t size) const
{
    for (std::size_t offset = 0; offset < size;) {
        const ssize_t written =
            write(m_handle, static_cast<const char*>(bytes) + offset, std::min<std::size_t>(size - offset, 1 << 30));
        if (written < 0 && errno != EINTR)
            failWith(errno);
        offset += std::max<ssize_t>(written, 0);
    }
}

void OpenFile::sync() const
{
    if (fsync(m_handle) != 0)
        failWith(errno);
}

bool OpenFile::isLinkedAt(const std::filesystem::path& path) const
{
    struct stat opened{};
    struct stat named{};
    if (fstat(m_handle, &opened) != 0 || stat(path.c_str(), &named) != 0)
        return false;
    return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

OpenFile::LockStatus OpenFile::requestLock() const
{
    if (flock(m_handle, LOCK_EX | LOCK_NB) == 0)
        return LockStatus::Acquired;
    return errno == EWOULDBLOCK ? LockStatus::Busy : LockStatus::Unsupported;
}

ChildProcess::ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments)
{
    arguments.insert(arguments.begin(), program.string());
    std::vector<char*> words(arguments.size() + 1);
    std::ranges::transform(arguments, words.begin(), [](std::string& argument) { return argument.data(); });
    // The input is a socket, since writing to a pipe that has closed would raise a signal.
    std::array<int, 2> inputs{-1, -1};
    std::array<int, 2> outputs{-1, -1};
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
#ifdef __APPLE__
    int error = socketpair(AF_UNIX, SOCK_STREAM, 0, inputs.data()) == 0 && pipe(outputs.data()) == 0 ? 0 : errno;
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_CLOEXEC_DEFAULT);
#else
    int error =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, inputs.data()) == 0 && pipe2(outputs.data(), O_CLOEXEC) == 0
            ? 0
            : errno;
    fcntl(outputs[0], F_SETPIPE_SZ, 1 << 20);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
#endif
    fcntl(inputs[1], F_SETFL, O_NONBLOCK);
    sigset_t unseen;
    sigemptyset(&unseen);
    sigaddset(&unseen, SIGINT);
    sigaddset(&unseen, SIGTERM);
    posix_spawnattr_setsigmask(&attributes, &unseen);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, inputs[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, outputs[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    error = error != 0 ? error : posix_spawn(&m_process, program.c_str(), &actions, &attributes, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(outputs[1]);
    close(inputs[0]);
    m_input = inputs[1];
    m_output = outputs[0];
    if (error != 0) {
        close(m_input);
        close(m_output);
        failWith(error);
    }
}

ChildProcess::~ChildProcess()
{
    close(m_input);
    close(m_output);
    kill(m_process, SIGKILL);
    waitpid(m_process, nullptr, 0);
}

std::optional<std::size_t> ChildProcess::readSome(void* buffer, std::size_t size) const
{
    if (!isReady(m_output, POLLIN))
        return 0;
    const ssize_t got = read(m_output, buffer, std::min<std::size_t>(size, 1 << 30));
    return got > 0 ? std::optional<std::size_t>(got) : std::nullopt;
}

std::optional<std::size_t> ChildProcess::writeSome(const void* bytes, std::size_t size) const
{
    if (!isReady(m_input, POLLOUT))
        return 0;
    const ssize_t sent = send(m_input, bytes, std::min<std::size_t>(size, 1 << 30), MSG_NOSIGNAL);
    return sent >= 0 || errno == EAGAIN ? std::optional<std::size_t>(std::max<ssize_t>(sent, 0)) : std::nullopt;
}

bool ChildProcess::waitAndCheckKilled() const
{
    // WNOWAIT keeps the process ID reserved for the destructor.
    siginfo_t status{};
    return waitid(P_PID, m_process, &status, WEXITED | WNOWAIT) == 0 && status.si_code != CLD_EXITED &&
           std::ranges::contains(std::array{SIGKILL, SIGTERM, SIGHUP, SIGXCPU}, status.si_status);
}

} // namespace taskscape

#endif
