#include "core/analysis/stage_runner.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <map>

namespace taskscape {
namespace {

/// Part of every cache key. Raise it when a job's output changes for the same input.
constexpr int cacheVersion = 2;

/// Below this, computing is faster than reading a file.
constexpr double minCachedWork = 1e7;

Hash toCacheKey(const Hash& jobKey)
{
    return computeHash(jobKey, cacheVersion, TASKSCAPE_VERSION);
}

} // namespace

/// The jobs with one key.
struct StageRunner::Group {
    Hash key;
    double work = 0;
    std::vector<Index> jobIndices;
    int rank = 0;
    /// Kept only to be sent to other ranks.
    std::string output = {};
};

StageRunner::StageRunner(const StageCache* cache, Communicator* communicator, std::size_t memoryBytes)
    : m_cache(cache), m_communicator(communicator), m_memoryBytes(memoryBytes)
{
}

std::optional<std::string> StageRunner::findOutput(const Hash& key) const
{
    return m_cache ? m_cache->findBytes(toCacheKey(key)) : std::nullopt;
}

void StageRunner::storeOutput(const Hash& key, std::string_view bytes) const
{
    if (!m_cache)
        return;
    m_cache->storeBytes(toCacheKey(key), bytes);
    const std::scoped_lock lock(m_mutex);
    m_storedKeys.push_back(toCacheKey(key));
}

std::vector<Index> StageRunner::runSerialized(const std::vector<SerializedJob>& jobs, const Progress& progress,
                                              const Prepare& prepare) const
{
    std::vector<Group> groups;
    std::map<Hash, std::size_t> groupIndices;
    for (Index index = 0; index < std::ssize(jobs); ++index) {
        const SerializedJob& job = jobs[index];
        const auto [entry, isNew] = groupIndices.try_emplace(job.key, groups.size());
        if (isNew) {
            groups.push_back({job.key, std::max(job.work, 1.0), {}});
            m_statistics.keyDigest.high += job.key.high;
            m_statistics.keyDigest.low += job.key.low;
        }
        groups[entry->second].jobIndices.push_back(index);
    }

    // Longest processing time first: each job goes to the rank with the lowest load.
    std::ranges::stable_sort(groups, std::greater(), &Group::work);
    std::vector<double> loads(m_communicator ? m_communicator->size() : 1);
    std::vector<Index> jobCounts(loads.size());
    for (Group& group : groups) {
        group.rank = static_cast<int>(std::ranges::min_element(loads) - loads.begin());
        loads[group.rank] += group.work;
        jobCounts[group.rank] += std::ssize(group.jobIndices);
    }

    {
        // A scope guard, so that a cancelled run trims the cache too.
        const auto trimCache = [&](const StageCache* cache) { cache->trimAround(std::exchange(m_storedKeys, {})); };
        const std::unique_ptr<const StageCache, decltype(trimCache)> guard(m_cache, trimCache);
        failTogether(m_communicator, [&] { computeLocalJobs(jobs, groups, progress, prepare); });
    }
    if (m_communicator)
        exchangeOutputs(jobs, groups);
    progress.finish();
    return jobCounts;
}

void StageRunner::computeLocalJobs(const std::vector<SerializedJob>& jobs, std::vector<Group>& groups,
                                   const Progress& progress, const Prepare& prepare) const
{
    std::mutex mutex;
    const auto deliver = [&](Group& group, std::string output) {
        const std::scoped_lock lock(mutex);
        for (const Index index : group.jobIndices)
            jobs[index].deliver(output);
        if (m_communicator)
            group.output = std::move(output);
    };

    std::vector<Group*> pending;
    std::vector<Index> jobIndices;
    double totalWork = 0;
    std::size_t maxBytes = 1;
    for (Group& group : groups) {
        progress.throwIfCancelled();
        if (group.rank != getLocalRank())
            continue;
        if (auto output = group.work >= minCachedWork ? findOutput(group.key) : std::nullopt) {
            deliver(group, std::move(*output));
            ++m_statistics.cacheHitCount;
            continue;
        }
        pending.push_back(&group);
        jobIndices.push_back(group.jobIndices.front());
        totalWork += group.work;
        maxBytes = std::max(maxBytes, jobs[jobIndices.back()].peakBytes);
    }
    if (prepare)
        prepare(jobIndices);
    parallelFor(
        std::ssize(pending),
        [&](Index k) {
            Group& group = *pending[k];
            const Progress part = progress.part(group.work / totalWork);
            std::string output = jobs[jobIndices[k]].compute(part);
            if (group.work >= minCachedWork)
                storeOutput(group.key, output);
            deliver(group, std::move(output));
            part.finish();
        },
        static_cast<Index>(std::max<std::size_t>(m_memoryBytes / maxBytes, 1)));
}

void StageRunner::exchangeOutputs(const std::vector<SerializedJob>& jobs, std::vector<Group>& groups) const
{
    std::vector<std::vector<Group*>> groupsByRank(m_communicator->size());
    for (Group& group : groups)
        groupsByRank[group.rank].push_back(&group);
    std::vector<std::string> localOutputs;
    for (Group* group : groupsByRank[getLocalRank()])
        localOutputs.push_back(std::move(group->output));
    const std::vector<std::string> messages = m_communicator->exchange(serialize(localOutputs));
    for (int rank = 0; rank < m_communicator->size(); ++rank) {
        if (rank == getLocalRank())
            continue;
        const auto outputs = deserialize<std::vector<std::string>>(messages[rank]);
        if (outputs.size() != groupsByRank[rank].size())
            throw InputError("The MPI ranks disagree about the work. Give each the same files and options.");
        for (std::size_t k = 0; k < outputs.size(); ++k) {
            for (const Index index : groupsByRank[rank][k]->jobIndices)
                jobs[index].deliver(outputs[k]);
        }
    }
}

void failTogether(Communicator* communicator, const std::function<void()>& work)
{
    // The first letter of a message tells bad input from any other failure.
    try {
        work();
    } catch (const std::exception& error) {
        if (communicator)
            std::ignore = communicator->exchange(
                fmt::format("{}{}", dynamic_cast<const InputError*>(&error) ? 'i' : 'e', error.what()));
        throw;
    }
    for (const std::string& message : communicator ? communicator->exchange({}) : std::vector<std::string>()) {
        if (message.starts_with('i'))
            throw InputError("{}", message.substr(1));
        if (!message.empty())
            throw std::runtime_error(message.substr(1));
    }
}

} // namespace taskscape
