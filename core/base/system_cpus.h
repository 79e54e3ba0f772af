#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace taskscape {

/// What limits this process's thread count. Every limit is in CPUs, and infinity means none.
struct CpuAllocation {
    /// The size of the affinity mask.
    double affinityCpuCount = 1;
    /// How many ranks, including this one, have a mask that overlaps it.
    int overlappingRankCount = 1;
    /// The CPUs that all ranks on this node share: the lowest of the machine's count, the cpuset and the cgroup quota.
    double nodeCpuCount = HUGE_VAL;
    int nodeRankCount = 1;
    /// The lowest of OMP_NUM_THREADS, OMP_THREAD_LIMIT and SLURM_CPUS_PER_TASK.
    double requestedCpuCount = HUGE_VAL;
};

/// Takes `nodeRankCount` from an MPI launcher's environment variables. Only a communicator can compare the ranks'
/// masks, so `overlappingRankCount` is 1. A variable that is not a positive integer is ignored.
[[nodiscard]] CpuAllocation readCpuAllocation();

/// The lowest of the limits, and at least 1. A fractional quota is rounded up, and a rank's share of it down.
[[nodiscard]] int computeThreadCount(const CpuAllocation& allocation);

/// The calling thread's affinity mask, with '1' at the index of each allowed CPU. Empty if the system has none.
[[nodiscard]] std::string readAffinityMask();

/// How many of `masks` have a CPU in common with `mask`. An empty mask allows every CPU.
[[nodiscard]] int countOverlappingMasks(const std::string& mask, const std::vector<std::string>& masks);

} // namespace taskscape
