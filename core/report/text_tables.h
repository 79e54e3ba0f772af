#pragma once

#include "core/analysis/library.h"
#include "core/analysis/overview.h"
#include "core/report/report.h"

namespace taskscape {

// Text for a terminal.

[[nodiscard]] std::string formatText(const Report& report,
                                     const OptionFormatter& formatOption = formatCommandLineOption);
[[nodiscard]] std::string libraryReport(const Library& library);
[[nodiscard]] std::string overviewReport(const Overview& overview);

/// The task's name, its rows and its number of classes.
[[nodiscard]] std::vector<std::string> makeTaskRow(const TaskInfo& task);
/// `alignments` has '<' or '>' for the first columns; the rest are to the right.
[[nodiscard]] std::string textTable(const std::vector<std::vector<std::string>>& rows,
                                    std::string_view alignments = "<");

} // namespace taskscape
