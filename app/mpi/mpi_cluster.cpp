#include "core/analysis/communicator.h"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

namespace taskscape {
namespace {

class MpiCluster final : public Communicator {
public:
    MpiCluster()
    {
        int provided = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &m_rank);
        MPI_Comm_size(MPI_COMM_WORLD, &m_size);
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
        MPI_Comm_size(machine, &m_neighbours);
        MPI_Comm_free(&machine);
    }
    ~MpiCluster() override { MPI_Finalize(); }
    MpiCluster(const MpiCluster&) = delete;
    MpiCluster& operator=(const MpiCluster&) = delete;

    [[nodiscard]] int rank() const override { return m_rank; }
    [[nodiscard]] int size() const override { return m_size; }
    [[nodiscard]] int neighbours() const override { return m_neighbours; }

    std::vector<std::string> exchange(const std::string& bytes) override
    {
        const std::uint64_t ownSize = bytes.size();
        std::vector<std::uint64_t> sizes(m_size);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallgather(&ownSize, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD, &request);
        // A blocking wait spins, on a core that a slower rank may need.
        for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;)
            std::this_thread::sleep_for(std::chrono::microseconds(200));

        constexpr std::uint64_t maxMessageSize = 1 << 30;
        std::vector<std::string> all(m_size);
        all[m_rank] = bytes;
        for (int sender = 0; sender < m_size; ++sender) {
            all[sender].resize(sizes[sender]);
            for (std::uint64_t sent = 0; sent < sizes[sender]; sent += maxMessageSize)
                MPI_Bcast(&all[sender][sent], static_cast<int>(std::min(maxMessageSize, sizes[sender] - sent)),
                          MPI_BYTE, sender, MPI_COMM_WORLD);
        }
        return all;
    }

private:
    int m_rank = 0;
    int m_size = 1;
    int m_neighbours = 1;
};

} // namespace

/// The caller owns it.
extern "C" [[gnu::visibility("default")]] Communicator* taskscapeJoinCluster()
{
    return new MpiCluster;
}

} // namespace taskscape
