#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace taskscape {

/// The limits that Linux control groups, v1 or v2, put on this process, including those of ancestor groups.
/// Each function returns infinity if there is no limit, as on other systems.
class ControlGroups {
public:
    /// Locates the groups from proc/self/cgroup and proc/self/mountinfo under `rootDirectory`.
    explicit ControlGroups(const std::filesystem::path& rootDirectory = "/");

    /// The lowest ratio of quota to period, in CPUs.
    [[nodiscard]] double readCpuQuota() const;
    /// The number of CPUs in the cpuset, which a launcher may divide among ranks by their affinity masks.
    [[nodiscard]] double readCpusetSize() const;
    /// The lowest memory limit less that group's anonymous and shared memory. File caches count as free.
    [[nodiscard]] double readAvailableMemoryBytes() const;

private:
    struct Group {
        std::filesystem::path directory;
        /// The hierarchy's v1 controllers, separated by commas; empty for v2.
        std::string controllers;
    };

    [[nodiscard]] std::vector<std::filesystem::path> findDirectories(std::string_view controller) const;

    std::vector<Group> m_groups;
};

} // namespace taskscape
