#pragma once

#include "core/transport/problem.h"

#include <functional>

namespace taskscape {

using Masses = std::vector<std::int64_t>;

/// Capacities as integers, so that rounding 1 / n can never make a problem infeasible.
struct Marginals {
    Masses supply;
    Masses demand;
    /// The mass to move. Both sides sum to it, unless the problem is partial.
    std::int64_t total = 0;
};

/// Exact for uniform weights and rational masses; otherwise each capacity is rounded to 2^-60 of the total.
[[nodiscard]] Marginals computeIntegerMarginals(const TransportProblem& problem);

/// The same proportions among some of the rows and columns of a balanced problem, which include its slack points.
[[nodiscard]] Marginals subsampleMarginals(const TransportProblem& problem, const Marginals& marginals,
                                           const Indices& rows, const Indices& columns);

struct Flow {
    std::int32_t row;
    std::int32_t column;
    std::int64_t mass;
};

/// Distributes the flows, whose `end` indexes a set of points, over those points until each has its entry of `masses`.
/// Set k starts at `nextPoints[k]`, and `getSuccessor` gives the point after a point.
[[nodiscard]] std::vector<Flow> splitFlows(const std::vector<Flow>& flows, std::int32_t Flow::* end, Indices nextPoints,
                                           Masses masses,
                                           const std::function<std::int32_t(std::int32_t)>& getSuccessor);

/// A problem's source points with the duplicates merged, since those would only outbid each other.
class MergedPoints {
public:
    MergedPoints(const TransportProblem& problem, Masses masses);

    /// The first point of each set of duplicates.
    [[nodiscard]] const Indices& getRepresentatives() const { return m_representatives; }
    [[nodiscard]] const Masses& getMasses() const { return m_mergedMasses; }
    /// A value for each point from a value for each merged point.
    [[nodiscard]] Vector expand(const Vector& values) const { return values(m_mergedIndices); }
    /// Distributes the flows, whose `end` indexes a merged point, over its duplicates.
    [[nodiscard]] std::vector<Flow> expand(const std::vector<Flow>& flows, std::int32_t Flow::* end) const;

private:
    Masses m_masses;
    Masses m_mergedMasses;
    Indices m_representatives;
    Indices m_mergedIndices;
    Indices m_nextDuplicates;
};

} // namespace taskscape
