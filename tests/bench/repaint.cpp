// How long a gesture takes to reach the screen, on a 2,000 × 2,000 heatmap and a scatter of 100,000 points.

#include "core/base/stopwatch.h"
#include "core/figure/views.h"
#include "ui/plot/figure_widget.h"

#include <QApplication>
#include <QMouseEvent>
#include <fmt/format.h>

#include <random>

namespace taskscape {
namespace {

Panel largeHeatmap()
{
    Result result;
    result.tasks.resize(20);
    for (TaskInfo& task : result.tasks) {
        task.name = fmt::format("task {}", &task - result.tasks.data());
        task.classCounts.assign(100, 1);
        for (int label = 0; label < 100; ++label)
            task.classNames.push_back(fmt::format("class {}", label));
    }
    const HeatmapSide side = classSide(result, firstIndices(20));
    Heatmap heatmap{"Distance²", Matrix::Random(2000, 2000).cwiseAbs(), side, side};
    heatmap.colourIn();
    return {"Heatmap", "2,000 × 2,000", std::move(heatmap)};
}

Panel largeScatter(unsigned seed)
{
    std::mt19937 random(seed);
    std::normal_distribution<double> noise;
    Scatter scatter{"x", "y"};
    for (Index row = 0; row < 100'000; ++row)
        scatter.marks.push_back(
            {noise(random), noise(random), "", fmt::format("row {}", row), {{row % 5, 0, row / 5}}});
    return {"Scatter", "100,000 points", std::move(scatter)};
}

void measureGestures(const Panel& panel)
{
    FigureWidget widget;
    QObject::connect(&widget, &FigureWidget::picked, &widget,
                     [&](const Selection& items) { widget.setSelection(items); });
    widget.resize(1200, 900);
    widget.show();
    widget.setFigure(std::make_shared<const Figure>(Figure{{}, {panel}}));
    QApplication::processEvents();
    const auto send = [&](QEvent::Type type, QPointF at, Qt::MouseButton button) {
        QMouseEvent event(type, at, at, button, button, {});
        QApplication::sendEvent(widget.canvas(), &event);
    };
    const auto time = [&](const char* gesture, const std::function<void(int, QPointF)>& act) {
        std::vector<double> times(40);
        for (int step = 0; step < 40; ++step) {
            const Stopwatch clock;
            act(step, QPointF(500 + 4 * step, 400 + 2 * step));
            widget.canvas()->repaint();
            times[step] = 1000 * clock.seconds();
        }
        std::ranges::sort(times);
        fmt::print("| {} | {} | {:.1f} ms | {:.1f} ms |\n", panel.title, gesture, times[20], times.back());
    };
    const auto zoom = [&](QPointF at, int by) {
        QWheelEvent event(at, at, {}, {0, by}, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(widget.canvas(), &event);
    };

    time("Hover", [&](int, QPointF at) { send(QEvent::MouseMove, at, Qt::NoButton); });
    time("Click", [&](int, QPointF at) {
        send(QEvent::MouseButtonPress, at, Qt::LeftButton);
        send(QEvent::MouseButtonRelease, at, Qt::LeftButton);
    });
    time("Drag a selection", [&](int, QPointF at) {
        send(QEvent::MouseButtonPress, at - QPointF(150, 0), Qt::LeftButton);
        send(QEvent::MouseMove, at + QPointF(50, -150), Qt::NoButton);
        send(QEvent::MouseMove, at + QPointF(50, 150), Qt::NoButton);
        send(QEvent::MouseButtonRelease, at + QPointF(50, 150), Qt::LeftButton);
    });
    zoom({600, 450}, 120);
    send(QEvent::MouseButtonPress, {500, 400}, Qt::MiddleButton);
    time("Pan", [&](int, QPointF at) { send(QEvent::MouseMove, at, Qt::NoButton); });
    send(QEvent::MouseButtonRelease, {500, 400}, Qt::MiddleButton);
    time("Zoom, from all to a few", [&](int, QPointF) { zoom({600, 450}, 70); });
}

} // namespace
} // namespace taskscape

int main(int count, char** words)
{
    const QApplication application(count, words);
    fmt::print("| Plot | Gesture | Median of 40 | Slowest |\n|---|---|--:|--:|\n");
    taskscape::measureGestures(taskscape::largeHeatmap());
    taskscape::measureGestures(taskscape::largeScatter(1));
    return 0;
}
