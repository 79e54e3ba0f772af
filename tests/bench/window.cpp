// How long the real window stalls, and how soon Cancel and Quit take effect.
//   taskscape-bench-window FILE...

#include "core/base/stopwatch.h"
#include "ui/main_window.h"
#include "ui/shell/pages.h"

#include <QAbstractButton>
#include <QApplication>
#include <QMessageBox>
#include <QTemporaryDir>
#include <QTimer>
#include <fmt/format.h>

namespace taskscape {
namespace {

/// Runs the event loop until `done`, and returns the longest gap between ticks of a 1 ms timer.
double measureLongestStall(const std::function<bool()>& done)
{
    QEventLoop loop;
    QTimer timer;
    Stopwatch sinceTick;
    double longest = 0;
    QObject::connect(&timer, &QTimer::timeout, [&] {
        const bool isDone = done();
        longest = std::max(longest, sinceTick.lap());
        if (isDone)
            loop.quit();
    });
    timer.setTimerType(Qt::PreciseTimer);
    timer.start(1);
    loop.exec();
    return longest;
}

double measureSecondsToStop(MainWindow& window, const std::function<void()>& stop)
{
    const Stopwatch clock;
    stop();
    std::ignore = window.waitForWorkers(QDeadlineTimer::Forever);
    return clock.seconds();
}

void measure(const std::vector<std::filesystem::path>& paths)
{
    MainWindow window;
    AnalysisModel& analysis = window.analysis();
    window.show();
    QApplication::processEvents();
    const auto isIdle = [&] { return std::ranges::none_of(window.findChildren<JobRunner*>(), &JobRunner::isBusy); };
    const auto runFor = [&](double seconds) {
        analysis.run();
        const Stopwatch clock;
        measureLongestStall([&] { return clock.seconds() > seconds; });
    };

    window.tasks().addFiles(paths);
    fmt::print("Longest stall while loading: {:.0f} ms\n", 1000 * measureLongestStall(isIdle));
    const Stopwatch clock;
    analysis.run();
    fmt::print("Longest stall while running: {:.0f} ms\n", 1000 * measureLongestStall(isIdle));
    const double runSeconds = clock.seconds();
    if (!analysis.result() || !analysis.result()->report.finished)
        throw std::runtime_error(window.errors().messages().join('\n').toStdString());
    fmt::print("The run: {:.2f} s\n", runSeconds);

    const auto measureStall = [&](const std::function<void()>& action) {
        QTimer::singleShot(0, &window, action);
        // Long enough for the repaint, and for the jobs that a repaint starts.
        const Stopwatch elapsed;
        return 1000 * measureLongestStall([&] { return elapsed.seconds() > 0.3 && isIdle(); });
    };
    for (const WorkspaceInfo& workspace : getWorkspaces()) {
        for (const PageInfo& page : workspace.pages) {
            const double onOpening = measureStall([&] { window.workspace().showPage(page.name); });
            const double onSelecting = measureStall([&] { window.selection().select({{0}, {1}}); });
            const double onClearing = measureStall([&] { window.selection().select({}); });
            fmt::print("Longest stall on {}: {:.0f} ms to open, {:.0f} ms to select\n", page.name, onOpening,
                       std::max(onSelecting, onClearing));
        }
    }

    const QTemporaryDir directory;
    double longest = 0;
    for (const ViewPanel* view : window.workspace().views()) {
        const std::optional<ShownView> shown = view->shown();
        if (!shown)
            continue;
        for (const char* name : {"view.pdf", "view.svg", "view.png", "view.csv"}) {
            QTimer::singleShot(0, view, [&] {
                window.publisher().exportFigure(shown->figure, {{}, {shown->spec}},
                                                directory.filePath(name).toStdString());
            });
            longest = std::max(longest, measureLongestStall(isIdle));
        }
    }
    analysis.save(directory.filePath("result.h5").toStdString(), true);
    fmt::print("Longest stall while exporting and saving: {:.0f} ms\n",
               1000 * std::max(longest, measureLongestStall(isIdle)));

    longest = 0;
    for (const double fraction : {0.003, 0.02, 0.1, 0.3, 0.5, 0.6, 0.7, 0.85}) {
        runFor(fraction * runSeconds);
        longest = std::max(longest, measureSecondsToStop(window, [&] { analysis.cancel(); }));
    }
    fmt::print("Slowest of 8 cancels, until every worker has ended: {:.0f} ms\n", 1000 * longest);
    runFor(0.65 * runSeconds);
    fmt::print("Quit, until every worker has ended: {:.0f} ms\n",
               1000 * measureSecondsToStop(window, [&] {
                   window.close();
                   window.findChild<QMessageBox*>()->button(QMessageBox::Discard)->click();
               }));
}

} // namespace
} // namespace taskscape

int main(int count, char** words)
try {
    qputenv("TASKSCAPE_CACHE_MB", "0");
    const QApplication application(count, words);
    taskscape::measure({words + 1, words + count});
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
