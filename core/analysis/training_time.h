#pragma once

#include "core/analysis/analysis.h"

namespace taskscape {

/// The wall time in seconds that the learned methods among `request.options.methods` would take in `runAnalysis`, on
/// the calling thread's budget and with no network cached; 0 if there are none. It samples the tasks, starts the
/// learner and times a few steps, which the context's cache then keeps. Throws InputError or Cancelled, as the run
/// would.
[[nodiscard]] double estimateTrainingSeconds(const std::vector<NamedDataset>& datasets, const Request& request,
                                             const ExecutionContext& context = {});

} // namespace taskscape
