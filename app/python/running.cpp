#include "app/python/running.h"

#include "core/base/parallel.h"
#include "core/base/text.h"

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <future>

namespace taskscape {
namespace {

/// Threads that never end: LLVM's OpenMP, which conda puts in GCC's place, can crash once a thread that ran tasks has.
class LastingThreads {
public:
    /// Call it with the GIL. A forked child, which has none of its parent's threads, gets its own.
    static LastingThreads& ofThisProcess()
    {
        static LastingThreads* threads = nullptr;
        if (!threads || threads->m_process != getpid())
            threads = new LastingThreads;
        return *threads;
    }

    std::future<void> start(const std::function<void()>& work)
    {
        const std::scoped_lock lock(m_mutex);
        std::future<void> done = m_waiting.emplace_back(work).get_future();
        if (m_waiting.size() > m_idle)
            std::thread([this] { serve(); }).detach();
        m_hasWork.notify_one();
        return done;
    }

private:
    [[noreturn]] void serve()
    {
        for (std::unique_lock lock(m_mutex);; lock.lock()) {
            ++m_idle;
            m_hasWork.wait(lock, [this] { return !m_waiting.empty(); });
            --m_idle;
            std::packaged_task<void()> work = std::move(m_waiting.front());
            m_waiting.pop_front();
            lock.unlock();
            work();
        }
    }

    pid_t m_process = getpid();
    std::mutex m_mutex;
    std::condition_variable m_hasWork;
    std::deque<std::packaged_task<void()>> m_waiting;
    std::size_t m_idle = 0;
};

} // namespace

void ExecutionOptions::run(const std::function<void(const ExecutionContext&)>& work) const
{
    const Stopwatch clock;
    std::mutex mutex;
    std::string line;
    std::string announced;
    std::stop_source stop;
    LastingThreads& workers = LastingThreads::ofThisProcess();
    const pybind11::gil_scoped_release released;
    std::future<void> done = workers.start([&] {
        const ThreadBudget budget(threads);
        const std::optional<StageCache> cache = usesCache ? StageCache::standard() : std::nullopt;
        const auto keep = [&](std::string& place, std::string text) {
            const std::scoped_lock lock(mutex);
            place = std::move(text);
        };
        const Progress progress(stop.get_token(), [&](double fraction, const std::string& stage) {
            keep(line, progressText(stage, fraction, clock.seconds()));
        });
        work({cache ? &*cache : nullptr, nullptr, progress, {}, 0, [&](const std::string& text) {
                  keep(announced, text);
              }});
    });
    try {
        while (done.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
            std::unique_lock lock(mutex);
            const bool isKept = !announced.empty();
            const std::string text = printable(isKept ? std::exchange(announced, {}) : line);
            lock.unlock();
            const pybind11::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0)
                throw pybind11::error_already_set();
            show(pybind11::bytes(text), isKept);
        }
    } catch (...) {
        stop.request_stop();
        done.wait();
        throw;
    }
    done.get();
}

} // namespace taskscape
