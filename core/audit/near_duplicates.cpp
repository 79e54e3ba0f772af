#include "core/audit/near_duplicates.h"

#include "core/base/parallel.h"
#include "core/numerics/quantile.h"

namespace taskscape {
namespace {

/// The largest of the ascending `distances` below `limit` after which the next is much larger. A small cluster, whose
/// distances grow gradually, has none, and gets 0.
double findGapRadius(std::span<const double> distances, double limit)
{
    constexpr double minGapRatio = 1.8;
    double radius = 0;
    for (std::size_t rank = 0; rank < distances.size() && distances[rank] < limit; ++rank) {
        if (rank + 1 == distances.size() || distances[rank + 1] > minGapRatio * distances[rank])
            radius = distances[rank];
    }
    return radius;
}

} // namespace

NearDuplicateTest::NearDuplicateTest(const RowGeometry& geometry, bool testsColumns)
    : m_geometry(geometry), m_limits(Vector::Zero(geometry.pointCount())), m_radii(m_limits)
{
    constexpr Index minNeighbourCount = 4;
    constexpr double maxRadiusRatio = 0.3;
    constexpr Index maxTestedColumnCount = 2048;
    constexpr Index sampleSize = 2048;
    const Matrix& distances = geometry.euclidean.neighbours.distances;
    if (distances.cols() < minNeighbourCount)
        return;
    // In d dimensions, a neighbour is within a fraction t of the distance to the last one with probability t^d. This
    // fraction gives such a pair by chance in one dataset of ten.
    const double ratio = std::pow(5 * static_cast<double>(distances.size()), -1 / geometry.intrinsicDimension);
    // All neighbours of a point with many copies are copies, so its own distances have a lower bound.
    const Vector reaches = distances.rightCols(1);
    m_limits = std::min(ratio, maxRadiusRatio) * reaches.cwiseMax(quantile(reaches, 0.5) / 4);
    for (Index point = 0; point < distances.rows(); ++point)
        m_radii[point] = findGapRadius(std::span(distances.row(point).data(), distances.cols()), m_limits[point]);

    if (!testsColumns || geometry.features->sparse() || geometry.features->width() > maxTestedColumnCount)
        return;
    m_sortedColumns = geometry.selectPoints(spreadIndices(geometry.pointCount(), sampleSize)).values().transpose();
    parallelFor(m_sortedColumns.rows(), [&](Index column) {
        std::ranges::sort(std::span(m_sortedColumns.row(column).data(), m_sortedColumns.cols()));
    });
}

Indices NearDuplicateTest::findCopies(Index point) const
{
    const NeighbourLists& neighbours = m_geometry.euclidean.neighbours;
    Indices copies;
    for (Index rank = 0; rank < neighbours.indices.cols(); ++rank) {
        const auto other = neighbours.indices(point, rank);
        if (neighbours.distances(point, rank) <= m_radii[point] &&
            neighbours.distances(point, rank) < m_limits[other] && !isCoincidence(point, other))
            copies.push_back(other);
    }
    return copies;
}

bool NearDuplicateTest::areWithinOneGroup(Index first, Index second) const
{
    return m_geometry.euclidean.distance(first, second) < m_limits[first] + m_limits[second];
}

bool NearDuplicateTest::isCoincidence(Index first, Index second) const
{
    constexpr double maxExpectedCount = 0.01;
    if (m_sortedColumns.size() == 0)
        return false;
    // The number of pairs that would agree as closely in every column, if the columns were independent.
    double expectedCount = std::pow(static_cast<double>(m_geometry.pointCount()), 2) / 2;
    const Matrix values =
        m_geometry.selectPoints({static_cast<std::int32_t>(first), static_cast<std::int32_t>(second)}).values();
    for (Index column = 0; column < values.cols() && expectedCount >= maxExpectedCount; ++column) {
        const std::span sorted(m_sortedColumns.row(column).data(), m_sortedColumns.cols());
        const auto betweenCount = std::ranges::upper_bound(sorted, values.col(column).maxCoeff()) -
                                  std::ranges::lower_bound(sorted, values.col(column).minCoeff());
        expectedCount *= static_cast<double>(betweenCount + 1) / static_cast<double>(sorted.size() + 1);
    }
    return expectedCount >= maxExpectedCount;
}

} // namespace taskscape
