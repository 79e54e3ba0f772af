#include "core/distance/gaussian_embedding.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/kernels/product.h"
#include "core/numerics/bures.h"
#include "core/numerics/lapack.h"
#include "core/numerics/products.h"

#include <map>
#include <ranges>
#include <set>

namespace taskscape {
namespace {

/// Two unrelated directions have a cosine of about 1 / sqrt(512), which averages out over the class pairs of two tasks.
constexpr Index noiseDirectionWidth = 512;

/// The leading axes on which the shape of a covariance predicts how much two classes overlap beyond all axes.
constexpr Index shapeAxisCount = 24;

/// Random axes that are orthogonal to the principal axes.
constexpr Index tailAxisCount = 32;
/// The coordinate, among those of the noise direction, that all classes with a flat spectrum beyond the axes share.
constexpr Index flatCoordinate = noiseDirectionWidth - 1;
static_assert(tailAxisCount * (tailAxisCount - 1) / 2 <= flatCoordinate);

/// Those of them that `NoiseDirections` uses.
constexpr Index randomAxisCount = 16;

/// The rows' coordinates on `tailAxisCount` random axes.
FeaturesPtr projectTail(const Features& rows, const PrincipalComponents& axes)
{
    Random random(2);
    Matrix signs(tailAxisCount, rows.width());
    std::generate_n(signs.data(), signs.size(), [&] { return random.uniform() < 0.5 ? -1.0 : 1.0; });
    const Matrix overlaps = multiplySerially(makeView(signs), makeView(axes.components));
    signs -= multiplySerially(makeView(overlaps), makeView(axes.components).transposed());
    return share({projectRows(rows, {axes.centre, std::move(signs), 1, PcaAccuracy::Fast})});
}

/// The rows' `coordinates` on the principal axes, followed by some of `tail`. Those separate rows that differ only
/// beyond the axes, as the rows of a task that is unlike the fitted ones do.
FeaturesPtr computeSketch(const Features& coordinates, const Features& tail)
{
    // Of a squared distance. It is small so that faint noise on every feature moves a row by less than the bandwidth.
    constexpr double randomWeight = 0.1;
    Matrix sketch(coordinates.rows(), coordinates.width() + randomAxisCount);
    sketch << coordinates.values(),
        std::sqrt(randomWeight / randomAxisCount) * std::get<Matrix>(tail.stored).leftCols(randomAxisCount);
    return share({std::move(sketch)});
}

/// Sums random periodic features of rows. They have mean 0, so the cosine between two sums is about the fraction of
/// rows that the two sets share, up to differences below the bandwidth.
class NoiseDirections {
public:
    NoiseDirections(Index sketchWidth, double bandwidth)
    {
        static const Matrix normals =
            Random(0).normalMatrix(noiseDirectionWidth, maxGaussianAxisCount + randomAxisCount);
        const Matrix frequencies = normals.leftCols(sketchWidth) / (2 * std::numbers::pi * bandwidth);
        m_frequencies.assign(makeView(frequencies));
        Random random(1);
        std::ranges::generate(m_phases, [&] { return random.uniform(); });
    }

