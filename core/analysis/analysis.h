#pragma once

#include "core/analysis/build_tasks.h"
#include "core/analysis/execution_context.h"

namespace taskscape {

struct Request {
    Options options;
    /// `runAnalysis` adds the targets that the options name.
    PairSelection selection = {};
    /// Whether to diagnose what could mislead a reader, which takes some extra computation.
    bool advises = true;
};

/// The one path from datasets to numbers. Throws InputError or Cancelled.
[[nodiscard]] ResultPtr runAnalysis(const std::vector<NamedDataset>& datasets, const Request& request,
                                    const ExecutionContext& context = {});

/// The same from tasks. `libraryEmbedding`, if given, holds their WTE vectors.
[[nodiscard]] ResultPtr analyseTasks(TaskSet tasks, const Request& request, const ExecutionContext& context,
                                     std::optional<WteEmbedding> libraryEmbedding = {});

/// The result with these cells of its estimate replaced by exact values. It must have its tasks' rows.
[[nodiscard]] ResultPtr withExactCells(const Result& result, const std::vector<TaskPair>& pairs,
                                       const ExecutionContext& context = {});

} // namespace taskscape
