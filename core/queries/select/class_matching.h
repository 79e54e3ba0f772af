#pragma once

#include "core/analysis/execution_context.h"

namespace taskscape {

/// A task of at most `maxRowCount` of the `rows` of `features`, evenly spread over their classes. `labels` has an entry
/// for each of `rows`. `weights` is empty, or has one for each row of `features`.
[[nodiscard]] TaskPtr makeSampledTask(const Features& features, const Indices& rows, const Labels& labels,
                                      Index maxRowCount, const std::vector<double>& weights = {});

/// For each class of `source`, the class of `target` that it stands for, or `noLabel`. Classes are matched by name,
/// and the remaining classes of both tasks by the flow of OTDD's plan between them.
[[nodiscard]] Indices matchClasses(const Task& source, const Task& target, const Options& options,
                                   const ExecutionContext& context);

} // namespace taskscape