    /// A unit vector.
    [[nodiscard]] RowVector computeDirection(const ClassRows& sketch) const
    {
        constexpr Index batchSize = 12;
        // Adding and subtracting it rounds to an integer, in a form that vectorises.
        constexpr double roundingOffset = 0x1.8p52;
        RowVector sum = RowVector::Zero(noiseDirectionWidth);
        Matrix cycles(batchSize, noiseDirectionWidth);
        for (Index first = 0; first < sketch.count; first += batchSize) {
            const Matrix rows =
                sketch.features->values(sketch.first + first, std::min(batchSize, sketch.count - first));
            multiply(makeView(rows), m_frequencies, makeView(cycles.topRows(rows.rows())));
            for (Index row = 0; row < rows.rows(); ++row) {
                const auto phases = (cycles.row(row) + m_phases).array();
                const auto triangleWave = (phases - ((phases + roundingOffset) - roundingOffset)).abs() - 0.25;
                sum.array() += sketch.weight(first + row) * triangleWave;
            }
        }
        sum[flatCoordinate] = 0;
        return sum.stableNormalized();
    }

private:
    PackedRows<double> m_frequencies;
    RowVector m_phases{noiseDirectionWidth};
};

/// (scale * F'F + ridge * I)^(1/2)
Matrix computeRoot(const Matrix& factor, double scale, double ridge)
{
    const Index width = factor.cols();
    Matrix root = std::sqrt(ridge) * Matrix::Identity(width, width);
    if (factor.rows() > 0) {
        // F F' has the same nonzero eigenvalues, and is smaller for a class with few rows.
        const Eigensystem gram = symmetricEigensystem(multiplySerially(makeView(factor), makeView(factor)));
        const Index rank = (gram.values.array() > 1e-13 * gram.values[0]).count();
        const Eigen::ArrayXd values = gram.values.head(rank);
        const Vector weights = (((scale * values + ridge).sqrt() - std::sqrt(ridge)) / values).sqrt();
        const Matrix mixing = weights.asDiagonal() * gram.vectors.topRows(rank);
        const Matrix axes = multiplySerially(makeView(factor).transposed(), makeView(mixing));
        root += multiplySerially(makeView(axes), makeView(axes));
    }
    return root;
}

/// The upper triangle of a symmetric matrix, weighted so that its norm is the Frobenius norm.
RowVector packSymmetric(const Matrix& matrix)
{
    const Index width = matrix.rows();
    RowVector packed(width * (width + 1) / 2);
    for (Index row = 0, offset = 0; row < width; offset += width - row, ++row) {
        packed.segment(offset, width - row) = std::numbers::sqrt2 * matrix.row(row).tail(width - row);
        packed[offset] = matrix(row, row);
    }
    return packed;
}

/// A unit vector whose cosine with another class's estimates the overlap of their covariances beyond the axes. The
/// diagonal of the root is omitted, since a random projection makes it about the same for all classes.
RowVector computeTailDirection(const Matrix& root)
{
    RowVector direction = RowVector::Zero(noiseDirectionWidth);
    for (Index row = 1, offset = 0; row < root.rows(); offset += row, ++row)
        direction.segment(offset, row) = root.row(row).head(row);
    return direction.stableNormalized();
}

/// The fraction of a class's variance beyond the axes that overlaps with that of any other class with a flat spectrum
/// there. Such covariances are much nearer in Bures distance than the cosine of their tail directions implies.
/// `root` is that of the covariance on the random axes, and `tailWidth` the number of dimensions beyond the axes.
double computeFlatFraction(const Matrix& root, Index tailWidth)
{
    // Fitted to the exact label distances of images, sentence embeddings and generated features.
    constexpr double halfRankFraction = 1.0 / 3;
    constexpr double exponent = 3.5;
    // Its diagonal entries estimate tr C, and the squares of the others tr C^2, for the covariance C beyond the axes.
    Matrix covariance = multiplySerially(makeView(root), makeView(root));
    const double trace = covariance.diagonal().mean();
    covariance.diagonal().setZero();
    const double squaredNorm = covariance.squaredNorm() / (tailAxisCount * (tailAxisCount - 1));
    if (squaredNorm == 0 || tailWidth <= 0)
        return 0;
    const double effectiveRank = trace * trace / squaredNorm;
    const double odds = std::pow(effectiveRank / static_cast<double>(tailWidth) / halfRankFraction, exponent);
    return odds / (1 + odds);
}

/// `rows` with the same indices in other features.
ClassRows replaceFeatures(ClassRows rows, FeaturesPtr features)
{
    rows.features = std::move(features);
    return rows;
}

/// The parts of a Gaussian's vector that do not depend on `GaussianEmbedding::tailDimension`.
class ClassSummary {
public:
    ClassSummary(const Gaussian& full, const ClassRows& coordinates, const FeaturesPtr& tailCoordinates,
                 const RowVector& centre, RowVector noiseDirection, const LabelOptions& options)
        : m_mean(full.moments().mean - centre), m_noiseDirection(std::move(noiseDirection)),
          m_rowCount(static_cast<double>(coordinates.count))
    {
        const Gaussian head(coordinates, options.divisor);
        const Gaussian tail(replaceFeatures(coordinates, tailCoordinates), options.divisor);
        const Matrix tailRoot = computeRoot(tail.unitFactor(), 1, 0);
        m_tailDirection = computeTailDirection(tailRoot);
        m_flatFraction = computeFlatFraction(tailRoot, full.width() - head.width());
        const double ridge = options.shrinkage * full.trace() / static_cast<double>(full.width());
        const Matrix root = computeRoot(head.unitFactor(), (1 - options.shrinkage) * head.trace(), ridge);
        m_root = packSymmetric(root);
        const Index shapeSize = std::min(root.rows(), shapeAxisCount);
        m_shape = packSymmetric(root.topLeftCorner(shapeSize, shapeSize)).stableNormalized();
        m_tailVariance = full.trace() - m_root.squaredNorm();
        // Beside a feature of huge variance that difference is rounding error, so the random axes estimate it.
        constexpr double minResolvedFraction = 1e-13;
        if (m_tailVariance < minResolvedFraction * full.trace())
            m_tailVariance = std::min(tail.trace() / tailAxisCount, minResolvedFraction * full.trace());
        if (m_tailVariance == 0)
            return;
        // No axis counts for more than all of the tail, since one of huge variance says nothing about the others.
        const double headVariance = root.rowwise().squaredNorm().cwiseMin(m_tailVariance).sum();
        m_headFraction = headVariance / (headVariance + m_tailVariance);
        const double isotropicFraction =
            std::min(1.0, ridge * static_cast<double>(full.width() - root.rows()) / m_tailVariance);
        // The roots of two samples overlap less than their Gaussians do, which the shared shape makes up for. The
        // deficit is the variance on the axes times about 2 / n, and a part of the tail that does not shrink with n.
        constexpr double deficitRowCount = 2;
        constexpr double tailOverlapFraction = 0.2;
        const double deficitFraction =
            deficitRowCount / m_rowCount * headVariance / m_tailVariance + tailOverlapFraction * m_headFraction;
        m_shapeFraction = std::lerp(std::min(1.0, deficitFraction), 1.0, isotropicFraction);
    }

