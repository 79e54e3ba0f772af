#include "core/audit/row_geometry.h"

#include "core/base/parallel.h"
#include "core/numerics/pca.h"
#include "core/numerics/quantile.h"

namespace taskscape {
namespace {

constexpr Index coordinateCount = 256;
/// For more points than an exhaustive search takes.
constexpr Index searchedCoordinateCount = 96;
constexpr Index listedNeighbourCount = 15;
/// In units of `RowGeometry::scale`.
constexpr double maxCoordinateNorm = 30;

Vector computeDistancesFrom(const Features& features, const RowVector& point)
{
    return computeCentredSquaredNorms(features, point).cwiseMax(0).cwiseSqrt();
}

/// A sample of the points without those so far from the others that they would set the centre and the scale.
Features sampleTypicalPoints(const RowGeometry& geometry)
{
    constexpr Index sampleSize = 3000;
    constexpr double maxDistanceRatio = 7;
    constexpr int maxPassCount = 4;
    Features sample = geometry.selectPoints(spreadIndices(geometry.pointCount(), sampleSize));
    for (int pass = 0; pass < maxPassCount; ++pass) {
        RowVector mean = RowVector::Zero(sample.width());
        for (Index row = 0; row < sample.rows(); ++row)
            sample.addRow(row, 1 / static_cast<double>(sample.rows()), mean.data());
        const Vector distances = computeDistancesFrom(sample, mean);
        const double limit = maxDistanceRatio * quantile(distances, 0.5);
        Indices kept = firstIndices(sample.rows());
        if (std::erase_if(kept, [&](auto row) { return distances[row] > limit; }) == 0)
            break;
        sample = sample.selectRows(kept);
    }
    return sample;
}

/// The distance between two vectors after scaling both to unit length. A zero vector is orthogonal to all others.
double computeChord(double distance, double firstNorm, double secondNorm)
{
    if (firstNorm == 0 || secondNorm == 0)
        return std::numbers::sqrt2;
    const double difference = std::abs(firstNorm - secondNorm);
    return std::sqrt(std::max(0.0, (distance - difference) / firstNorm * (distance + difference) / secondNorm));
}

/// `norms` are the points' distances from the origin, in units of the scale.
PointMetric makeAngularMetric(const RowGeometry& geometry, const PrincipalComponents& axes, Vector norms)
{
    // The last coordinate is along the part of the centre that is orthogonal to the axes.
    const MatrixOf<float>& reduced = geometry.euclidean.reduced;
    const Index axisCount = std::min(reduced.cols(), axes.components.rows());
    const double centreNorm = axes.centre.norm() / geometry.scale;
    RowVector centre = RowVector::Zero(reduced.cols() + 1);
    centre.head(axisCount) = axes.centre * axes.components.topRows(axisCount).transpose() / geometry.scale;
    centre[reduced.cols()] = std::sqrt(std::max(0.0, centreNorm * centreNorm - centre.squaredNorm()));

    const double typicalNorm = std::hypot(centreNorm, 1);
    PointMetric metric{MatrixOf<float>(reduced.rows(), centre.size()), {}};
    RowVector point;
    for (Index index = 0; index < reduced.rows(); ++index) {
        point = centre;
        point.head(reduced.cols()) +=
            reduced.row(index).cast<double>() * std::max(1.0, geometry.radii[index] / maxCoordinateNorm);
        point *= norms[index] > 0 ? typicalNorm / std::max(norms[index], point.norm() / 2) : 0;
        metric.reduced.row(index) = (point - centre).cwiseMax(-1e6).cwiseMin(1e6).cast<float>();
    }
    metric.distance = [euclidean = geometry.euclidean.distance, norms = std::move(norms)](Index a, Index b) {
        return computeChord(euclidean(a, b), norms[a], norms[b]);
    };
    return metric;
}

/// The median over the points of the estimate of Levina and Bickel (2004).
double estimateIntrinsicDimension(const Matrix& distances)
{
    const Index last = distances.cols() - 1;
    if (last < 1)
        return 1;
    const Eigen::ArrayXXd logarithms = distances.array().max(1e-30).log();
    const Eigen::ArrayXd meanLogRatios = logarithms.col(last) - logarithms.leftCols(last).rowwise().mean();
    return 1 / std::clamp(quantile(meanLogRatios, 0.5), 1e-3, 1.0);
}

void listNeighbours(PointMetric& metric, const Progress& progress)
{
    const Indices points = firstIndices(metric.reduced.rows());
    if (const Index count = std::min(listedNeighbourCount, std::ssize(points) - 1); count > 0)
        metric.neighbours = findNeighbours(metric.reduced, metric.distance, points, points, count, progress);
}

} // namespace

NeighbourLists PointMetric::findNeighboursAmong(const Indices& candidates, Index count, const Progress& progress) const
{
    std::vector<bool> isCandidate(reduced.rows());
    for (const auto point : candidates)
        isCandidate[point] = true;
    NeighbourLists lists{MatrixOf<std::int32_t>(reduced.rows(), count), Matrix(reduced.rows(), count)};
    Indices incomplete;
    for (std::int32_t point = 0; point < reduced.rows(); ++point) {
        Index foundCount = 0;
        for (Index rank = 0; rank < neighbours.indices.cols() && foundCount < count; ++rank) {
            if (!isCandidate[neighbours.indices(point, rank)])
                continue;
            lists.indices(point, foundCount) = neighbours.indices(point, rank);
            lists.distances(point, foundCount++) = neighbours.distances(point, rank);
        }
        if (foundCount < count)
            incomplete.push_back(point);
    }
    if (!incomplete.empty()) {
        const NeighbourLists searched = findNeighbours(reduced, distance, incomplete, candidates, count, progress);
        lists.indices(incomplete, Eigen::all) = searched.indices;
        lists.distances(incomplete, Eigen::all) = searched.distances;
    }
    return lists;
}

RowGeometry computeRowGeometry(FeaturesPtr features, Indices rows, const Progress& progress)
{
    RowGeometry geometry{std::move(features), std::move(rows)};
    const Features sample = sampleTypicalPoints(geometry);
    const PrincipalComponents axes =
        principalComponents({&sample}, coordinateCount, progress.silent(), PcaAccuracy::Fast);
    if (const double spread = computeDistancesFrom(sample, axes.centre).stableNorm(); spread > 0)
        geometry.scale = spread / std::sqrt(sample.rows());

    const Index pointCount = geometry.pointCount();
    const Index axisCount = axes.components.rows();
    geometry.coordinates.setZero(pointCount, std::max<Index>(axisCount, 1));
    geometry.radii.resize(pointCount);
    geometry.angles.resize(pointCount);
    Vector norms(pointCount);
    const RowVector origin = RowVector::Zero(sample.width());
    const double centreNorm = axes.centre.norm() / geometry.scale;
    parallelChunks(pointCount, 1024, [&](Index first, Index count) {
        progress.throwIfCancelled();
        const Features block = geometry.selectPoints(indicesFrom(first, count));
        geometry.radii.segment(first, count) = computeDistancesFrom(block, axes.centre) / geometry.scale;
        norms.segment(first, count) = computeDistancesFrom(block, origin) / geometry.scale;
        const Matrix projected = axisCount > 0 ? projectRows(block, axes) : Matrix::Zero(count, 1);
        for (Index point = first; point < first + count; ++point) {
            const double divisor = geometry.scale * std::max(1.0, geometry.radii[point] / maxCoordinateNorm);
            geometry.coordinates.row(point) = (projected.row(point - first) / divisor).cast<float>();
            geometry.angles[point] = computeChord(geometry.radii[point], norms[point], centreNorm);
        }
    });
    geometry.hasEqualNorms = quantile(norms, 0.9) - quantile(norms, 0.1) < 0.05 * std::min(quantile(norms, 0.5), 1.0);
    progress.advance(0.3);

    const Index searchedCount = pointCount <= maxExhaustiveRowCount ? coordinateCount : searchedCoordinateCount;
    geometry.euclidean = {
        geometry.coordinates.leftCols(std::min(searchedCount, geometry.coordinates.cols())),
        [features = geometry.features, rows = geometry.rows, scale = geometry.scale](Index a, Index b) {
            return std::sqrt(computeStoredSquaredDistance(*features, rows[a], *features, rows[b])) *
                   std::abs(features->scale) / scale;
        }};
    listNeighbours(geometry.euclidean, progress.part(0.35));
    geometry.intrinsicDimension = estimateIntrinsicDimension(geometry.euclidean.neighbours.distances);
    if (sample.width() > 3)
        listNeighbours(geometry.angular.emplace(makeAngularMetric(geometry, axes, std::move(norms))),
                       progress.part(0.35));
    progress.finish();
    return geometry;
}

} // namespace taskscape
