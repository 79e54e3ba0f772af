#pragma once

#include "core/base/progress.h"
#include "core/base/stopwatch.h"

#include <thread>

namespace taskscape {

/// Shows progress on standard error, and turns Ctrl-C or SIGTERM into a stop request. A second one ends the process.
class Terminal {
public:
    Terminal();
    ~Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    [[nodiscard]] Progress progress(bool shown);
    /// Removes the progress line.
    void clear();

private:
    void show(double fraction, const std::string& stage);

    std::stop_source m_stop;
    std::jthread m_signals;
    bool m_isInteractive;
    bool m_hasLine = false;
    Stopwatch m_clock;
    Stopwatch m_sinceShown;
};

} // namespace taskscape