    [[nodiscard]] RowVector toVector(double tailDimension) const
    {
        const double signalFraction = std::sqrt(m_rowCount / (m_rowCount + m_headFraction * tailDimension));
        const double shapeFraction = signalFraction * m_shapeFraction;
        // The two directions are nearly orthogonal, so they can use the same coordinates.
        const double tailFraction = signalFraction - shapeFraction;
        RowVector direction = std::sqrt((1 - m_flatFraction) * tailFraction) * m_tailDirection +
                              std::sqrt(1 - signalFraction) * m_noiseDirection;
        direction[flatCoordinate] = std::sqrt(m_flatFraction * tailFraction);
        RowVector vector(m_mean.size() + m_root.size() + m_shape.size() + direction.size());
        vector << m_mean, m_root, std::sqrt(shapeFraction * m_tailVariance) * m_shape,
            std::sqrt((1 - shapeFraction) * m_tailVariance) * direction.stableNormalized();
        return vector;
    }

private:
    RowVector m_mean;
    RowVector m_noiseDirection;
    RowVector m_tailDirection;
    double m_rowCount;
    RowVector m_root;
    RowVector m_shape;
    double m_tailVariance = 0;
    /// Of the variance, on the axes.
    double m_headFraction = 1;
    /// Of the variance beyond the axes that is not noise, along `m_shape`.
    double m_shapeFraction = 0;
    /// Of the rest of that variance, on `flatCoordinate`.
    double m_flatFraction = 0;
};

/// A few distinct classes with more than one row, drawn in proportion to their fraction of their task's rows, which is
/// their weight in a task distance. Large ones are expensive, so there are fewer.
std::vector<ClassRows> selectCalibrationClasses(const Tasks& tasks)
{
    constexpr std::size_t minCount = 5;
    constexpr std::size_t maxCount = 10;
    constexpr Index maxRowCount = 1500;
    Index rowCount = 0;
    Random random(0);
    // Sorting by an exponential variate divided by the weight samples without replacement.
    std::multimap<double, std::pair<const Task*, Index>> classes;
    for (const TaskPtr& task : tasks) {
        for (Index label = 0; label < task->classCount(); ++label) {
            const Index count = task->info().classCounts[label];
            const double weight = static_cast<double>(count) / static_cast<double>(task->rows());
            if (count > 1)
                classes.emplace(-std::log1p(-random.uniform()) / weight, std::pair(task.get(), label));
        }
    }
    std::vector<ClassRows> selected;
    std::set<Hash> hashes;
    for (const auto& [task, label] : classes | std::views::values) {
        ClassRows rows = rowsOfClass(*task, label);
        if (!hashes.insert(computeMoments(rows, Divisor::N).hash).second)
            continue;
        rowCount += rows.count;
        selected.push_back(std::move(rows));
        if (selected.size() >= (rowCount > maxRowCount ? minCount : maxCount))
            break;
    }
    return selected;
}

/// By bisection, since the embedded distances grow with the tail dimension.
double fitTailDimension(const std::vector<ClassSummary>& summaries, double exactSum)
{
    double lower = 1e-3;
    double upper = 1e7;
    for (int step = 0; step < 20; ++step) {
        const double middle = std::sqrt(lower * upper);
        std::vector<RowVector> vectors;
        double sum = 0;
        for (const ClassSummary& summary : summaries) {
            vectors.push_back(summary.toVector(middle));
            for (const RowVector& other : vectors)
                sum += 2 * (vectors.back() - other).squaredNorm();
        }
        // A difference within the exact distances' tolerance is no evidence of noise.
        (sum < (1 - 2 * buresTolerance) * exactSum ? lower : upper) = middle;
    }
    return lower;
}

} // namespace

GaussianEmbedding fitGaussianEmbedding(const Tasks& tasks, const PrincipalComponents& axes, const LabelOptions& options,
                                       const TransportOptions& transport, const Progress& progress)
{
    // Of the variance of a class's sketch. It is far below the squared distance between neighbouring rows.
    constexpr double squaredBandwidthFraction = 0.02;
    GaussianEmbedding embedding;
    if (options.distance != LabelDistance::Gaussian)
        return embedding;
    const std::vector<ClassRows> selected = selectCalibrationClasses(tasks);
    if (selected.size() < 2)
        return embedding;
    Classes classes(selected.size());
    std::vector<ClassRows> coordinates = selected;
    std::vector<ClassRows> sketches(selected.size());
    std::vector<FeaturesPtr> tails(selected.size());
    Vector variances(std::ssize(selected));
    parallelFor(variances.size(), [&](Index k) {
        progress.throwIfCancelled();
        const ClassRows& rows = selected[k];
        classes[k] = summariseClass(rows, options);
        const Features features = rows.features->selectRows(indicesFrom(rows.first, rows.count));
        coordinates[k].features = share({projectRows(features, axes)});
        coordinates[k].first = 0;
        tails[k] = projectTail(features, axes);
        sketches[k] = replaceFeatures(coordinates[k], computeSketch(*coordinates[k].features, *tails[k]));
        // Limited like the head fraction, or an axis of huge variance would hide the differences on all others.
        const double tailVariance =
            computeMoments(replaceFeatures(coordinates[k], tails[k]), Divisor::N).variances.mean();
        variances[k] = computeMoments(sketches[k], Divisor::N).variances.cwiseMin(tailVariance).sum();
    });
    if (variances.sum() > 0)
        embedding.bandwidth = std::sqrt(squaredBandwidthFraction * variances.mean());

    const NoiseDirections directions(sketches.front().features->width(), embedding.bandwidth);
    std::vector<ClassSummary> summaries;
    summaries.reserve(classes.size());
    for (std::size_t k = 0; k < classes.size(); ++k)
        summaries.emplace_back(*classes[k], coordinates[k], tails[k], axes.centre,
                               directions.computeDirection(sketches[k]), options);
    embedding.tailDimension =
        fitTailDimension(summaries, squaredLabelDistances(classes, classes, options, transport, progress).sum());
    return embedding;
}

EmbeddedClasses embedClasses(const Task& task, const FeaturesPtr& coordinates, const PrincipalComponents& axes,
                             const GaussianEmbedding& embedding, const LabelOptions& options, const Progress& progress)
{
    const FeaturesPtr tail = projectTail(*task.features(), axes);
    const FeaturesPtr sketch = computeSketch(*coordinates, *tail);
    const NoiseDirections directions(sketch->width(), embedding.bandwidth);
    EmbeddedClasses embedded{{}, std::vector<Hash>(task.classCount())};
    std::once_flag allocation;
    parallelFor(task.classCount(), [&](Index label) {
        progress.throwIfCancelled();
        ClassRows rows = rowsOfClass(task, label);
        const Gaussian full(rows, options.divisor, false);
        rows.features = coordinates;
        RowVector vector;
        if (options.distance == LabelDistance::Gaussian) {
            RowVector direction = directions.computeDirection(replaceFeatures(rows, sketch));
            vector = ClassSummary(full, rows, tail, axes.centre, std::move(direction), options)
                         .toVector(embedding.tailDimension);
        } else {
            vector = computeEuclideanSummary(full.moments(), options);
            vector.head(axes.centre.size()) -= axes.centre;
        }
        std::call_once(allocation, [&] { embedded.vectors.resize(task.classCount(), vector.size()); });
        embedded.vectors.row(label) = vector;
        embedded.hashes[label] = full.moments().hash;
    });
    return embedded;
}

} // namespace taskscape
