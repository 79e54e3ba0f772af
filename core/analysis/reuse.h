#pragma once

#include "core/analysis/analysis.h"

namespace taskscape {

/// `runAnalysis`, which takes from `previous` what the changed options cannot affect. If the tasks are the same, and
/// only the methods and WTE's options differ, that is the label distances and every complete matrix but WTE's and its
/// estimate's. They are in the first partial result, and keep their times and costs. The numbers equal those of a run
/// without `previous`, which may be unfinished or unrelated.
[[nodiscard]] ResultPtr runAnalysis(const std::vector<NamedDataset>& datasets, const Request& request,
                                    const ExecutionContext& context, const Result& previous);

/// Whether the two have the same tasks and pairs, and differ in no option but the methods and WTE's options.
[[nodiscard]] bool differsOnlyInWte(const Result& pending, const Result& previous);

/// Copies the reusable matrices of `previous` into `pending`, with their loss curves and diagnostics, and returns their
/// methods. Requires `differsOnlyInWte`.
std::set<Method> copyReusableMatrices(Result& pending, const Result& previous);

} // namespace taskscape
