#pragma once

#include "core/analysis/method.h"

namespace taskscape {

/// One line that spells out the method's name and says what it measures, for tooltips and help.
[[nodiscard]] std::string_view getMethodDefinition(Method method);

} // namespace taskscape
