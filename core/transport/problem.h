#pragma once

#include "core/transport/byte_distances.h"

namespace taskscape {

class Backend;

/// One side of a transport problem.
struct Points {
    /// Null if the problem has a `costMatrix`.
    FeaturesPtr features;
    /// Each point's row of `features`, or its row (source) or column (target) of the problem's `costMatrix`.
    Indices rows;
    /// Each point's row (for the source) or column (for the target) of the problem's `groupCosts`.
    /// Costs are formed fastest when equal groups are adjacent.
    Indices groups;
    /// Positive, and normalised by the solver. Empty means uniform.
    std::vector<double> weights;
    /// A point sends or receives at most `totalCapacity` times its normalised weight.
    double totalCapacity = 1;
    /// Set only by the exact solver, whose last point then absorbs the other side's unused capacity at zero cost.
    bool hasSlackPoint = false;

    /// Every row, with uniform weights. Without `groups`, all are in group 0.
    [[nodiscard]] static Points all(FeaturesPtr features, Indices groups = {});
    [[nodiscard]] Index size() const { return std::ssize(rows); }
    [[nodiscard]] bool isSlackPoint(Index point) const { return hasSlackPoint && point == size() - 1; }
    [[nodiscard]] Points subset(const Indices& points) const;
    /// The weights, summing to 1. Throws InputError unless all are positive and finite.
    [[nodiscard]] Vector normalisedWeights() const;
};

/// A shared dense matrix, which is transposed without a copy.
struct DenseCosts {
    std::shared_ptr<const Matrix> values = {};
    bool isTransposed = false;

    explicit operator bool() const { return values != nullptr; }
    [[nodiscard]] View<const double> getView() const;
};

/// Moving source point i to target point j costs
/// featureWeight * |x_i - y_j|^2 + groupCosts(group of i, group of j).
struct TransportProblem {
    Points source;
    Points target;
    /// Finite and not negative.
    Matrix groupCosts = Matrix::Zero(1, 1);
    double featureWeight = 1;
    /// Between all rows of the two sides' features, if they happen to be known. They only save time.
    std::shared_ptr<const ByteDistances> knownDistances = {};
    /// If set, its entries replace |x_i - y_j|^2. They are finite, and may be negative.
    DenseCosts costMatrix = {};
    /// The mass to move: positive, and at most each side's `totalCapacity`. To select k of n sources, each of which
    /// sends at most 1 / k, leave it at 1 and set `source.totalCapacity` to n / k.
    double mass = 1;

    /// A source for each row and a target for each column of `costs`, with uniform weights.
    [[nodiscard]] static TransportProblem fromCostMatrix(Matrix costs);

    /// Whether some capacity stays unused.
    [[nodiscard]] bool isPartial() const { return mass < source.totalCapacity || mass < target.totalCapacity; }
    /// In double, from the differences of the original values. Both sides must be stored alike.
    [[nodiscard]] double cost(Index sourcePoint, Index targetPoint) const;
    [[nodiscard]] TransportProblem transposed() const;
    [[nodiscard]] TransportProblem subset(const Indices& sourcePoints, const Indices& targetPoints) const;
    /// The same problem with both sides stored alike. Throws InputError if it is not a valid problem.
    [[nodiscard]] TransportProblem checked() const;
};

struct PlanEntry {
    std::int32_t source = 0;
    std::int32_t target = 0;
    double mass = 0;

    [[nodiscard]] Hash hash() const { return computeHash(source, target, mass); }
};

/// Sorted by source, then target. The masses sum to the problem's `mass`.
using Plan = std::vector<PlanEntry>;

/// A dual variable for each point, in the units of the costs.
struct TransportDuals {
    Vector source;
    Vector target;
};

struct TransportOptions {
    /// Costs are stored if they fit in this, and are otherwise recomputed. It changes no optimum.
    std::size_t budgetBytes = std::size_t{448} << 20;
    /// A warm start for the exact solver, such as the duals of a similar problem. Any finite values give the same
    /// optimal cost; if several plans are optimal, they may change which is returned.
    std::shared_ptr<const TransportDuals> initialDuals = {};
    /// Null selects the CPU backend.
    const Backend* backend = nullptr;

    [[nodiscard]] const Backend& getBackend() const;
    [[nodiscard]] Hash hash() const;
};

} // namespace taskscape
