#include "tests/threads/threaded_loops.h"

#include "core/base/parallel.h"

#include <algorithm>
#include <future>
#include <set>
#include <utility>

namespace taskscape {
namespace {

thread_local int loopThreadCount = 1;
/// The bodies of the loops that this thread started. Only the main thread's are read, since a lock would order threads.
thread_local std::set<std::string_view> threadedBodyNames;

void runLoop(Index count, const std::function<void(Index)>& body, Index maxConcurrency, const std::type_info& bodyType)
{
    const Index workerCount = std::min({count, maxConcurrency, Index{loopThreadCount}});
    const auto runShare = [&, budget = loopThreadCount](Index worker) {
        const ThreadBudget nestedBudget(budget);
        for (Index item = worker; item < count; item += workerCount)
            body(item);
    };
    std::vector<std::future<void>> workers;
    for (Index worker = 1; worker < workerCount; ++worker)
        workers.push_back(std::async(std::launch::async, runShare, worker));
    runShare(0);
    for (std::future<void>& worker : workers)
        worker.get();
    if (workerCount > 1)
        threadedBodyNames.insert(bodyType.name());
}

} // namespace

ThreadBudget::ThreadBudget(int threads) : m_previous(std::exchange(loopThreadCount, std::max(threads, 1))) {}

ThreadBudget::~ThreadBudget()
{
    loopThreadCount = m_previous;
}

int threadCount()
{
    return loopThreadCount;
}

void parallelFor(Index count, const std::function<void(Index)>& body, Index maxConcurrency)
{
    runLoop(count, body, maxConcurrency, body.target_type());
}

void parallelChunks(Index count, Index chunkSize, const std::function<void(Index, Index)>& body)
{
    const auto runChunk = [&](Index chunk) { body(chunk * chunkSize, std::min(chunkSize, count - chunk * chunkSize)); };
    runLoop(divideUp(count, chunkSize), runChunk, count, body.target_type());
}

bool test::hasRunOnSeveralThreads(std::string_view name)
{
    return std::ranges::any_of(threadedBodyNames, [&](std::string_view body) { return body.contains(name); });
}

} // namespace taskscape
