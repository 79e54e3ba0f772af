#pragma once

#include "core/analysis/analysis.h"
#include "core/base/stopwatch.h"

#include <pybind11/pybind11.h>

namespace taskscape {

/// How a call from Python is run: on another thread, while the caller's lets go of the GIL, shows the progress and
/// watches for Ctrl-C.
struct ExecutionOptions {
    int threads = 0;
    bool usesCache = true;
    /// Called with a line of progress, and whether it is one to keep.
    pybind11::object show;

    template <typename Work>
    auto operator()(const Work& work) const
    {
        std::optional<decltype(work(ExecutionContext()))> made;
        run([&](const ExecutionContext& context) { made.emplace(work(context)); });
        return std::move(made).value();
    }

    void run(const std::function<void(const ExecutionContext&)>& work) const;
};

} // namespace taskscape
