// The seconds from dropping files on the real window until a feature is drawn. interfaces.py runs it.
//   taskscape-bench-app METHOD VIEW FILE...
// In place of a view, "library" makes one, "save" saves the result and "figures" exports them all.

#include "core/base/stopwatch.h"
#include "ui/main_window.h"

#include <QApplication>
#include <QDockWidget>
#include <QTemporaryDir>
#include <fmt/format.h>

namespace taskscape {
namespace {

/// One job's end queues the start of the next, so it takes a few quiet turns.
void settle(const MainWindow& window)
{
    for (int quiet = 0; quiet < 3;) {
        const bool isBusy = std::ranges::any_of(window.findChildren<JobRunner*>(), &JobRunner::isBusy);
        QApplication::processEvents(isBusy ? QEventLoop::WaitForMoreEvents : QEventLoop::AllEvents);
        quiet = isBusy ? 0 : quiet + 1;
    }
    if (!window.errors().messages().isEmpty())
        throw std::runtime_error(window.errors().messages().join('\n').toStdString());
}

void draw(const MainWindow& window, ViewPanel& view)
{
    for (const ViewPanel* other : window.workspace().views())
        window.workspace().getDock(other->info().key).setVisible(other == &view);
    if (view.info().isSlow)
        view.compute();
    settle(window);
    if (!view.shown())
        throw std::runtime_error("The view has no plot.");
}

double secondsFor(const std::string& method, const std::string& feature,
                  const std::vector<std::filesystem::path>& paths)
{
    const QTemporaryDir temporary;
    const std::filesystem::path directory = temporary.path().toStdString();
    MainWindow window;
    AnalysisModel& analysis = window.analysis();
    analysis.setOptions(withSettings({}, {{"method", method}}));
    window.show();
    settle(window);

    const Stopwatch clock;
    window.tasks().addFiles(paths);
    settle(window);
    feature == "library" ? analysis.createLibrary(directory) : analysis.run();
    settle(window);
    if (feature == "save")
        analysis.save(directory / "result.h5", false);
    else if (feature == "figures")
        window.publisher().exportAll(directory, {});
    else if (feature != "library" && !window.workspace().view(feature).isVisible())
        draw(window, window.workspace().view(feature));
    settle(window);
    return clock.seconds();
}

} // namespace
} // namespace taskscape

int main(int count, char** words)
try {
    if (count < 4)
        throw std::runtime_error("Give a method, a view and some files.");
    const QTemporaryDir cache;
    qputenv("TASKSCAPE_CACHE_DIR", cache.path().toUtf8());
    const QApplication application(count, words);
    fmt::print("{}\n", taskscape::secondsFor(words[1], words[2], {words + 3, words + count}));
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
