#pragma once

#include "core/queries/explain/wte_error.h"
#include "core/queries/query.h"

namespace taskscape {

/// Appends a sentence, the facts "wte_squared" and "wte_error", and the table "wte_error_by_class". Without `error`,
/// the facts are missing and the table is empty.
void appendWteError(Report& report, const Result& result, TaskPair pair, const std::optional<WteError>& error);

/// "wte-error": the parts of WTE's error for the selected pair of tasks.
[[nodiscard]] ViewInfo defineWteErrorView();

} // namespace taskscape
