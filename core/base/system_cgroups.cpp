#include "core/base/system_cgroups.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <fstream>

// The formats are those of the kernel's Documentation: admin-guide/cgroup-v2.rst, admin-guide/cgroup-v1/memory.rst and
// cpusets.rst, scheduler/sched-bwc.rst, and filesystems/proc.rst for mountinfo.

namespace taskscape {
namespace {

struct CgroupMount {
    /// The group that appears at `mountPoint`. In a container it need not be the root of the hierarchy.
    std::filesystem::path rootGroup;
    std::filesystem::path mountPoint;
    bool isV2 = false;
    /// For v1, these include the controllers.
    std::vector<std::string> options;
};

/// mountinfo writes a space, a tab, a newline or a backslash as a backslash and three octal digits.
std::string unescapeMountPath(std::string path)
{
    for (std::size_t index = path.find('\\'); index != std::string::npos; index = path.find('\\', index + 1))
        path.replace(index, 4, 1, static_cast<char>(std::strtol(path.substr(index + 1, 3).c_str(), nullptr, 8)));
    return path;
}

std::vector<CgroupMount> readCgroupMounts(const std::filesystem::path& mountInfoPath)
{
    std::vector<CgroupMount> mounts;
    std::ifstream file(mountInfoPath);
    for (std::string line; std::getline(file, line);) {
        if (!line.contains(" - cgroup"))
            continue;
        // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [OPTIONAL_FIELD...] - TYPE SOURCE SUPER_OPTIONS
        const std::vector<std::string> fields = splitText(line, " ");
        if (fields.size() > 4)
            mounts.push_back({unescapeMountPath(fields[3]), unescapeMountPath(fields[4]), line.contains(" - cgroup2 "),
                              splitText(fields.back(), ",")});
    }
    return mounts;
}

/// Infinity if the file is missing, or holds v2's "max" or v1's -1.
double readCgroupLimit(const std::filesystem::path& path)
{
    std::int64_t limit = 0;
    return std::ifstream(path) >> limit && limit >= 0 ? static_cast<double>(limit) : HUGE_VAL;
}

double readCgroupQuota(const std::filesystem::path& directory)
{
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(directory / "cpu.max") >> quota >> period)) {
        quota = readCgroupLimit(directory / "cpu.cfs_quota_us");
        std::ifstream(directory / "cpu.cfs_period_us") >> period;
    }
    return period > 0 ? quota / period : HUGE_VAL;
}

/// Counts a list such as "0-3,8,10-11". Infinity if it is missing or empty.
double readCpuListSize(const std::filesystem::path& path)
{
    std::ifstream file(path);
    int cpuCount = 0;
    for (int first = 0; file >> first; file.ignore()) {
        int last = first;
        if (file.peek() == '-')
            file.ignore() >> last;
        cpuCount += last - first + 1;
    }
    return cpuCount > 0 ? cpuCount : HUGE_VAL;
}

double readUnreclaimableBytes(const std::filesystem::path& statisticsPath)
{
    double v1Bytes = 0;
    double v2Bytes = 0;
    std::ifstream file(statisticsPath);
    std::string key;
    for (double bytes = 0; file >> key >> bytes;) {
        // v1 has "shmem" too, but there only the totals include descendant groups.
        if (key == "total_rss" || key == "total_shmem")
            v1Bytes += bytes;
        else if (key == "anon" || key == "shmem")
            v2Bytes += bytes;
    }
    return std::max(v1Bytes, v2Bytes);
}

} // namespace

ControlGroups::ControlGroups(const std::filesystem::path& rootDirectory)
{
    const std::vector<CgroupMount> mounts = readCgroupMounts(rootDirectory / "proc/self/mountinfo");
    std::ifstream file(rootDirectory / "proc/self/cgroup");
    std::string hierarchyId;
    std::string controllers;
    for (std::string path;
         std::getline(file, hierarchyId, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
        for (const CgroupMount& mount : mounts) {
            const bool isSameHierarchy =
                controllers.empty()
                    ? mount.isV2
                    : std::ranges::contains(mount.options, controllers.substr(0, controllers.find(',')));
            const std::filesystem::path relativePath = std::filesystem::path(path).lexically_relative(mount.rootGroup);
            if (!isSameHierarchy || relativePath.empty() || *relativePath.begin() == "..")
                continue;
            std::filesystem::path directory = rootDirectory / mount.mountPoint.relative_path();
            m_groups.push_back({directory, controllers});
            for (const std::filesystem::path& name : relativePath) {
                if (name != ".")
                    m_groups.push_back({directory /= name, controllers});
            }
        }
    }
}

std::vector<std::filesystem::path> ControlGroups::findDirectories(std::string_view controller) const
{
    std::vector<std::filesystem::path> directories;
    for (const Group& group : m_groups) {
        if (group.controllers.empty() || std::ranges::contains(splitText(group.controllers, ","), controller))
            directories.push_back(group.directory);
    }
    return directories;
}

double ControlGroups::readCpuQuota() const
{
    double quota = HUGE_VAL;
    for (const std::filesystem::path& directory : findDirectories("cpu"))
        quota = std::min(quota, readCgroupQuota(directory));
    return quota;
}

double ControlGroups::readCpusetSize() const
{
    double cpuCount = HUGE_VAL;
    for (const std::filesystem::path& directory : findDirectories("cpuset"))
        cpuCount = std::min({cpuCount, readCpuListSize(directory / "cpuset.cpus.effective"),
                             readCpuListSize(directory / "cpuset.effective_cpus")});
    return cpuCount;
}

double ControlGroups::readAvailableMemoryBytes() const
{
    // v1 reports no limit as the largest multiple of the page size below 2^63.
    constexpr double maxFiniteLimit = 0x1p62;
    double availableBytes = HUGE_VAL;
    for (const std::filesystem::path& directory : findDirectories("memory")) {
        // Above memory.high a process is not killed, but is throttled almost to a halt.
        const double limit =
            std::min({readCgroupLimit(directory / "memory.max"), readCgroupLimit(directory / "memory.high"),
                      readCgroupLimit(directory / "memory.limit_in_bytes")});
        if (limit <= maxFiniteLimit)
            availableBytes = std::min(availableBytes, limit - readUnreclaimableBytes(directory / "memory.stat"));
    }
    return std::max(availableBytes, 0.0);
}

} // namespace taskscape
