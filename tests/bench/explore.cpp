// The frame times and stalls of the Data workspace.
//   taskscape-bench-explore [OPTION...] FILE...

#include "core/base/random.h"
#include "core/base/stopwatch.h"
#include "tests/support/explorer_host.h"
#include "ui/explore/map_view.h"
#include "ui/explore/row_view.h"
#include "ui/theme.h"

#include <QComboBox>
#include <QCommandLineParser>
#include <QMouseEvent>
#include <QScrollBar>
#include <QThread>

#include <ctime>

namespace taskscape {
namespace {

/// The wall time and the window thread's CPU time of each step. On a loaded machine the first includes preemption.
class StepTimes {
public:
    void measureStep(const std::function<void()>& step)
    {
        const Stopwatch clock;
        const double cpuStart = getThreadSeconds();
        step();
        m_cpu.push_back(1000 * (getThreadSeconds() - cpuStart));
        m_wall.push_back(1000 * clock.seconds());
    }

    void printSummary(std::string_view title)
    {
        std::ranges::sort(m_wall);
        fmt::print("{:28} median {:5.1f} ms, 99th percentile {:5.1f} ms, maximum {:5.1f} ms ({:5.1f} ms of CPU)\n",
                   title, m_wall[m_wall.size() / 2], m_wall[m_wall.size() * 99 / 100], m_wall.back(),
                   std::ranges::max(m_cpu));
    }

private:
    [[nodiscard]] static double getThreadSeconds()
    {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
    }

