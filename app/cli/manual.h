#pragma once

#include <CLI/App.hpp>

namespace taskscape {

// Both are made from the parser, so that neither can fall behind it.

/// In roff.
[[nodiscard]] std::string manualPage(const CLI::App& app);
/// For bash, and for zsh after bashcompinit.
[[nodiscard]] std::string completionScript(const CLI::App& app);

} // namespace taskscape
