#pragma once

#include "core/analysis/result.h"

namespace taskscape {

struct PairSolution;

/// WTE^2 - OTDD^2 for one pair of tasks, in three parts. Let g be the plan between the tasks that is glued through the
/// reference, and V a task's variance that the barycentric projection averages away. Under the label vectors'
/// distances, g costs WTE^2 + V_a + V_b. Each matrix is classes of the first task x classes of the second.
struct WteError {
    double wteSquared = 0;
    double otddSquared = 0;
    /// The cost of g under the label vectors, less its cost under the exact label distances.
    Matrix labelEmbedding;
    /// The cost of g under the exact label distances, less OTDD^2. It is split by the reduced costs under OTDD's duals,
    /// so no entry is negative.
    Matrix referenceMatching;
    /// -(V_a + V_b). No entry is positive.
    Matrix averaging;
    /// The mass that g moves, and that OTDD's optimal plan moves.
    Matrix gluedFlow;
    Matrix optimalFlow;

    [[nodiscard]] Matrix computeTotal() const { return labelEmbedding + referenceMatching + averaging; }
};

/// Requires `result.embedding`. `solution` is that of `pair`. The glued plan is never formed: the time is the feature
/// count times the number of class pairs that meet at each reference point.
[[nodiscard]] WteError decomposeWteError(const Result& result, TaskPair pair, const PairSolution& solution,
                                         const Progress& progress = {});

} // namespace taskscape
