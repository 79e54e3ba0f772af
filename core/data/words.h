#pragma once

#include <string>
#include <vector>

namespace taskscape {

/// The words and numbers of UTF-8 `text` by Unicode's rules, which also segment Chinese, Japanese and Thai, after
/// case folding and NFKC normalisation.
[[nodiscard]] std::vector<std::string> extractWords(std::string_view text);

} // namespace taskscape
