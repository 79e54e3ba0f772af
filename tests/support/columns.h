#pragma once

#include "core/formats/contents.h"

#include <QString>

namespace taskscape::test {

/// A column's type, declared role and cells, as in "Text/Label: cat; -; dog". A missing value is "-", and a stray
/// cell is in quotes.
[[nodiscard]] QString describeColumn(const Contents& contents, const std::string& name);

/// "a: Number: 1; 2\nb: Text: x; y"
[[nodiscard]] QString describeTable(const Contents& contents);

/// The message of the diagnostic with this code, or "none".
[[nodiscard]] QString getDiagnosticMessage(const Contents& contents, std::string_view code);

} // namespace taskscape::test
