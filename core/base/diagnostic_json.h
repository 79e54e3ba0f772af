#pragma once

#include "core/base/diagnostic.h"

#include <nlohmann/json_fwd.hpp>

#include <optional>

namespace taskscape {

/// A list of objects, as docs/diagnostics.md describes.
[[nodiscard]] nlohmann::ordered_json toJson(const Diagnostics& diagnostics,
                                            const OptionFormatter& formatOption = formatCommandLineOption);

/// JSON text that keeps the option tokens, for a saved file.
[[nodiscard]] std::string serializeDiagnostics(const Diagnostics& diagnostics);
/// Nothing if the text is not from `serializeDiagnostics`.
[[nodiscard]] std::optional<Diagnostics> parseDiagnostics(std::string_view text);

} // namespace taskscape
