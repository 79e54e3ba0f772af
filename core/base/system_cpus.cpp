#include "core/base/system_cpus.h"

#include "core/base/system_cgroups.h"

#include <omp.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <sstream>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace taskscape {
namespace {

/// The lowest positive integer among the environment variables, or infinity. Of a list such as OMP_NUM_THREADS=4,2 it
/// takes the first item, which is for the outermost parallel region.
double readLowestCount(std::initializer_list<const char*> variableNames)
{
    double lowestCount = HUGE_VAL;
    for (const char* name : variableNames) {
        const char* value = std::getenv(name);
        std::istringstream stream(value ? value : "");
        char separator = ',';
        if (int count = 0; stream >> count && count > 0 && (!(stream >> separator) || separator == ','))
            lowestCount = std::min<double>(lowestCount, count);
    }
    return lowestCount;
}

} // namespace

CpuAllocation readCpuAllocation()
{
    const ControlGroups groups;
    // Unlike the current mask, this count is not reduced when OMP_PROC_BIND pins the main thread.
    const auto affinityCpuCount = static_cast<double>(omp_get_num_procs());
    const double machineCpuCount = std::max<double>(std::thread::hardware_concurrency(), affinityCpuCount);
    // Open MPI's, then MPICH's and Intel MPI's.
    const double rankCount = readLowestCount({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"});
    return {.affinityCpuCount = affinityCpuCount,
            .nodeCpuCount = std::min({machineCpuCount, groups.readCpusetSize(), groups.readCpuQuota()}),
            .nodeRankCount = std::isfinite(rankCount) ? static_cast<int>(rankCount) : 1,
            .requestedCpuCount = readLowestCount({"OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "SLURM_CPUS_PER_TASK"})};
}

int computeThreadCount(const CpuAllocation& allocation)
{
    const double cpuCount =
        std::min({allocation.affinityCpuCount / allocation.overlappingRankCount,
                  std::ceil(allocation.nodeCpuCount) / allocation.nodeRankCount, allocation.requestedCpuCount});
    return std::max(static_cast<int>(cpuCount), 1);
}

std::string readAffinityMask()
{
    std::string mask;
#ifdef __linux__
    // The kernel supports at most 8,192 CPUs, and one cpu_set_t holds 1,024.
    std::array<cpu_set_t, 8> sets{};
    if (sched_getaffinity(0, sizeof sets, sets.data()) != 0)
        return mask;
    for (std::size_t cpu = 0; cpu < sets.size() * CPU_SETSIZE; ++cpu)
        mask += CPU_ISSET_S(cpu, sizeof sets, sets.data()) ? '1' : '0';
    mask.resize(mask.rfind('1') + 1);
#endif
    return mask;
}

int countOverlappingMasks(const std::string& mask, const std::vector<std::string>& masks)
{
    return static_cast<int>(std::ranges::count_if(masks, [&](const std::string& other) {
        for (std::size_t cpu = 0; cpu < std::min(mask.size(), other.size()); ++cpu) {
            if (mask[cpu] == '1' && other[cpu] == '1')
                return true;
        }
        return mask.empty() || other.empty();
    }));
}

} // namespace taskscape
