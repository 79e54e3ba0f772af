#pragma once

#include "core/base/view.h"

#include <string>
#include <string_view>

namespace taskscape {

/// The start of a user's `text` as one line of valid UTF-8. Whitespace and control characters become single spaces, and
/// directional overrides are removed. Beyond `maxWidth` columns, of which an East Asian wide character takes two, it
/// ends with an ellipsis. Its time does not depend on the length of `text`.
[[nodiscard]] std::string makeExcerpt(std::string_view text, Index maxWidth);

/// The same in up to `maxLineCount` lines of `lineWidth` columns, with newlines between them.
[[nodiscard]] std::string makeWrappedExcerpt(std::string_view text, Index lineWidth, Index maxLineCount);

/// `text`, or "(empty)" if it has only whitespace. It is for display, never for a file of results.
[[nodiscard]] std::string_view markIfEmpty(std::string_view text);

} // namespace taskscape
