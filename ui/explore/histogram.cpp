#include "ui/explore/histogram.h"

#include "ui/explore/painting.h"

#include <QPainter>

namespace taskscape {
namespace {

/// Each category's bar is divided among the tasks in proportion to their fractions.
void drawStackedBars(QPainter& painter, const QRect& bounds, const Matrix& fractions, const QPalette& palette)
{
    const double binWidth = bounds.width() / static_cast<double>(fractions.cols());
    const double heightScale = bounds.height() / fractions.colwise().sum().maxCoeff();
    for (Index bin = 0; bin < fractions.cols(); ++bin) {
        double bottom = bounds.bottom() + 1;
        for (Index task = 0; task < fractions.rows(); ++task) {
            const double height = fractions(task, bin) * heightScale;
            bottom -= height;
            if (height > 0)
                painter.fillRect(QRectF(bounds.left() + static_cast<double>(bin) * binWidth, bottom,
                                        binWidth >= 4 ? binWidth - 1 : binWidth, height),
                                 getCategoryColour(task, palette));
        }
    }
}

} // namespace

void drawHistogram(QPainter& painter, const QRect& bounds, const FieldSummary& summary, std::optional<Index> onlyTask,
                   const QPalette& palette)
{
    constexpr Index maxFilledTaskCount = 4;
    const Matrix& fractions = summary.fractions;
    if (fractions.size() == 0 || fractions.maxCoeff() == 0)
        return;
    const double binWidth = bounds.width() / static_cast<double>(fractions.cols());
    const double heightScale = bounds.height() / fractions.maxCoeff();
    const auto taskCount = static_cast<double>(fractions.rows());
    // Categories stand side by side if each bar gets two pixels.
    const bool isGrouped = summary.edges.empty() && 0.8 * binWidth >= 2 * taskCount;
    painter.fillRect(bounds.left(), bounds.bottom() + 1, bounds.width() + 1, 1, palette.mid());
    if (summary.edges.empty() && !isGrouped && !onlyTask)
        return drawStackedBars(painter, bounds, fractions, palette);
    const auto drawTask = [&](Index task, const QColor& colour, bool isFilled) {
        QPolygon outline;
        for (Index bin = 0; bin < fractions.cols(); ++bin) {
            const auto getX = [&](double offset) {
                return bounds.left() + qRound((static_cast<double>(bin) + offset) * binWidth);
            };
            const int height = static_cast<int>(std::ceil(fractions(task, bin) * heightScale));
            const int top = bounds.bottom() + 1 - height;
            if (isGrouped) {
                const int left = getX(0.1 + 0.8 * static_cast<double>(task) / taskCount);
                painter.fillRect(left, top, getX(0.1 + 0.8 * static_cast<double>(task + 1) / taskCount) - left, height,
                                 colour);
                continue;
            }
            if (isFilled)
                painter.fillRect(getX(0), top, getX(1) - getX(0), height, makeTranslucent(colour, 60));
            outline << QPoint(getX(0), top) << QPoint(getX(1), top);
        }
        painter.setPen(makeTranslucent(colour, isFilled ? 255 : 170));
        painter.drawPolyline(outline);
    };
    for (Index task = 0; task < fractions.rows(); ++task) {
        if (task != onlyTask && fractions.row(task).any())
            drawTask(task, onlyTask ? palette.color(QPalette::Mid) : getCategoryColour(task, palette),
                     !onlyTask && fractions.rows() <= maxFilledTaskCount);
    }
    if (onlyTask)
        drawTask(*onlyTask, getCategoryColour(*onlyTask, palette), true);
}

std::optional<Index> findHistogramBin(const QRect& bounds, const FieldSummary& summary, int x)
{
    if (x < bounds.left() || x > bounds.right() || summary.fractions.size() == 0)
        return std::nullopt;
    return (x - bounds.left()) * summary.fractions.cols() / bounds.width();
}

QString describeBin(const SampleTable& table, const FieldSummary& summary, Index bin)
{
    constexpr std::size_t maxTaskCount = 8;
    constexpr std::size_t maxTitleLength = 100;
    const std::string title = summary.edges.empty()
                                  ? summary.categories[bin].substr(0, maxTitleLength)
                                  : fmt::format("{} to under {}", summary.edges[bin], summary.edges[bin + 1]);
    QString text = "<b>" + QString::fromStdString(title).toHtmlEscaped() + "</b>";
    Indices tasks = firstIndices(table.taskCount());
    std::ranges::stable_sort(tasks, std::greater(), [&](auto task) { return summary.fractions(task, bin); });
    tasks.resize(std::min(tasks.size(), maxTaskCount));
    for (const auto task : tasks)
        text += "<br>" + QString::fromStdString(fmt::format("{}: {:.1f}%", table.getTasks()[task].spec.name,
                                                            100 * summary.fractions(task, bin)))
                             .toHtmlEscaped();
    return text;
}

} // namespace taskscape
