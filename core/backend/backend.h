#pragma once

#include "core/backend/approximate_cost_matrix.h"
#include "core/numerics/bures.h"

namespace taskscape {

/// How often each row of a cost matrix is scanned after the first time.
enum class RowReuse { None, Low, High };

struct CostMatrixOptions {
    /// The memory available for stored costs and candidate lists.
    std::size_t budgetBytes = 0;
    RowReuse reuse = RowReuse::Low;
};

/// The work that grows with the product of two sizes: the reductions of an `ApproximateCostMatrix`, and tables of
/// Bures distances. The auction, the simplex and the exact costs run on the host, whichever backend is used.
/// Any thread may call a backend, and its results do not depend on the thread count.
class Backend {
public:
    virtual ~Backend() = default;

    /// `problem` must be `checked`. Throws InputError if a cost would not be finite.
    [[nodiscard]] virtual std::unique_ptr<ApproximateCostMatrix>
    makeCostMatrix(TransportProblem problem, const CostMatrixOptions& options, const Progress& progress) const = 0;

    /// Whether `makeCostMatrix` is expected to compute all costs in advance, which apportions the progress.
    [[nodiscard]] virtual bool storesCosts(const TransportProblem& problem, const CostMatrixOptions& options) const = 0;

    /// The squared Bures-Wasserstein distances between two lists of Gaussians, as `BuresPair` defines them, to within
    /// `buresTolerance`. Classes with the same rows are at exactly 0. Passing one list twice computes half of the
    /// table. A backend need not call `observer`, which may be empty.
    [[nodiscard]] virtual Matrix computeBuresTable(const std::vector<GaussianPtr>& rows,
                                                   const std::vector<GaussianPtr>& columns, double shrinkage,
                                                   const Progress& progress, const ProductObserver& observer) const = 0;
};

[[nodiscard]] const Backend& getCpuBackend();

/// `preferredCapacity` rounded down to a multiple of `scanPadding` at which all rows' lists fit in the budget. It is at
/// least one such multiple, and at most the number of columns.
[[nodiscard]] Index limitTopKCapacity(Index preferredCapacity, const TransportProblem& problem,
                                      std::size_t budgetBytes);

} // namespace taskscape
