#pragma once

#include "core/analysis/result.h"

#include <QWidget>

namespace taskscape {

/// Shows how a result was made, as text to copy: its inputs, their hashes and what was done to them, and its settings.
void showDetails(QWidget* parent, const Result& result);

} // namespace taskscape
