#pragma once

#include "core/backend/approximate_cost_matrix.h"
#include "core/backend/select_by_rank.h"

namespace taskscape {

/// One row's arcs with cost + price below a threshold, for a search that lowers the threshold as it finds more.
template <typename Real>
class LowestArcs {
public:
    using Arc = BasicCandidateArc<Real>;

    /// Empties it. It may then hold up to `maxSize` arcs.
    void reset(Real threshold, Index maxSize)
    {
        m_threshold = threshold;
        m_size = 0;
        m_arcs.reserve(maxSize + 1);
        m_values.reserve(maxSize + 1);
    }

    /// No arc that was added and is not held has a lower value.
    [[nodiscard]] const Real& getThreshold() const { return m_threshold; }
    [[nodiscard]] Index size() const { return m_size; }

    [[nodiscard]] std::span<const Arc> getArcs() const { return std::span(m_arcs.data(), m_size); }

    void add(Arc arc, Real value)
    {
        m_arcs.data()[m_size] = arc;
        m_values.data()[m_size] = value;
        m_size += value < m_threshold;
    }

    /// Keeps the lowest `targetCount` arcs, give or take `tolerance`; it must hold more. Returns the number of arcs
    /// that it dropped although they equal the new threshold.
    Index keepLowest(Index targetCount, Index tolerance)
    {
        m_threshold = findThreshold(targetCount, tolerance);
        const Index maxTieCount = std::max<Index>(targetCount - countBelow(m_threshold), 0);
        Index tieCount = 0;
        for (Index index = 0, size = std::exchange(m_size, 0); index < size; ++index) {
            const Real value = m_values.data()[index];
            add(m_arcs.data()[index], value);
            if (value == m_threshold && tieCount++ < maxTieCount)
                ++m_size;
        }
        return std::max<Index>(tieCount - maxTieCount, 0);
    }

    void writeRow(Index row, BasicTopKTable<Real>& table) const
    {
        std::copy_n(m_arcs.data(), m_size, table.arcs.data() + row * table.capacity);
        table.sizes[row] = static_cast<std::int32_t>(m_size);
        table.lowerBounds[row] = m_threshold;
    }

private:
    [[nodiscard]] auto getValues() const { return Eigen::ArrayX<Real>::Map(m_values.data(), m_size); }

    [[nodiscard]] Index countBelow(Real limit) const
    {
        std::int32_t count = 0;
        for (const Real value : std::span(m_values.data(), m_size))
            count += value < limit;
        return count;
    }

    /// Interpolation finds a suitable value much faster than a selection, unless there are ties or outliers.
    [[nodiscard]] Real findThreshold(Index targetCount, Index tolerance) const
    {
        constexpr int maxAttemptCount = 6;
        std::pair<Real, Index> lower{getValues().minCoeff(), 0};
        std::pair<Real, Index> upper{getValues().maxCoeff(), m_size};
        for (int attempt = 0; attempt < maxAttemptCount; ++attempt) {
            const Real fraction =
                static_cast<Real>(targetCount - lower.second) / static_cast<Real>(upper.second - lower.second);
            const Real limit = std::min(lower.first + fraction * (upper.first - lower.first), upper.first);
            const Index count = countBelow(limit);
            if (std::abs(count - targetCount) <= tolerance)
                return limit;
            (count > targetCount ? upper : lower) = {limit, count};
        }
        Eigen::ArrayX<Real> values = getValues();
        return selectByRank(values.data(), m_size, targetCount);
    }

    Real m_threshold = 0;
    Index m_size = 0;
    Buffer<Arc> m_arcs;
    Buffer<Real> m_values;
};

} // namespace taskscape
