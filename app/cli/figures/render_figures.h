#pragma once

// The interface of the module that draws the command line's figures, which alone links Qt.

#include "core/analysis/result.h"
#include "core/figure/figure.h"
#include "core/figure/page.h"

#include <functional>
#include <string>
#include <vector>

namespace taskscape {

struct FigureExport {
    FigurePtr figure;
    std::string format;
    Page page;
};

struct RenderRequest {
    ResultPtr result;
    std::vector<FigureExport> figures;
    /// The module has its own copy of the core, which does not see the caller's ThreadBudget.
    int threadCount = 1;
    /// Receives the HTML report. If empty, none is made.
    std::function<void(const std::string& contents)> writeReport = {};
    /// Receives each file of each figure. If empty, none is made.
    std::function<void(const std::string& name, const std::string& contents)> writeFile = {};
};

/// The type of the module's `taskscapeRenderFigures`. Call it on the main thread.
using RenderFunction = void(const RenderRequest&);

} // namespace taskscape
