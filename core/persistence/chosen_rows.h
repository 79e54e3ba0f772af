#pragma once

#include "core/persistence/project.h"
#include "core/report/report.h"

namespace taskscape {

/// Each of `chosen` as a task. `tasks` are those of the result that it indexes.
[[nodiscard]] inline std::vector<LoadedTask> makeChosenTasks(const std::vector<LoadedTask>& tasks,
                                                             const std::vector<TaskRows>& chosen)
{
    std::vector<LoadedTask> parts;
    parts.reserve(chosen.size());
    for (const auto& [task, fileRows] : chosen)
        parts.push_back(withSteps(tasks.at(task), {{.kind = TaskStep::Kind::Rows, .fileRows = fileRows}}));
    return parts;
}

} // namespace taskscape
