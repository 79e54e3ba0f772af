#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

namespace taskscape {

/// A handle on one part of a job: reports how much of that part is done, and learns of a request to stop.
/// Copies refer to the same part, and any thread may use them.
class Progress {
public:
    /// Told the fraction of the whole job and the current stage, by one thread at a time.
    using Sink = std::function<void(double fraction, const std::string& stage)>;

    Progress() = default;
    explicit Progress(std::stop_token stop, Sink sink = {});

    /// Throws Cancelled once a stop was requested. Loops call it at least every 100 ms.
    void throwIfCancelled() const;

    /// A sub-part worth `share` of this one.
    [[nodiscard]] Progress part(double share) const;
    /// A handle that can be stopped but reports nothing.
    [[nodiscard]] Progress silent() const { return Progress(m_stop); }

    /// The same part, which obeys `stop` instead.
    [[nodiscard]] Progress stoppedBy(std::stop_token stop) const;
    [[nodiscard]] const std::stop_token& stopToken() const { return m_stop; }

    /// Both are checkpoints too.
    void advance(double fraction) const;
    void finish() const { advance(1); }

    void setStage(std::string stage) const;

private:
    struct Job;
    struct Part;
    std::stop_token m_stop;
    std::shared_ptr<Job> m_job;
    std::shared_ptr<Part> m_part;
};

} // namespace taskscape
