#pragma once

#include "core/base/progress.h"

#include <QDeadlineTimer>
#include <QObject>

#include <deque>
#include <list>
#include <mutex>
#include <thread>

namespace taskscape {

/// Runs work on threads of its own, and hands what it makes to the thread that it lives in.
/// Nothing from a cancelled job arrives, so an outdated answer can never replace a newer one.
class JobRunner : public QObject {
    Q_OBJECT

public:
    /// What the work is given.
    struct Link {
        Progress progress;
        /// Runs a function on the runner's thread, unless the job has been cancelled by then.
        std::function<void(std::function<void()>)> post;
    };

    using QObject::QObject;
    /// Stops every job, and waits for them.
    ~JobRunner() override;

    /// Runs beside any others.
    void start(std::function<void(const Link&)> work);
    /// Returns at once. Each job ends at its next checkpoint.
    void cancel();
    /// Cancels, and calls back once every thread has ended.
    void cancelAndThen(std::function<void()> ended);

    /// Whether a job that has not been cancelled is under way.
    [[nodiscard]] bool isBusy() const;
    /// Whether all threads, also those of cancelled jobs, ended before the deadline.
    bool waitForThreads(QDeadlineTimer deadline) const;

signals:
    void busyChanged(bool busy);
    /// A few times a second at most, with the stage and the time left.
    void progressed(double fraction, const QString& text);
    void failed(const QString& message);

private slots:
    void deliver();

private:
    struct Job {
        std::atomic<bool> hasEnded = false;
        std::jthread thread;
    };
    void run(const std::function<void(const Link&)>& work, const std::stop_token& stop);

    /// From any thread.
    void enqueue(std::function<void()> action);

    std::mutex m_mutex;
    std::deque<std::function<void()>> m_actions;
    std::function<void()> m_whenEnded;
    /// Last, so that the threads end before what they use.
    std::list<Job> m_jobs;
};

} // namespace taskscape
