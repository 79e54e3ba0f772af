#include "app/cli/join_cluster.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/base/system_cpus.h"

namespace taskscape {

std::unique_ptr<Communicator> joinCluster()
{
    if (!std::getenv("OMPI_COMM_WORLD_SIZE") && !std::getenv("PMIX_RANK"))
        return nullptr;
    try {
        void* join = symbolIn(thisBinary().replace_filename("libtaskscape_mpi.so"), "taskscapeJoinCluster");
        return std::unique_ptr<Communicator>(reinterpret_cast<Communicator* (*)()>(join)());
    } catch (const std::runtime_error& error) {
        throw InputError("This run was started by MPI, which cannot be loaded: {}. Install Open MPI and build again, "
                         "or add --no-mpi.",
                         error.what());
    }
}

int computeDefaultThreadCount(Communicator* cluster)
{
    if (!cluster)
        return threadCount();
    const std::string hostName = getHostName();
    const std::string mask = readAffinityMask();
    const std::vector<std::string> hostNames = cluster->exchange(hostName);
    const std::vector<std::string> masks = cluster->exchange(mask);
    std::vector<std::string> nodeMasks;
    for (int rank = 0; rank < cluster->size(); ++rank) {
        if (hostNames[rank] == hostName)
            nodeMasks.push_back(masks[rank]);
    }
    CpuAllocation allocation = readCpuAllocation();
    allocation.nodeRankCount = cluster->neighbours();
    allocation.overlappingRankCount = countOverlappingMasks(mask, nodeMasks);
    return computeThreadCount(allocation);
}

} // namespace taskscape
