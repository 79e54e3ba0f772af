#include "ui/state/job_runner.h"

#include "core/base/errors.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "ui/state/option_text.h"

#include <QThread>

#ifdef Q_OS_LINUX
#include <unistd.h>
#endif

namespace taskscape {

JobRunner::~JobRunner()
{
    for (Job& job : m_jobs)
        job.thread.request_stop();
}

void JobRunner::start(std::function<void(const Link&)> work)
{
    const bool wasBusy = isBusy();
    const auto job = m_jobs.emplace(m_jobs.end());
    job->thread = std::jthread([this, job, work = std::move(work)](const std::stop_token& stop) mutable {
#ifdef Q_OS_LINUX
        // The window's thread must preempt the workers. On Linux this applies to one thread, and to those that it
        // starts.
        std::ignore = nice(5);
#endif
        // What the work holds is freed here, not on the window's thread.
        run(std::exchange(work, {}), stop);
        job->hasEnded = true;
        enqueue([this, job, stop] {
            const bool counted = !stop.stop_requested();
            m_jobs.erase(job);
            if (counted && !isBusy())
                emit busyChanged(false);
            if (m_jobs.empty() && m_whenEnded)
                std::exchange(m_whenEnded, {})();
        });
    });
    if (!wasBusy)
        emit busyChanged(true);
}

void JobRunner::enqueue(std::function<void()> action)
{
    // Qt only wakes the thread: what is handed over passes a lock that ThreadSanitizer can see.
    const std::scoped_lock lock(m_mutex);
    m_actions.push_back(std::move(action));
    QMetaObject::invokeMethod(this, "deliver", Qt::QueuedConnection);
}

void JobRunner::deliver()
{
    std::unique_lock lock(m_mutex);
    const std::function<void()> action = std::move(m_actions.front());
    m_actions.pop_front();
    lock.unlock();
    action();
}

void JobRunner::run(const std::function<void(const Link&)>& work, const std::stop_token& stop)
{
    const auto post = [this, stop](std::function<void()> action) {
        enqueue([stop, action = std::move(action)] {
            if (!stop.stop_requested())
                action();
        });
    };
    const Stopwatch clock;
    Stopwatch sinceReport;
    std::string lastStage;
    const Progress progress(stop, [&](double fraction, const std::string& stage) {
        if (sinceReport.seconds() < 0.1 && stage == lastStage)
            return;
        sinceReport.lap();
        lastStage = stage;
        post([=, this, text = QString::fromStdString(progressText(stage, fraction, clock.seconds()))] {
            emit progressed(fraction, text);
        });
    });
    try {
        work({progress, post});
    } catch (const Cancelled&) {
        return;
    } catch (const InputError& error) {
        post([this, message = toAppText(error.getMessage())] { emit failed(message); });
    } catch (const std::bad_alloc&) {
        post([this] { emit failed(tr("Out of memory. Use fewer rows or tasks.")); });
    } catch (const std::exception& error) {
        post([this, message = QString::fromUtf8(error.what())] { emit failed(message); });
    }
}

void JobRunner::cancel()
{
    const bool wasBusy = isBusy();
    for (Job& job : m_jobs)
        job.thread.request_stop();
    if (wasBusy)
        emit busyChanged(false);
}

void JobRunner::cancelAndThen(std::function<void()> ended)
{
    cancel();
    if (m_jobs.empty())
        ended();
    else
        m_whenEnded = std::move(ended);
}

bool JobRunner::isBusy() const
{
    return std::ranges::any_of(m_jobs, [](const Job& job) { return !job.thread.get_stop_token().stop_requested(); });
}

bool JobRunner::waitForThreads(QDeadlineTimer deadline) const
{
    while (!std::ranges::all_of(m_jobs, [](const Job& job) { return job.hasEnded.load(); })) {
        if (deadline.hasExpired())
            return false;
        QThread::msleep(1);
    }
    return true;
}

} // namespace taskscape
