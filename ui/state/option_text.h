#pragma once

#include "core/base/diagnostic.h"

#include <QStringList>

namespace taskscape {

/// A message of the core, with each option that it cites under its title in the app.
[[nodiscard]] QString toAppText(std::string_view message);
[[nodiscard]] QStringList toAppTexts(const Diagnostics& diagnostics);

} // namespace taskscape
