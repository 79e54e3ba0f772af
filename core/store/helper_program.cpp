#include "core/store/helper_program.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/user_directories.h"

namespace taskscape {

std::filesystem::path besideThisProgram(const std::string& name)
{
    namespace fs = std::filesystem;
    fs::path own = thisBinary();
    const bool isModule = own.extension() == ".so" || own.extension() == ".pyd";
    own.replace_filename(name + programSuffix);
    std::error_code missing;
    if (!isModule || exists(own, missing))
        return own;
    for (const fs::path directory : splitText(environmentSetting("PATH"), searchPathSeparator)) {
        fs::path installed = fs::canonical((directory / "taskscape-cli").concat(programSuffix), missing);
        if (directory.is_absolute() && !missing)
            return installed.replace_filename(own.filename());
    }
    return own;
}

HelperProgram::HelperProgram(const std::filesystem::path& program, std::vector<std::string> arguments)
try : m_name(program.stem().string()), m_process(program, std::move(arguments)) {
} catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("Cannot start {}: {}. Build Taskscape again.", program.string(), error.code().message()));
}

bool HelperProgram::read(void* buffer, std::size_t size, const Progress& progress) const
{
    for (std::size_t done = 0; done < size;) {
        progress.throwIfCancelled();
        const auto got = m_process.readSome(static_cast<char*>(buffer) + done, size - done);
        if (!got && m_process.waitAndCheckKilled())
            throw std::runtime_error(fmt::format("{} was killed, as happens when memory runs out. Use less data or "
                                                 "fewer threads. Unless the cache is off, the same command resumes.",
                                                 m_name));
        if (!got)
            return false;
        done += *got;
    }
    return true;
}

void HelperProgram::write(const void* bytes, std::size_t size, const Progress& progress) const
{
    for (std::size_t done = 0; done < size;) {
        progress.throwIfCancelled();
        done += m_process.writeSome(static_cast<const char*>(bytes) + done, size - done).value_or(size - done);
    }
}

} // namespace taskscape
