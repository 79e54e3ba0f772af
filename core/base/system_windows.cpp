#ifdef _WIN32

#include "core/base/system.h"

#include <windows.h>

#include <algorithm>

namespace taskscape {
namespace {

[[noreturn]] void failWith(DWORD error)
{
    throw std::system_error(static_cast<int>(error), std::system_category());
}

DWORD atMost(std::size_t size, DWORD most)
{
    return static_cast<DWORD>(std::min<std::size_t>(size, most));
}

OVERLAPPED locateIndex(std::uint64_t offset)
{
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    return place;
}

/// As the C runtime splits a command line: backslashes are doubled only before a quote.
std::wstring quotedArgument(const std::wstring& argument)
{
    std::wstring text = L"\"";
    std::size_t backslashes = 0;
    for (const wchar_t letter : argument) {
        text.append(letter == L'"' ? backslashes + 1 : 0, L'\\').push_back(letter);
        backslashes = letter == L'\\' ? backslashes + 1 : 0;
    }
    return text.append(backslashes, L'\\') + L"\" ";
}

} // namespace

double usableMemoryBytes()
{
    MEMORYSTATUSEX memory{};
    memory.dwLength = sizeof memory;
    GlobalMemoryStatusEx(&memory);
    return static_cast<double>(std::min(memory.ullTotalPhys, memory.ullAvailPageFile));
}

std::string getHostName()
{
    char name[MAX_COMPUTERNAME_LENGTH + 1] = {};
    DWORD size = sizeof name;
    return GetComputerNameA(name, &size) ? name : "";
}

std::filesystem::path thisBinary()
{
    HMODULE self = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       reinterpret_cast<LPCWSTR>(&thisBinary), &self);
    std::wstring name(32768, L'\0');
    name.resize(GetModuleFileNameW(self, name.data(), static_cast<DWORD>(name.size())));
    return name;
}

void* symbolIn(const std::filesystem::path& library, const char* name)
{
    HMODULE loaded = LoadLibraryW(library.c_str());
    const FARPROC symbol = loaded ? GetProcAddress(loaded, name) : nullptr;
    if (!symbol)
        failWith(GetLastError());
    return reinterpret_cast<void*>(symbol);
}

OpenFile::OpenFile(const std::filesystem::path& path, Use use)
    : m_handle(CreateFileW(path.c_str(), use == Use::Read ? GENERIC_READ : GENERIC_WRITE,
                           FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                           use == Use::Read ? OPEN_EXISTING : OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr))
{
    if (m_handle == INVALID_HANDLE_VALUE)
        failWith(GetLastError());
}

OpenFile::~OpenFile()
{
    CloseHandle(m_handle);
}

std::uint64_t OpenFile::size() const
{
    LARGE_INTEGER size{};
    if (!GetFileSizeEx(m_handle, &size))
        failWith(GetLastError());
    return size.QuadPart;
}

std::size_t OpenFile::readAt(std::uint64_t offset, void* buffer, std::size_t size) const
{
    OVERLAPPED place = locateIndex(offset);
    DWORD got = 0;
    return ReadFile(m_handle, buffer, atMost(size, 1 << 30), &got, &place) ? got : 0;
}

void OpenFile::append(const void* bytes, std::size_t size) const
{
    DWORD written = 0;
    for (std::size_t offset = 0; offset < size; offset += written) {
        OVERLAPPED end = locateIndex(UINT64_MAX);
        if (!WriteFile(m_handle, static_cast<const char*>(bytes) + offset, atMost(size - offset, 1 << 30), &written,
                       &end))
            failWith(GetLastError());
    }
}

void OpenFile::sync() const
{
    if (!FlushFileBuffers(m_handle))
        failWith(GetLastError());
}

bool OpenFile::isLinkedAt(const std::filesystem::path& path) const
try {
    BY_HANDLE_FILE_INFORMATION opened{};
    BY_HANDLE_FILE_INFORMATION named{};
    return GetFileInformationByHandle(m_handle, &opened) &&
           GetFileInformationByHandle(OpenFile(path, Use::Read).m_handle, &named) &&
           opened.nFileIndexHigh == named.nFileIndexHigh && opened.nFileIndexLow == named.nFileIndexLow;
} catch (const std::system_error&) {
    return false;
}

OpenFile::LockStatus OpenFile::requestLock() const
{
    // A locked byte cannot be read, so it is one that no file reaches.
    OVERLAPPED place = locateIndex(std::uint64_t{1} << 62);
    if (LockFileEx(m_handle, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place))
        return LockStatus::Acquired;
    return GetLastError() == ERROR_LOCK_VIOLATION ? LockStatus::Busy : LockStatus::Unsupported;
}

ChildProcess::ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments)
{
    std::wstring line = quotedArgument(program);
    for (std::string& argument : arguments)
        line += quotedArgument(std::filesystem::path(std::move(argument)));
    STARTUPINFOEXW startup{};
    startup.StartupInfo.cb = sizeof startup;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
    HANDLE streams[] = {nullptr, nullptr, CreateFileW(L"NUL", GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, nullptr)};
    // It inherits these alone: with the ends of another child's pipes, that one's would never close.
    SIZE_T listBytes = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &listBytes);
    std::vector<char> list(listBytes);
    startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data());
    InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &listBytes);
    DWORD mode = PIPE_NOWAIT;
    PROCESS_INFORMATION started{};
    const bool hasPipes = CreatePipe(&streams[0], &m_input, &inherited, 1 << 20) &&
                          CreatePipe(&m_output, &streams[1], &inherited, 1 << 20);
    startup.StartupInfo.hStdInput = streams[0];
    startup.StartupInfo.hStdOutput = streams[1];
    startup.StartupInfo.hStdError = streams[2];
    const bool hasStarted = hasPipes && SetNamedPipeHandleState(m_input, &mode, nullptr, nullptr) &&
                            UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                                      streams, sizeof streams, nullptr, nullptr) &&
                            CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                                           CREATE_NO_WINDOW | EXTENDED_STARTUPINFO_PRESENT, nullptr, nullptr,
                                           &startup.StartupInfo, &started);
    const DWORD error = GetLastError();
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    std::ranges::for_each(streams, CloseHandle);
    if (!hasStarted) {
        CloseHandle(m_input);
        CloseHandle(m_output);
        failWith(error);
    }
    CloseHandle(started.hThread);
    m_process = started.hProcess;
}

ChildProcess::~ChildProcess()
{
    TerminateProcess(m_process, 1);
    WaitForSingleObject(m_process, INFINITE);
    for (HANDLE handle : {m_input, m_output, m_process})
        CloseHandle(handle);
}

std::optional<std::size_t> ChildProcess::readSome(void* buffer, std::size_t size) const
{
    DWORD count = 0;
    if (!PeekNamedPipe(m_output, nullptr, 0, nullptr, &count, nullptr) ||
        (count > 0 && !ReadFile(m_output, buffer, atMost(size, count), &count, nullptr)))
        return std::nullopt;
    if (count == 0)
        Sleep(1);
    return count;
}

std::optional<std::size_t> ChildProcess::writeSome(const void* bytes, std::size_t size) const
{
    // A write that does not wait may take nothing unless all of it fits.
    DWORD count = 0;
    if (!WriteFile(m_input, bytes, atMost(size, 1 << 16), &count, nullptr))
        return std::nullopt;
    if (count == 0)
        Sleep(1);
    return count;
}

bool ChildProcess::waitAndCheckKilled() const
{
    // A terminated process has whatever exit code its killer chose, so it cannot be told from one that failed.
    WaitForSingleObject(m_process, INFINITE);
    return false;
}

} // namespace taskscape

#endif
