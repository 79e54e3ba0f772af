#include "app/cli/terminal.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <utility>

namespace taskscape {
namespace {

std::atomic<bool> wasSignalled = false;

extern "C" void noteSignal(int signal)
{
    if (wasSignalled.exchange(true))
        std::_Exit(128 + signal);
}

} // namespace

Terminal::Terminal() : m_isInteractive(isatty(STDERR_FILENO) != 0)
{
    std::signal(SIGINT, noteSignal);
    std::signal(SIGTERM, noteSignal);
    // A stop request runs callbacks, which a signal's handler must not.
    m_signals = std::jthread([this](const std::stop_token& ended) {
        std::promise<void> end;
        const std::stop_callback wake(ended, [&] { end.set_value(); });
        for (const auto hasEnded = end.get_future(); !wasSignalled;) {
            if (hasEnded.wait_for(std::chrono::milliseconds(10)) == std::future_status::ready)
                return;
        }
        m_stop.request_stop();
    });
}

Terminal::~Terminal()
{
    clear();
}

Progress Terminal::progress(bool shown)
{
    if (!shown)
        return Progress(m_stop.get_token());
    return Progress(m_stop.get_token(), [this](double fraction, const std::string& stage) { show(fraction, stage); });
}

void Terminal::show(double fraction, const std::string& stage)
{
    // A log file gets a line now and then; a terminal, one line that is rewritten.
    if (m_sinceShown.seconds() < (m_isInteractive ? 0.2 : 5))
        return;
    m_sinceShown.lap();
    fmt::print(stderr, "{}{}{}", m_isInteractive ? "\r\033[K" : "", progressText(stage, fraction, m_clock.seconds()),
               m_isInteractive ? "" : "\n");
    m_hasLine = m_isInteractive;
}

void Terminal::clear()
{
    if (std::exchange(m_hasLine, false))
        std::fputs("\r\033[K", stderr);
}

} // namespace taskscape
