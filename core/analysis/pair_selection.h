#pragma once

#include "core/data/task.h"

namespace taskscape {

/// The pairs of tasks to compute: all of them, or each target with each task that is not a target.
struct PairSelection {
    /// Indices of the target tasks, ascending. If empty, all pairs are computed.
    Indices targets;

    PairSelection() = default;
    // NOLINTBEGIN(google-explicit-constructor): a target index is a complete selection.
    PairSelection(Index target) : targets{static_cast<std::int32_t>(target)} {}
    PairSelection(std::optional<Index> target) : PairSelection(target ? PairSelection(*target) : PairSelection()) {}
    // NOLINTEND(google-explicit-constructor)

    /// The target, if there is exactly one.
    [[nodiscard]] std::optional<Index> getSingleTarget() const
    {
        return targets.size() == 1 ? std::optional<Index>(targets.front()) : std::nullopt;
    }
    /// The columns and the rows of a matrix over `taskCount` tasks.
    [[nodiscard]] Indices getTargets(Index taskCount) const
    {
        return targets.empty() ? firstIndices(taskCount) : targets;
    }
    [[nodiscard]] Indices getSources(Index taskCount) const { return indicesBesides(taskCount, targets); }
    /// Each selected pair once, with the lower index first.
    [[nodiscard]] std::vector<TaskPair> getPairs(Index taskCount) const
    {
        std::vector<TaskPair> pairs;
        for (Index a = 0; a < taskCount; ++a) {
            for (Index b = a + 1; b < taskCount; ++b) {
                if (targets.empty() || std::ranges::binary_search(targets, a) != std::ranges::binary_search(targets, b))
                    pairs.emplace_back(a, b);
            }
        }
        return pairs;
    }
};

} // namespace taskscape
