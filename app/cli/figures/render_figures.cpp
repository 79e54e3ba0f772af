#include "app/cli/figures/render_figures.h"

#include "core/base/parallel.h"
#include "ui/plot/export_figure.h"

#include <QApplication>
#include <fmt/format.h>

#include <algorithm>

namespace taskscape {

extern "C" Q_DECL_EXPORT void taskscapeRenderFigures(const RenderRequest& request)
{
    const ThreadBudget budget(request.threadCount);
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qunsetenv("DISPLAY");
    qunsetenv("QT_QPA_PLATFORMTHEME");
    // Qt's warnings are about desktop sessions, which this is not.
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
        if (type == QtFatalMsg || type == QtCriticalMsg)
            fmt::print(stderr, "{}\n", message.toStdString());
    });
    std::string programName = "taskscape-cli";
    char* arguments = programName.data();
    int argumentCount = 1;
    const QApplication application(argumentCount, &arguments);
    if (request.writeReport) {
        std::vector<FigurePtr> figures(request.figures.size());
        std::ranges::transform(request.figures, figures.begin(), &FigureExport::figure);
        request.writeReport(prepareReport(request.result, figures)());
    }
    if (!request.writeFile)
        return;
    for (const auto& [figure, format, page] : request.figures) {
        for (const auto& [name, renderContents] : prepareFiles(figure, format, page))
            request.writeFile(name, renderContents());
    }
}

} // namespace taskscape
