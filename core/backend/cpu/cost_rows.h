#pragma once

#include "core/backend/approximate_cost_matrix.h"

namespace taskscape {

/// Computes rows of an `ApproximateCostMatrix` on the calling thread. It treats a slack point as an ordinary one.
class CostRowSource {
public:
    virtual ~CostRowSource() = default;

    [[nodiscard]] const CostScale& getScale() const { return m_scale; }
    /// `costs` has a row for each of `rows`, padded to a multiple of `scanPadding` columns. The padding becomes 0.
    virtual void computeRows(std::span<const std::int32_t> rows, View<float> costs, const Progress& progress) const = 0;

    /// Receives an index into the visited rows, and that row's padded costs from `firstColumn` on.
    using StripeVisitor = std::function<void(Index index, Index firstColumn, std::span<float> costs)>;
    /// The most columns in one call of a `StripeVisitor`, or 0 if the source does not implement `visitStripes`.
    [[nodiscard]] virtual Index getStripeWidth() const { return 0; }
    /// The same costs, in ascending stripes of columns while they are in cache.
    virtual void visitStripes(std::span<const std::int32_t> /*rows*/, const StripeVisitor& /*visit*/,
                              const Progress& /*progress*/) const
    {
    }

protected:
    CostScale m_scale;
};

// `problem` must outlive the source. Both throw InputError if a cost would not be finite.

/// From the problem's `costMatrix`, or else its `knownDistances`.
[[nodiscard]] std::unique_ptr<CostRowSource> makeLookupSource(const TransportProblem& problem);

/// From matrix products of the features in type T, which is std::uint8_t (for byte features), float or double.
template <typename T>
[[nodiscard]] std::unique_ptr<CostRowSource> makeProductSource(const TransportProblem& problem,
                                                               const Progress& progress);

} // namespace taskscape
