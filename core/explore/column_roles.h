#pragma once

#include "core/persistence/project.h"

namespace taskscape {

/// Sets `role` for the column `columnName` in the reading options of every source that has it, and reads those sources
/// again. A new label replaces the old one; a table whose only label gets another role becomes unlabelled.
/// Throws InputError if the column cannot have the role, or a task's steps no longer apply.
[[nodiscard]] std::vector<LoadedTask> changeColumnRole(const std::vector<LoadedTask>& tasks,
                                                       const std::string& columnName, ColumnRole role,
                                                       const Progress& progress = {});

} // namespace taskscape
