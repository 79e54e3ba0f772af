#pragma once

#include "core/base/progress.h"
#include "core/transport/problem.h"

#include <span>

namespace taskscape {

/// How approximate costs relate to exact ones:
/// |approximate(i, j) - exact(i, j) / unit| <= rowErrors[i] + columnErrors[j] + a few ulps of the cost.
struct CostScale {
    /// An upper bound on every finite exact cost.
    double unit = 1;
    Vector rowErrors;
    Vector columnErrors;
};

template <typename Real>
struct BasicCandidateArc {
    std::int32_t column;
    /// Approximate, and without the column's price.
    Real cost;
};
using CandidateArc = BasicCandidateArc<float>;

/// For each row of a cost matrix, the result of its last `selectTopK`.
template <typename Real>
struct BasicTopKTable {
    /// K: row i has `sizes[i]` arcs, from offset i * capacity of `arcs`.
    Index capacity = 0;
    Buffer<BasicCandidateArc<Real>> arcs;
    Indices sizes;
    /// A row's arcs have cost + price at most this, and its other columns at least this.
    std::vector<Real> lowerBounds;
};
using TopKTable = BasicTopKTable<float>;

struct Softmin {
    /// f[i] = -epsilon log sum_j b[j] exp((g[j] - cost(i, j)) / epsilon), for column potentials g and weights b.
    Vector rowPotentials;
    /// Of the plan a[i] b[j] exp((f[i] + g[j] - cost(i, j)) / epsilon), for row weights a.
    Vector columnSums;
};

/// The searches that the auction and the certificate need, over a transport problem's n x m costs divided by
/// `getScale().unit`. Each call takes a batch of ascending row indices, and `prices` has an entry for each column.
/// An arc to or from a slack point costs 0, and the arc between two costs 1.
template <typename Real>
class CostSearch {
public:
    using RowSpan = std::span<const std::int32_t>;

    virtual ~CostSearch() = default;

    [[nodiscard]] virtual const TransportProblem& getProblem() const = 0;
    [[nodiscard]] virtual const CostScale& getScale() const = 0;
    [[nodiscard]] Index rowCount() const { return getProblem().source.size(); }
    [[nodiscard]] Index columnCount() const { return getProblem().target.size(); }
    /// The `capacity` that `selectTopK` requires. A backend whose scans are slower chooses a larger one.
    [[nodiscard]] virtual Index getTopKCapacity() const = 0;

    /// Replaces each of `rows` in `table` by between 1 and K of its columns with the lowest cost + price.
    virtual void selectTopK(RowSpan rows, std::span<const Real> prices, BasicTopKTable<Real>& table,
                            const Progress& progress) const = 0;

    /// For each row i of `rows`, the ascending columns j with cost(i, j) + prices[j] < thresholds[i].
    /// `thresholds` has an entry for each row of the matrix. The result has up to m indices a row.
    [[nodiscard]] virtual std::vector<Indices> findViolations(RowSpan rows, std::span<const Real> prices,
                                                              std::span<const Real> thresholds,
                                                              const Progress& progress) const = 0;
};

/// The costs in float. They stay with the backend, stored or recomputed, and the solvers receive only reductions.
class ApproximateCostMatrix : public CostSearch<float> {
public:
    /// One Sinkhorn half-step over all rows, with the problem's normalised weights. It may cache the exponentials.
    [[nodiscard]] virtual Softmin computeSoftmin(const Vector& columnPotentials, double epsilon,
                                                 const Progress& progress) = 0;

    // The initial prices need the remaining three.

    /// result(g, j) = the minimum of cost(rows[k], j) - potentials[k] over all k with k % groupCount == g.
    [[nodiscard]] virtual MatrixOf<float> computeColumnMinima(RowSpan rows, std::span<const float> potentials,
                                                              Index groupCount, const Progress& progress) const = 0;
    /// The costs of a small sample of rows.
    [[nodiscard]] virtual MatrixOf<float> computeRows(RowSpan rows, const Progress& progress) const = 0;
    /// The matrix of `getProblem().subset(rows, columns)`. Its unit may differ.
    [[nodiscard]] virtual std::unique_ptr<ApproximateCostMatrix>
    makeSubmatrix(const Indices& rows, const Indices& columns, const Progress& progress) const = 0;
};

} // namespace taskscape
