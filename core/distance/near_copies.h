#pragma once

#include "core/distance/wte.h"

namespace taskscape {

// An optimal plan is not a continuous function of the task: ties and near-ties between plans resolve differently after
// any edit, so two almost equal tasks can get distant WTE vectors. Composing one task's plan with the optimal coupling
// between the two gives the other a plan whose WTE distance from the first is at most the cost of that coupling.

/// Tests whether most rows of a task have a counterpart in another task that is much nearer than their nearest
/// neighbour in their own, which does not hold for an independent sample of a continuous distribution.
class NearCopyDetector {
public:
    NearCopyDetector() = default;
    /// `embedded` needs its label vectors, and must outlive the detector. O(n d).
    NearCopyDetector(const EmbeddedTask& embedded, const CostWeights& weights);

    /// A necessary condition for `matchTask` that needs only the other task's label vectors.
    [[nodiscard]] bool matchesLabels(const Matrix& labelVectors) const;
    /// If the task is a near-copy of `other`, the mean ground cost from its probed rows to their counterparts.
    [[nodiscard]] std::optional<double> matchTask(const EmbeddedTask& other) const;
    /// The mean ground cost from a row to the nearest different row of the task.
    [[nodiscard]] double getMeanSpacing() const { return m_meanSpacing; }

private:
    struct Probe {
        Index row = 0;
        /// Upper limits for a counterpart.
        double maxCost = 0;
        double maxLabelCost = 0;
    };

    [[nodiscard]] Vector computeLabelCosts(Index row, const Matrix& labelVectors) const;
    /// The mean of the costs that `findCost` gives the probes, unless too many have none.
    template <typename FindCost>
    [[nodiscard]] std::optional<double> matchProbes(const FindCost& findCost) const;

    const EmbeddedTask* m_embedded = nullptr;
    CostWeights m_weights;
    std::vector<Probe> m_probes;
    double m_meanSpacing = 0;
};

/// The plan that follows `first` and then `second`, whose sources are the targets of `first`. It is sorted by source
/// only, and keeps the order of `first` within one, so that a permutation of the rows changes no sum.
[[nodiscard]] Plan composePlans(const Plan& first, const Plan& second);

} // namespace taskscape
