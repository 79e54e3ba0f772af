#pragma once

#include "core/figure/page.h"
#include "ui/plot/panel_geometry.h"

#include <QImage>

namespace taskscape {

// Each `prepare` function must be called on the QApplication's thread, and returns at once. The function that it
// returns lays the figure out and draws it, on white and with no selection; call that on any one thread.

inline constexpr std::array<std::string_view, 5> exportFormats{"pdf", "svg", "png", "csv", "tex"};

/// Gives the file's bytes. Throws InputError if the format is not one of those.
[[nodiscard]] std::function<std::string()> prepareExport(const FigurePtr& figure, std::string_view format,
                                                         const Page& page = {});
/// By their names: the figure, its numbers as CSV and LaTeX, and a CSV for each further table. None without a plot.
/// Numbers that are too many for a format are left out, and a text file says so, unless that format is `format`.
[[nodiscard]] std::map<std::string, std::function<std::string()>>
prepareFiles(const FigurePtr& figure, const std::string& format, const Page& page);
/// Gives an HTML report of those figures that have a plot. Large plots are images that share a fixed pixel budget.
[[nodiscard]] std::function<std::string()> prepareReport(const ResultPtr& result,
                                                         const std::vector<FigurePtr>& figures);

struct PagePreview {
    QImage image;
    QSizeF millimetres;
    /// The page's size in figure pixels, the unit of `panels`.
    QSize size;
    std::vector<PanelGeometry> panels;
};

/// Gives the figure as it would be exported, as large as fits in `maxSize`. If that is empty, it gives no image.
[[nodiscard]] std::function<PagePreview()> preparePreview(const FigurePtr& figure, const Page& page, QSize maxSize);

} // namespace taskscape
