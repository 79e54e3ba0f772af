#pragma once

#include "core/analysis/result.h"
#include "core/analysis/stage_runner.h"

namespace taskscape {

/// How a computation is run. None of it changes a number.
struct ExecutionContext {
    const StageCache* cache = nullptr;
    Communicator* cluster = nullptr;
    Progress progress = {};
    /// Receives the partial result as it fills, a few times a second at most, from one thread at a time.
    std::function<void(ResultPtr)> publish = {};
    /// The time that the caller took to read the datasets, which the result then counts.
    double loadSeconds = 0;
    /// Receives messages that the user should see before the work starts.
    std::function<void(const std::string&)> announce = {};

    /// The same context for a fraction of the progress.
    [[nodiscard]] ExecutionContext part(double fraction) const
    {
        ExecutionContext nested = *this;
        nested.progress = progress.part(fraction);
        return nested;
    }
    [[nodiscard]] StageRunner runner(const Options& options) const { return {cache, cluster, options.memoryBytes()}; }
};

} // namespace taskscape
