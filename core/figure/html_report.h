#pragma once

#include "core/figure/figure.h"

namespace taskscape {

struct ReportFigure {
    FigurePtr figure;
    std::string svg;
};

/// One page that needs no other file and runs no script: the figures, the answers, the inputs, a methods paragraph and
/// every setting.
[[nodiscard]] std::string htmlReport(const Result& result, const std::vector<ReportFigure>& figures);

// Pieces of a page, for a notebook.
/// The tasks, and each matrix as a coloured table.
[[nodiscard]] std::string resultHtml(const Result& result);

} // namespace taskscape
