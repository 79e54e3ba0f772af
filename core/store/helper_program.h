#pragma once

#include "core/base/progress.h"
#include "core/base/system.h"

namespace taskscape {

/// A program in the folder of the running program or module; failing that, of the taskscape-cli on the PATH.
[[nodiscard]] std::filesystem::path besideThisProgram(const std::string& name);

/// One of Taskscape's own programs, whose standard streams are written and read. It is killed if it outlives this.
class HelperProgram {
public:
    /// No shell sees the arguments. Throws std::runtime_error if it cannot be started.
    HelperProgram(const std::filesystem::path& program, std::vector<std::string> arguments);

    /// Waits for these bytes, or throws Cancelled. Returns false if the output ends first, and throws
    /// std::runtime_error if it ends because the program was killed.
    [[nodiscard]] bool read(void* buffer, std::size_t size, const Progress& progress) const;
    /// Waits until it has taken them, or throws Cancelled. If it has ended, the next `read` says so.
    void write(const void* bytes, std::size_t size, const Progress& progress) const;

private:
    std::string m_name;
    ChildProcess m_process;
};

} // namespace taskscape
