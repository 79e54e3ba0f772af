#include "core/base/progress.h"

#include "core/base/errors.h"

#include <algorithm>
#include <mutex>

namespace taskscape {

struct Progress::Job {
    std::mutex mutex;
    Sink sink;
    std::string stage;
};

struct Progress::Part {
    std::shared_ptr<Part> parent;
    double share = 1;
    double done = 0;
};

Progress::Progress(std::stop_token stop, Sink sink) : m_stop(std::move(stop))
{
    if (!sink)
        return;
    m_job = std::make_shared<Job>();
    m_job->sink = std::move(sink);
    m_part = std::make_shared<Part>();
}

void Progress::throwIfCancelled() const
{
    if (m_stop.stop_requested())
        throw Cancelled();
}

Progress Progress::part(double share) const
{
    Progress child = *this;
    if (m_job)
        child.m_part = std::make_shared<Part>(Part{m_part, share});
    return child;
}

Progress Progress::stoppedBy(std::stop_token stop) const
{
    Progress same = *this;
    same.m_stop = std::move(stop);
    return same;
}

void Progress::advance(double fraction) const
{
    throwIfCancelled();
    if (!m_job)
        return;
    const std::scoped_lock lock(m_job->mutex);
    double whole = 0;
    for (Part* part = m_part.get(); part; part = part->parent.get()) {
        fraction = std::min(fraction, 1 - part->done);
        whole = part->done += fraction;
        fraction *= part->share;
    }
    m_job->sink(whole, m_job->stage);
}

void Progress::setStage(std::string stage) const
{
    if (m_job) {
        const std::scoped_lock lock(m_job->mutex);
        m_job->stage = std::move(stage);
    }
    advance(0);
}

} // namespace taskscape
