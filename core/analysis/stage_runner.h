#pragma once

#include "core/analysis/communicator.h"
#include "core/base/progress.h"
#include "core/base/serialization.h"
#include "core/store/stage_cache.h"

#include <mutex>

namespace taskscape {

/// A unit of work whose output depends only on what went into its key.
template <Serializable T>
struct Job {
    Hash key;
    /// Roughly in multiply-adds. It orders the jobs, balances them over ranks and weights the progress.
    double work = 1;
    std::function<T(const Progress&)> compute;
    /// Called by one thread at a time, as each job ends.
    std::function<void(T)> deliver;
    /// The memory that it may hold while it runs.
    std::size_t peakBytes = 0;
};

/// What a runner has been asked for.
struct JobStatistics {
    /// Of the keys of all jobs, in any order. It identifies the computation, with every option that affects it.
    Hash keyDigest;
    Index cacheHitCount = 0;
};

/// Runs each distinct job once: over the threads, through the cache, and over the ranks of a communicator.
class StageRunner {
public:
    /// `cache` and `communicator` may be null.
    StageRunner(const StageCache* cache, Communicator* communicator, std::size_t memoryBytes);

    /// Receives the indices of the jobs that this process will compute, before any starts.
    using Prepare = std::function<void(const std::vector<Index>& jobIndices)>;

    /// Returns the number of jobs that each rank was assigned. With a communicator, every rank must call it.
    template <Serializable T>
    std::vector<Index> run(const std::vector<Job<T>>& jobs, const Progress& progress, const Prepare& prepare = {}) const
    {
        std::vector<SerializedJob> serialized;
        serialized.reserve(jobs.size());
        for (const Job<T>& job : jobs)
            serialized.push_back(
                {job.key, job.work, [&job](const Progress& part) { return serialize(job.compute(part)); },
                 [&job](std::string_view bytes) { job.deliver(deserialize<T>(bytes)); }, job.peakBytes});
        return runSerialized(serialized, progress, prepare);
    }

    /// The cached output of the job with this key. Thread-safe.
    [[nodiscard]] std::optional<std::string> findOutput(const Hash& key) const;
    /// Caches the output of a job that another job yields as a by-product. Thread-safe.
    void storeOutput(const Hash& key, std::string_view bytes) const;

    /// The statistics since the previous call.
    [[nodiscard]] JobStatistics takeStatistics() const { return std::exchange(m_statistics, {}); }

private:
    struct SerializedJob {
        Hash key;
        double work = 1;
        std::function<std::string(const Progress&)> compute;
        std::function<void(std::string_view)> deliver;
        std::size_t peakBytes = 0;
    };
    struct Group;

    std::vector<Index> runSerialized(const std::vector<SerializedJob>& jobs, const Progress& progress,
                                     const Prepare& prepare) const;
    void computeLocalJobs(const std::vector<SerializedJob>& jobs, std::vector<Group>& groups, const Progress& progress,
                          const Prepare& prepare) const;
    void exchangeOutputs(const std::vector<SerializedJob>& jobs, std::vector<Group>& groups) const;
    [[nodiscard]] int getLocalRank() const { return m_communicator ? m_communicator->rank() : 0; }

    const StageCache* m_cache;
    Communicator* m_communicator;
    std::size_t m_memoryBytes;
    mutable JobStatistics m_statistics;
    mutable std::mutex m_mutex;
    /// The cache keys that were stored since the cache was last trimmed.
    mutable std::vector<Hash> m_storedKeys;
};

/// Runs `work`. If it throws on any rank, throws on all, so that none is left waiting for another.
void failTogether(Communicator* communicator, const std::function<void()>& work);

} // namespace taskscape
