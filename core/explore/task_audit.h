#pragma once

#include "core/persistence/project.h"
#include "core/queries/audit/audit.h"

namespace taskscape {

/// The `ColumnSchema::reason` of an audit's columns.
inline constexpr std::string_view auditColumnReason = "from the audit";

/// An audit for the views of a task. It is by the file's rows, so it stays valid as rows are removed and relabelled.
struct TaskAudit {
    /// The task as it was audited, and then its reference if it had one.
    std::vector<LoadedTask> tasks;
    /// Without `allRows`.
    AuditResult result = {};
    std::string summary = {};
    /// The scores and flags, as columns of the task's file.
    std::vector<TableColumn> columns = {};

    /// Whether `task` has rows of the audited file, under the audited name.
    [[nodiscard]] bool appliesTo(const LoadedTask& task) const;
};

using TaskAuditPtr = std::shared_ptr<const TaskAudit>;

/// `tasks` are the task and, optionally, its reference. Throws InputError or Cancelled.
[[nodiscard]] TaskAuditPtr auditTask(std::vector<LoadedTask> tasks, const Options& options,
                                     const ExecutionContext& context = {});

/// The name of the class that the dataset gives a row of its file: empty if it has no labels, and nothing if it lacks
/// the row.
[[nodiscard]] std::optional<std::string> findRowClass(const Dataset& dataset, Index fileRow);

} // namespace taskscape
