#include "core/figure/html_report.h"

#include "core/base/text.h"
#include "core/figure/figure_text.h"
#include "core/figure/views.h"
#include "core/report/html.h"
#include "core/report/methods_text.h"

#include <fmt/format.h>

#include <filesystem>

namespace taskscape {
namespace {

constexpr std::string_view pageStart = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Task distances</title><style>
body { font: 16px/1.5 Helvetica, Arial, sans-serif; color: #202428; background: #fff; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.2rem; font-size: 1.25rem; border-bottom: 1px solid #d5d9de; }
figure { margin: 1.5rem 0; break-inside: avoid; } svg { display: block; margin: auto; width: 100%; height: auto; max-height: 46rem; }
image { image-rendering: pixelated; }
.wide { overflow-x: auto; } table { border-collapse: collapse; font-size: .9rem; margin: .8rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: .15rem .7rem; text-align: left; border-bottom: 1px solid #e4e6ea; } .number { text-align: right; }
.note { background: #fff6d9; padding: .4rem .8rem; }
</style></head><body><h1>Task distances</h1>
)";

/// A large one loses its numbers, and then its last rows and columns.
std::string makeHtml(const Heatmap& heatmap)
{
    constexpr Index maxSide = 100;
    const Index rows = std::min(heatmap.values.rows(), maxSide);
    const Index columns = std::min(heatmap.values.cols(), maxSide);
    const bool hasText = columns <= 16;
    std::string html =
        fmt::format("<table style=\"border-collapse:collapse;margin:.5em 0\"><tr><th>{}{}</th>",
                    htmlText(heatmap.quantity), rows * columns < heatmap.values.size() ? ", in part" : "");
    for (Index column = 0; column < columns && hasText; ++column)
        html += fmt::format("<th>{}</th>", htmlText(heatmap.columns.shortNames[column]));
    for (Index row = 0; row < rows; ++row) {
        html += fmt::format("</tr>\n<tr><th>{}</th>", htmlText(heatmap.rows.shortNames[row]));
        for (Index column = 0; column < columns; ++column) {
            const Colour colour = heatmap.colours(row, column);
            html += fmt::format(R"(<td style="background:#{:06x};color:{}" title="{}">{}</td>)", colour & 0xFFFFFF,
                                (colour >> 8 & 0xFF) > 150 ? "#000" : "#fff", htmlText(heatmap.describe(row, column)),
                                hasText ? heatmap.cellText(row, column, 4) : "");
        }
    }
    return html + "</tr></table>\n";
}

std::string notesHtml(const Result& result)
{
    std::string html;
    for (const std::string& note : formatDiagnostics(result.diagnostics))
        html += fmt::format("<p class=\"note\">{}</p>\n", htmlText(note));
    return html;
}

} // namespace

std::string resultHtml(const Result& result)
{
    ResultTable tasks{{}, {{{}, "Task"}, {{}, "Rows used"}, {{}, "Rows"}, {{}, "Classes"}}};
    for (const TaskInfo& task : result.tasks)
        tasks.rows.push_back({task.name, task.rows(), task.totalRows, task.classCount()});
    std::string html = formatHtml(tasks) + fmt::format("<p>Compared as {}.</p>\n", htmlText(result.space));
    for (const Heatmap& heatmap : makeHeatmaps(result))
        html += makeHtml(heatmap);
    return wrapForNotebook(html + notesHtml(result));
}

std::string htmlReport(const Result& result, const std::vector<ReportFigure>& figures)
{
    std::string html(pageStart);
    ResultTable inputs{{},
                       {{{}, "Task"},
                        {{}, "File"},
                        {{}, "Rows used"},
                        {{}, "Rows"},
                        {{}, "Classes"},
                        {{}, "Content hash"},
                        {{}, "Notes"}}};
    for (const TaskInfo& task : result.tasks)
        inputs.rows.push_back({task.name, std::filesystem::path(task.source).filename().string(), task.rows(),
                               task.totalRows, task.classCount(), task.inputHash, listed(task.getNotes())});
    html += formatHtml(inputs) + notesHtml(result);
    html += "<h2>Figures</h2>\n";
    for (const ReportFigure& each : figures) {
        html += fmt::format("<figure>{}<figcaption>{}</figcaption></figure>\n",
                            std::string_view(each.svg).substr(each.svg.find("<svg")),
                            htmlText(formatMessage(each.figure->report.summary)));
        html += formatHtml(each.figure->report.tables);
    }
    ResultTable settings{{}, {{{}, "Option"}, {{}, "Value"}}};
    for (const auto& [name, value] : getSettings(result.options))
        settings.rows.push_back({name, value});
    return html + fmt::format("<h2>Methods</h2>\n<p>{}</p>\n<h2>Settings</h2>\n{}</body></html>\n",
                              htmlText(methodsParagraph(result)), formatHtml(settings));
}

} // namespace taskscape