    std::vector<double> m_wall;
    std::vector<double> m_cpu;
};

/// Performs `action`, and then times each pass of the event loop until all workers have finished.
StepTimes runUntilIdle(const test::ExplorerHost& host, const std::function<void()>& action)
{
    StepTimes times;
    times.measureStep(action);
    for (int idleCount = 0; idleCount < 4; idleCount = host.isIdle() ? idleCount + 1 : 0) {
        times.measureStep([] { QApplication::processEvents(); });
        QThread::msleep(2);
    }
    return times;
}

void sendMouseEvent(QWidget& widget, QEvent::Type type, const QPointF& position, Qt::MouseButtons buttons)
{
    QMouseEvent event(type, position, widget.mapToGlobal(position),
                      type == QEvent::MouseMove ? Qt::NoButton : Qt::LeftButton, buttons, {});
    QApplication::sendEvent(&widget, &event);
}

void sendKey(QWidget& widget, int key, Qt::KeyboardModifiers modifiers = {})
{
    QKeyEvent event(QEvent::KeyPress, key, modifiers);
    QApplication::sendEvent(&widget, &event);
}

/// Each frame jumps to a random offset. It is timed once at once, and once more with all of its images decoded.
void measureScrolling(const test::ExplorerHost& host, RowView& view, std::string_view title)
{
    constexpr int frameCount = 100;
    Random random(0);
    StepTimes times;
    for (int frame = 0; frame < frameCount; ++frame) {
        times.measureStep([&] {
            view.verticalScrollBar()->setValue(static_cast<int>(random.below(view.verticalScrollBar()->maximum() + 1)));
            view.viewport()->repaint();
        });
        runUntilIdle(host, [] {});
        times.measureStep([&] { view.viewport()->repaint(); });
    }
    times.printSummary(title);
}

void measureWorkspace(const QCommandLineParser& parser)
{
    applyTheme(parser.isSet("dark") ? Theme::Dark : Theme::Light);
    test::ExplorerHost host;
    ExploreModel& model = host.getModel();
    const QStringList size = parser.value("size").split('x');
    host.window.resize(size.value(0).toInt(), size.value(1).toInt());
    host.window.show();
    runUntilIdle(host, [] {});
    const auto measure = [&](const char* title, const std::function<void()>& action) {
        const Stopwatch clock;
        StepTimes times = runUntilIdle(host, action);
        times.printSummary(fmt::format("{} ({})", title, shortDuration(clock.seconds())));
        if (parser.isSet("screenshots"))
            host.window.grab().save(parser.value("screenshots") + title + ".png", nullptr, 80);
    };

    std::vector<std::filesystem::path> paths;
    for (const QString& path : parser.positionalArguments())
        paths.emplace_back(path.toStdString());
    measure("load", [&] { host.tasks.addFiles(paths); });
    if (host.tasks.rowCount() == 0)
        throw std::runtime_error("No file could be read. See --help.");
    if (parser.isSet("divide"))
        measure("divide", [&] {
            host.tasks.replace({host.tasks.task(0).spec.name},
                               [task = host.tasks.task(0), count = parser.value("divide").toInt()](const Progress&) {
                                   return divided(task, {.tasks = count});
                               });
        });
    fmt::print("{} rows, {} columns\n", withCommas(model.getTable()->rowCount()), model.getTable()->columnCount());
    const bool hasImages = model.getTable()->hasImages();
    RowView& view = *host.findWidget<RowView>(hasImages ? "rowGrid" : "rowTable");
    if (!parser.isSet("screenshots"))
        measureScrolling(host, view, hasImages ? "grid frames" : "table frames");
    measure("sort", [&] { model.setSortColumn(model.getTable()->columnCount() - 2, true); });
    measure("filter", [&] { model.setFilter(parser.value("filter")); });
    measure("unfilter", [&] { model.setFilter({}); });
    measure("map", [&] {
        Options options = host.analysis.options();
        options.methods = {Method::Sliced};
        options.sampling.samples = parser.value("samples").toInt();
        host.analysis.setOptions(options);
        host.analysis.run();
    });
    measure("select-all", [&] { sendKey(view, Qt::Key_A, Qt::ControlModifier); });
    measure("select-class", [&] { host.selection.select({{0, 0}}); });
    measure("select-row", [&] { sendKey(view, Qt::Key_Down); });
    MapView& map = *host.findWidget<MapView>();
    measure("lasso", [&] {
        const QRectF box =
            QRectF(map.rect())
                .adjusted(0.3 * map.width(), 0.25 * map.height(), -0.3 * map.width(), -0.3 * map.height());
        sendMouseEvent(map, QEvent::MouseButtonPress, box.topLeft(), Qt::LeftButton);
        for (const QPointF& corner : {box.topRight(), box.bottomRight(), box.bottomLeft()})
            sendMouseEvent(map, QEvent::MouseMove, corner, Qt::LeftButton);
        sendMouseEvent(map, QEvent::MouseButtonRelease, box.bottomLeft(), {});
    });
    measure("hover", [&] {
        const Index row = model.getOrder()->rows.front();
        model.setScope(nullptr);
        model.selectRow(row);
        auto* colour = host.findWidget<QComboBox>("mapColour");
        colour->setCurrentIndex(static_cast<int>(hasImages ? SampleTable::classColumn : colour->count() - 2));
        emit colour->activated(colour->currentIndex());
        sendMouseEvent(map, QEvent::MouseMove, map.findRowPosition(row).value_or(QPointF()), {});
    });
    measure("zoom", [&] { sendKey(map, Qt::Key_Plus); });
    measure("enlarge", [&] { sendKey(view, Qt::Key_Return); });
    if (auto* dialog = host.findWidget("enlargedSample"); dialog && parser.isSet("screenshots"))
        dialog->grab().save(parser.value("screenshots") + "dialog.png");
}

} // namespace
} // namespace taskscape

int main(int argumentCount, char** arguments)
try {
    qputenv("TASKSCAPE_CACHE_MB", "0");
    const QApplication application(argumentCount, arguments);
    QCommandLineParser parser;
    parser.addHelpOption();
    parser.addPositionalArgument("files", "The datasets.", "FILE...");
    parser.addOptions({{"size", "The window's size.", "WxH", "1366x768"},
                       {"dark", "Use the dark theme."},
                       {"divide", "Split the first dataset by class into this many tasks.", "count"},
                       {"samples", "Max samples per task.", "count", "10000"},
                       {"filter", "The filter to time.", "text", "class != 1"},
                       {"screenshots", "Save the window after each step, and skip the frames.", "prefix"}});
    parser.process(application);
    taskscape::measureWorkspace(parser);
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
