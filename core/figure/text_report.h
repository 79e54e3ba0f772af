#pragma once

#include "core/report/text_tables.h"

namespace taskscape {

/// The tasks, each matrix or the ranking, and the times, as tables for a terminal.
[[nodiscard]] std::string resultReport(const Result& result);

} // namespace taskscape
