#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>

namespace taskscape {

/// Empty if it is not set.
[[nodiscard]] inline std::string environmentSetting(const char* name)
{
    const char* value = std::getenv(name);
    return value ? value : "";
}

/// From the first of these variables that is set, and the path below it.
[[nodiscard]] inline std::optional<std::filesystem::path>
userDirectory(std::initializer_list<std::pair<const char*, const char*>> places)
{
    for (const auto& [variable, below] : places) {
        if (const std::filesystem::path directory = environmentSetting(variable); !directory.empty())
            return *below != 0 ? directory / below : directory;
    }
    return std::nullopt;
}

[[nodiscard]] inline std::optional<std::filesystem::path> cacheDirectory()
{
    return userDirectory({{"TASKSCAPE_CACHE_DIR", ""},
                          {"XDG_CACHE_HOME", "taskscape"},
                          {"HOME", ".cache/taskscape"},
                          {"LOCALAPPDATA", "taskscape/cache"}});
}

} // namespace taskscape
