#pragma once

#include "app/cli/arguments.h"
#include "core/analysis/analysis.h"
#include "core/store/npz_file.h"

namespace taskscape {

struct CommandOutput {
    /// For standard output.
    std::string text;
    /// For standard error.
    Diagnostics diagnostics = {};
    /// To save and draw, if the command gives one.
    ResultPtr result = {};
    /// What it was made from.
    Project project = {};
    /// To draw instead of the result's usual figures.
    FigurePtr figure = {};
    /// To draw after `figure`.
    FigurePtr secondFigure = {};
    /// To save as .npz instead of a result.
    std::vector<NumpyArray> arrays = {};
    /// The datasets' files and directories, which no figure may replace.
    std::vector<std::filesystem::path> inputPaths = {};
    /// To save as one dataset instead of a result.
    std::vector<LoadedTask> tasks = {};
    /// The text of the file of scores.
    std::string scores = {};
};

/// Throws InputError or Cancelled.
[[nodiscard]] CommandOutput runCommand(const Arguments& arguments, ExecutionContext context);

} // namespace taskscape
