#pragma once

#include "core/store/input.h"

#include <vector>

namespace taskscape {

/// Whether these first bytes are text, in UTF-8, a single-byte encoding, or another that a byte order mark names.
[[nodiscard]] bool isText(std::string_view start);

/// All of the input, as UTF-8 if it has a byte order mark, and without that mark.
[[nodiscard]] Blob wholeText(const Input& input, const Progress& progress);

/// Pieces of about 256 kB that end with a line. With a `separator`, none ends within a quoted cell.
[[nodiscard]] std::vector<std::string_view> makePieces(std::string_view text, std::optional<char> separator = {});

/// The line that `place` is on, from 1.
[[nodiscard]] std::ptrdiff_t getLineNumber(std::string_view text, const char* place);

} // namespace taskscape
