#include "core/base/parallel.h"

#include "core/base/system_cpus.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

namespace taskscape {
namespace {

thread_local int budgetedThreads = 0;

class SharedLoop {
public:
    SharedLoop(Index count, const std::function<void(Index)>& body) : m_count(count), m_body(body) {}

    void work()
    {
        for (Index item = m_next++; item < m_count; item = m_next++) {
            try {
                m_body(item);
            } catch (...) {
                m_next = m_count;
                const std::scoped_lock lock(m_mutex);
                if (!m_failure || item < m_failedItem) {
                    m_failure = std::current_exception();
                    m_failedItem = item;
                }
            }
        }
    }

    void rethrowFailure() const
    {
        if (m_failure)
            std::rethrow_exception(m_failure);
    }

private:
    Index m_count;
    const std::function<void(Index)>& m_body;
    std::atomic<Index> m_next = 0;
    std::mutex m_mutex;
    std::exception_ptr m_failure;
    Index m_failedItem = 0;
};

} // namespace

ThreadBudget::ThreadBudget(int threads) : m_previous(std::exchange(budgetedThreads, threads)) {}

ThreadBudget::~ThreadBudget()
{
    budgetedThreads = m_previous;
}

int threadCount()
{
    if (omp_get_level() > 0)
        return omp_get_num_threads();
    if (budgetedThreads > 0)
        return budgetedThreads;
    static const int defaultThreadCount = computeThreadCount(readCpuAllocation());
    return defaultThreadCount;
}

void parallelFor(Index count, const std::function<void(Index)>& body, Index maxConcurrency)
{
    const int threads = threadCount();
    const Index workers = std::min({count, maxConcurrency, Index{threads}});
    SharedLoop loop(count, body);
    if (threads == 1 || count == 0) {
        loop.work();
    } else if (omp_get_level() == 0) {
        // The whole team starts, even for one item: threads that wait at its barrier take the nested loops' tasks,
        // and on a busy machine a task, unlike a barrier, need not wait for a thread that is not running.
#pragma omp parallel num_threads(threads) default(none) shared(loop, workers)
        if (omp_get_thread_num() < workers)
            loop.work();
    } else {
        // Unlike a taskwait, a taskgroup does not also wait for the helpers of an enclosing loop.
#pragma omp taskgroup
        {
            for (Index helper = 1; helper < workers; ++helper) {
#pragma omp task default(none) shared(loop)
                loop.work();
            }
            loop.work();
        }
    }
    loop.rethrowFailure();
}

void parallelChunks(Index count, Index chunkSize, const std::function<void(Index, Index)>& body)
{
    parallelFor(divideUp(count, chunkSize),
                [&](Index chunk) { body(chunk * chunkSize, std::min(chunkSize, count - chunk * chunkSize)); });
}

} // namespace taskscape
