#pragma once

#include "core/audit/row_geometry.h"

namespace taskscape {

/// Finds the points that are so near each other, beside their other neighbours, that one is a copy of the other.
class NearDuplicateTest {
public:
    /// `geometry` must outlive it. `testsColumns` is for tables, whose rows may be near because they share categories.
    NearDuplicateTest(const RowGeometry& geometry, bool testsColumns);

    /// The near-duplicates of `point`, from the nearest.
    [[nodiscard]] Indices findCopies(Index point) const;
    /// Whether two points could both be copies of a third.
    [[nodiscard]] bool areWithinOneGroup(Index first, Index second) const;

private:
    [[nodiscard]] bool isCoincidence(Index first, Index second) const;

    const RowGeometry& m_geometry;
    /// For each point, the distance below which a neighbour is unlikely by chance, and that of its farthest copy.
    Vector m_limits;
    Vector m_radii;
    /// For each feature, the ascending values of a sample of the points; empty unless columns are tested.
    Matrix m_sortedColumns;
};

} // namespace taskscape
