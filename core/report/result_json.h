#pragma once

#include "core/analysis/library.h"
#include "core/analysis/overview.h"

namespace taskscape {

/// One object on one line. A cell with no value is null. docs/json.md lists the keys.
[[nodiscard]] std::string resultJson(const Result& result);

/// What the library holds, and how well each task fits it.
[[nodiscard]] std::string libraryJson(const Library& library);
[[nodiscard]] std::string overviewJson(const Overview& overview);

} // namespace taskscape
