#include "core/numerics/kmeans.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/data/sparse_rows.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"

#include <algorithm>

namespace taskscape {
namespace {

using FloatMatrix = MatrixOf<float>;

/// Centred and of order 1, so that float products resolve the clusters.
FloatMatrix normalised(const Features& features)
{
    if (const SparseMatrix* matrix = features.sparse())
        requireDenseMemory(*matrix, static_cast<double>(features.rows() * features.width()) * sizeof(float));
    RowVector mean = RowVector::Zero(features.width());
    for (Index row = 0; row < features.rows(); ++row)
        features.addRow(row, 1 / static_cast<double>(features.rows()), mean.data());
    double largest = 0;
    for (Index row = 0; row < features.rows(); row += divideUp(features.rows(), 64))
        largest = std::max(largest, (features.values(row, 1) - mean).cwiseAbs().maxCoeff());
    FloatMatrix points = largeMatrix<float>(features.rows(), features.width());
    features.centreRows(0, mean, largest > 0 ? 1 / largest : 1, makeView(points));
    return points;
}

/// Of a few rows drawn in proportion to their squared distance from the centres, each next one is the best.
Indices startingRows(const FloatMatrix& points, Index clusters, Random& random, const Progress& progress)
{
    const Index trials = 2 + static_cast<Index>(std::log(static_cast<double>(clusters)));
    Indices chosen;
    Vector nearest = Vector::Constant(points.rows(), std::numeric_limits<float>::max());
    while (std::ssize(chosen) < clusters && nearest.sum() > 0) {
        progress.throwIfCancelled();
        Vector cumulative(nearest.size());
        std::partial_sum(nearest.begin(), nearest.end(), cumulative.begin());
        Indices drawn(trials);
        for (auto& row : drawn) {
            const double position = random.uniform() * cumulative[cumulative.size() - 1];
            row = static_cast<std::int32_t>(std::upper_bound(cumulative.begin(), cumulative.end() - 1, position) -
                                            cumulative.begin());
        }
        Matrix after(points.rows(), trials);
        parallelChunks(points.rows(), 512, [&](Index first, Index count) {
            for (Index row = first; row < first + count; ++row) {
                for (Index trial = 0; trial < trials; ++trial)
                    after(row, trial) = std::min(
                        nearest[row], squaredDistance(&points(row, 0), &points(drawn[trial], 0), points.cols()));
            }
        });
        Index best = 0;
        after.colwise().sum().minCoeff(&best);
        nearest = after.col(best);
        chosen.push_back(drawn[best]);
    }
    return chosen;
}

Indices nearestCentres(const FloatMatrix& points, const FloatMatrix& centres)
{
    const PackedRows<float> packed(makeView(centres));
    const Eigen::RowVectorXf halfNorms = centres.rowwise().squaredNorm().transpose() / 2;
    Indices nearest(points.rows());
    parallelChunks(points.rows(), 192, [&](Index first, Index count) {
        FloatMatrix dots(count, centres.rows());
        multiply(makeView(points.middleRows(first, count)), packed, makeView(dots));
        for (Index row = 0; row < count; ++row)
            (dots.row(row) - halfNorms).maxCoeff(&nearest[first + row]);
    });
    return nearest;
}

struct Clustering {
    Indices labels;
    /// The part of the squared norms that the centres account for.
    double explained = 0;
};

Clustering lloyd(const FloatMatrix& points, Index clusters, Random random, const Progress& progress)
{
    // Rounding can keep a row on a boundary changing sides for ever.
    constexpr int maxSteps = 300;
    FloatMatrix centres = points(startingRows(points, clusters, random, progress), Eigen::all);
    Matrix sums = Matrix::Zero(centres.rows(), centres.cols());
    Vector sizes = Vector::Zero(centres.rows());
    const auto tally = [&](Index row, Index cluster, double sign) {
        addScaled(&points(row, 0), sign, &sums(cluster, 0), points.cols());
        sizes[cluster] += sign;
    };

    Indices labels;
    for (int step = 0; step < maxSteps; ++step) {
        progress.throwIfCancelled();
        const Indices previous = std::exchange(labels, nearestCentres(points, centres));
        if (labels == previous)
            break;
        for (Index row = 0; row < points.rows(); ++row) {
            if (!previous.empty() && previous[row] == labels[row])
                continue;
            tally(row, labels[row], 1);
            if (!previous.empty())
                tally(row, previous[row], -1);
        }
        for (Index cluster = 0; cluster < centres.rows(); ++cluster) {
            if (sizes[cluster] > 0)
                centres.row(cluster) = (sums.row(cluster) / sizes[cluster]).cast<float>();
        }
    }
    return {std::move(labels), sums.rowwise().squaredNorm().cwiseQuotient(sizes.cwiseMax(1)).sum()};
}

} // namespace

Indices kMeans(const Features& features, Index clusters, std::uint64_t seed, const Progress& progress)
{
    const FloatMatrix points = normalised(features);
    std::vector<Clustering> starts(4);
    parallelFor(std::ssize(starts), [&](Index start) {
        starts[start] = lloyd(points, clusters, Random(computeHash(seed, start).low), progress);
    });
    return numberedByFirstAppearance(std::ranges::max(starts, {}, &Clustering::explained).labels);
}

} // namespace taskscape
