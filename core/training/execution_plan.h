#pragma once

#include "core/base/progress.h"
#include "core/base/serialization.h"

namespace taskscape {

/// How many rows go through a network.
struct WorkEstimate {
    double trained = 0;
    double applied = 0;

    /// In forward passes of a frozen network. A training step costs about four.
    [[nodiscard]] double countPasses() const { return 4 * trained + applied; }
    WorkEstimate operator+(const WorkEstimate& other) const
    {
        return {trained + other.trained, applied + other.applied};
    }
    WorkEstimate operator*(double factor) const { return {trained * factor, applied * factor}; }

    /// The part of `progress` that `part` of this work takes.
    [[nodiscard]] Progress divide(const Progress& progress, const WorkEstimate& part) const
    {
        return progress.part(part.countPasses() / std::max(countPasses(), 1.0));
    }
};

/// One process computes a step, and its serialized output is delivered in every process, by one thread at a time.
struct Step {
    WorkEstimate work;
    std::function<std::string(const Progress&)> compute;
    std::function<void(std::string_view)> deliver;
};

template <typename Compute, typename Deliver>
[[nodiscard]] Step makeStep(WorkEstimate work, Compute compute, Deliver deliver)
{
    using Output = std::invoke_result_t<Compute, const Progress&>;
    return {work, [compute = std::move(compute)](const Progress& progress) { return serialize(compute(progress)); },
            [deliver = std::move(deliver)](std::string_view bytes) { deliver(deserialize<Output>(bytes)); }};
}

/// Steps that may run concurrently.
using Round = std::vector<Step>;
/// A measure's work, planned before any is done so that its time can be estimated.
using ExecutionPlan = std::vector<Round>;

[[nodiscard]] inline WorkEstimate estimateWork(const Round& round)
{
    WorkEstimate total;
    for (const Step& step : round)
        total = total + step.work;
    return total;
}

[[nodiscard]] inline WorkEstimate estimateWork(const ExecutionPlan& plan)
{
    WorkEstimate total;
    for (const Round& round : plan)
        total = total + estimateWork(round);
    return total;
}

} // namespace taskscape
