#pragma once

#include "core/base/diagnostic.h"
#include "core/base/option_reference.h"

namespace taskscape {

/// An option as a keyword argument: missing="drop", or label_column=....
[[nodiscard]] std::string formatKeyword(const OptionReference& option);

/// As JSON, with the options in their messages spelled as keyword arguments.
[[nodiscard]] std::string dumpDiagnostics(const Diagnostics& diagnostics);

/// As JSON: the option tables, the presets, the methods, the views and the query registry. The Python signatures are
/// generated from it.
[[nodiscard]] std::string describeOptions();

} // namespace taskscape
