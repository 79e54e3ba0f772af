#pragma once

#include "core/base/view.h"

#include <functional>
#include <limits>

namespace taskscape {

/// Sets how many threads the calling thread's loops may use while it lives. 0 selects the default, which is
/// `computeThreadCount` of this process's CPU allocation.
class ThreadBudget {
public:
    explicit ThreadBudget(int threads);
    ~ThreadBudget();
    ThreadBudget(const ThreadBudget&) = delete;
    ThreadBudget& operator=(const ThreadBudget&) = delete;

private:
    int m_previous;
};

[[nodiscard]] int threadCount();

/// Runs body(0) to body(count - 1), at most `maxConcurrency` at a time, and rethrows the failure of the lowest index.
/// Nested loops share the outer loop's threads: one that has run out of outer items helps with inner ones.
void parallelFor(Index count, const std::function<void(Index)>& body,
                 Index maxConcurrency = std::numeric_limits<Index>::max());

/// Runs body(first, size) over [0, count). The chunks do not depend on the thread count, so neither do sums over them.
void parallelChunks(Index count, Index chunkSize, const std::function<void(Index, Index)>& body);

} // namespace taskscape
