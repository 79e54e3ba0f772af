#pragma once

#include "core/data/task.h"
#include "core/transport/exact.h"

namespace taskscape {

/// Selects rows of a pool for a target by exact partial transport, with one problem for each class of the target.
class RowSelector {
public:
    /// `sources` and `classes` have an entry for each row of `pool`: its source from 0, and the class of `target` that
    /// it stands for or `noLabel`. `target` must outlive it.
    RowSelector(FeaturesPtr pool, const Indices& sources, const Indices& classes, const Task& target,
                TransportOptions options, const Progress& progress);

    /// `count` ascending rows of the pool, which has at least that many.
    [[nodiscard]] Indices select(Index count, const Progress& progress) const;

private:
    /// Rows of the pool that compete for rows of the target.
    struct Group {
        Indices poolRows = {};
        Indices targetRows = {};
        double targetMass = 0;
    };

    /// In proportion to the target's classes, as far as the pool has rows for them.
    [[nodiscard]] std::vector<Index> computeQuotas(Index count) const;
    [[nodiscard]] Indices selectFromGroup(const Group& group, Index count, const Progress& progress) const;

    FeaturesPtr m_pool;
    /// Stored like the pool.
    FeaturesPtr m_targetFeatures;
    const Task& m_target;
    TransportOptions m_options;
    /// One for each class of the target, and last the rows that stand for none, with the whole target.
    std::vector<Group> m_groups;
    /// The cost of using each row of the pool, besides its squared distance. None is negative.
    Vector m_rowCosts;
};

} // namespace taskscape
