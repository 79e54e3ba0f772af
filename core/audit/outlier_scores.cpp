#include "core/audit/outlier_scores.h"

#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/numerics/pca.h"
#include "core/numerics/quantile.h"

namespace taskscape {
namespace {

constexpr Index minComparedCount = 12;
constexpr Index comparedNeighbourCount = 7;
constexpr Index residualBlockSize = 128;

/// One positive statistic of every point, which is higher for an outlier.
struct Detector {
    Vector values;
    double weight = 1;
    /// A lower bound on the standard deviation of the logarithms.
    double minSpread = 0.005;
};

/// Of the logarithms of the first `count` values, by their median and upper quartile.
Eigen::ArrayXd computeZScores(const Detector& detector, Index count)
{
    constexpr double normalUpperQuartile = 0.6745;
    const Eigen::ArrayXd logarithms = detector.values.head(count).array().max(1e-12).log();
    const double median = quantile(logarithms, 0.5);
    return (logarithms - median) /
           std::max((quantile(logarithms, 0.75) - median) / normalUpperQuartile, detector.minSpread);
}

/// Each value over the mean of its neighbours' values.
Vector divideByNeighbours(const Vector& values, const NeighbourLists& neighbours)
{
    return Vector::NullaryExpr(values.size(), [&](Index point) {
        return values[point] / std::max(values(neighbours.indices.row(point)).mean(), 1e-12);
    });
}

/// The points that are not among the highest by any crude statistic. Outliers that resemble each other then cannot be
/// each other's neighbours.
Indices findTypicalPoints(const RowGeometry& geometry)
{
    constexpr double maxZScore = 1.4;
    std::vector<Vector> statistics{geometry.radii, geometry.euclidean.neighbours.distances.rowwise().mean()};
    if (geometry.angular)
        statistics.append_range(
            std::array<Vector, 2>{geometry.angles, geometry.angular->neighbours.distances.rowwise().mean()});
    Indices points = firstIndices(geometry.pointCount());
    for (const Vector& values : statistics) {
        const Eigen::ArrayXd scores = computeZScores({values}, values.size());
        Indices kept = points;
        std::erase_if(kept, [&](auto point) { return scores[point] > maxZScore; });
        if (std::ssize(kept) > std::max(comparedNeighbourCount, geometry.pointCount() / 2))
            points = std::move(kept);
    }
    return points;
}

/// The squared residuals of the features outside some principal axes, in units of the geometry's scale.
class ResidualProjector {
public:
    ResidualProjector(const RowGeometry& geometry, const PrincipalComponents& axes)
        : m_geometry(geometry), m_centre(axes.centre)
    {
        const MatrixOf<float> components = axes.components.cast<float>();
        m_analysis.assign(makeView(components));
        m_synthesis.assign(makeView(components).transposed());
    }

    [[nodiscard]] MatrixOf<float> computeSquares(const Indices& points) const
    {
        constexpr float maxResidual = 1e12;
        MatrixOf<float> residuals(points.size(), m_centre.size());
        m_geometry.selectPoints(points).centreRows(0, m_centre, 1 / m_geometry.scale, makeView(residuals));
        residuals = residuals.cwiseMax(-maxResidual).cwiseMin(maxResidual);
        MatrixOf<float> coordinates(residuals.rows(), m_analysis.rows());
        multiply(makeView(std::as_const(residuals)), m_analysis, makeView(coordinates));
        coordinates = -coordinates;
        multiply(makeView(std::as_const(coordinates)), m_synthesis, makeView(residuals), {.accumulate = true});
        return residuals.cwiseAbs2();
    }

private:
    const RowGeometry& m_geometry;
    RowVector m_centre;
    PackedRows<float> m_analysis;
    PackedRows<float> m_synthesis;
};

/// How far each point is from a Gaussian model of other points.
struct ModelFit {
    /// Mahalanobis distances; for wide features, those of the residuals outside the leading axes.
    Vector distances;
    /// For wide dense features, a sum of logarithms, which counts the features that deviate; otherwise empty.
    Vector deviationCounts;
};

/// `calibration` are typical points that `axes` were not fitted to.
void measureResiduals(const RowGeometry& geometry, const PrincipalComponents& axes, const Indices& calibration,
                      const Indices& points, ModelFit& fit, const Progress& progress)
{
    const ResidualProjector projector(geometry, axes);
    Eigen::RowVectorXf variances = Eigen::RowVectorXf::Constant(axes.centre.size(), 1e-20F);
    for (Index first = 0; first < std::ssize(calibration); first += residualBlockSize) {
        const Indices block = indicesFrom(first, std::min(residualBlockSize, std::ssize(calibration) - first));
        variances += projector.computeSquares(pick(calibration, block)).colwise().sum() / calibration.size();
    }
    // The constant keeps a feature that hardly varies from deciding alone.
    const Eigen::Array<float, 1, Eigen::Dynamic> precisions = (variances.array() + 0.1F * variances.mean()).inverse();
    parallelChunks(std::ssize(points), residualBlockSize, [&](Index first, Index count) {
        progress.throwIfCancelled();
        const MatrixOf<float> squares = projector.computeSquares(pick(points, indicesFrom(first, count)));
        Eigen::Array<float, 1, Eigen::Dynamic> standardised;
        for (Index index = 0; index < count; ++index) {
            standardised = (squares.row(index).array() * precisions).min(1e30F);
            fit.distances[points[first + index]] = std::sqrt(standardised.sum());
            fit.deviationCounts[points[first + index]] = (1 + 10 * standardised).log().sum();
        }
    });
}

/// For narrow or sparse features. `sample` holds the rows that `axes` were fitted to.
void measureCoordinates(const RowGeometry& geometry, const PrincipalComponents& axes, const Features& sample,
                        bool isWide, const Indices& points, ModelFit& fit)
{
    const RowVector variances = projectRows(sample, axes).cwiseAbs2().colwise().mean();
    const double minVariance = 1e-3 * variances.mean();
    const Vector precisions = (variances.array() + minVariance).inverse().transpose();
    Vector residuals;
    const Matrix coordinates = projectRows(geometry.selectPoints(points), axes, &residuals);
    if (!isWide)
        residuals = coordinates.cwiseAbs2() * precisions + residuals / minVariance;
    fit.distances(points) = residuals.cwiseSqrt();
}

/// Even points are measured by a model of the odd `typical` points, and the reverse.
ModelFit fitGaussianModel(const RowGeometry& geometry, const Indices& typical, const Progress& progress)
{
    constexpr Index maxAxisCount = 64;
    constexpr Index maxFittedCount = 1500;
    constexpr Index maxCalibrationCount = 512;
    const Index axisCount = std::clamp<Index>(std::ssize(typical) / 8, 1, maxAxisCount);
    const bool isWide = geometry.features->width() > axisCount;
    const bool usesResiduals = isWide && !geometry.features->sparse();
    std::array<Indices, 2> typicalFolds;
    std::array<Indices, 2> folds;
    for (std::int32_t point = 0, typicalCount = 0; point < geometry.pointCount(); ++point) {
        const bool isTypical = typicalCount < std::ssize(typical) && typical[typicalCount] == point;
        const std::int32_t fold = (isTypical ? typicalCount++ : point) % 2;
        folds.at(fold).push_back(point);
        if (isTypical)
            typicalFolds.at(fold).push_back(point);
    }
    const auto sampleFold = [&](Index fold, Index count) {
        return pick(typicalFolds.at(fold), spreadIndices(std::ssize(typicalFolds.at(fold)), count));
    };
    ModelFit fit{Vector::Ones(geometry.pointCount()), Vector::Ones(usesResiduals ? geometry.pointCount() : 0)};
    parallelFor(2, [&](Index fold) {
        const Features sample = geometry.selectPoints(sampleFold(1 - fold, maxFittedCount));
        const PrincipalComponents axes = principalComponents({&sample}, axisCount, progress, PcaAccuracy::Fast);
        if (axes.components.rows() == 0)
            return;
        if (usesResiduals)
            measureResiduals(geometry, axes, sampleFold(fold, maxCalibrationCount), folds.at(fold), fit, progress);
        else
            measureCoordinates(geometry, axes, sample, isWide, folds.at(fold), fit);
    });
    return fit;
}

/// The detectors that compare every point with the `typical` ones.
std::vector<Detector> compareWithPoints(const RowGeometry& geometry, const Indices& typical, const Progress& progress)
{
    const NeighbourLists neighbours =
        geometry.euclidean.findNeighboursAmong(typical, comparedNeighbourCount, progress.part(0.3));
    const Vector distances = neighbours.distances.rowwise().mean();
    std::vector<Detector> detectors{{distances, 3}};
    if (geometry.angular)
        detectors.front().values =
            geometry.angular->findNeighboursAmong(typical, comparedNeighbourCount, progress.part(0.3))
                .distances.rowwise()
                .mean();
    const ModelFit fit = fitGaussianModel(geometry, typical, progress.silent());
    detectors.push_back({fit.distances});
    // These correct for a scale that differs between regions. Without one, they only hide groups of outliers.
    if (!geometry.hasEqualNorms) {
        detectors.push_back({divideByNeighbours(distances, neighbours)});
        if (fit.deviationCounts.size() > 0)
            detectors.push_back({divideByNeighbours(fit.deviationCounts, neighbours)});
    }
    progress.finish();
    return detectors;
}

/// The root mean square diagonal Haar detail in an image's smoother 4 × 4 blocks. Noise leaves no block smooth.
double estimateImageNoise(const float* pixels, const ImageShape& shape)
{
    constexpr double smoothFraction = 0.05;
    const Index blockColumnCount = shape.width / 4;
    std::vector<float> energies(shape.height / 4 * blockColumnCount);
    for (Index channel = 0; channel < shape.channels; ++channel) {
        for (Index y = 0; y < shape.height / 4 * 4; y += 2) {
            for (Index x = 0; x < blockColumnCount * 4; x += 2) {
                const float detail = pixels[shape.offset(y, x, channel)] - pixels[shape.offset(y, x + 1, channel)] -
                                     pixels[shape.offset(y + 1, x, channel)] +
                                     pixels[shape.offset(y + 1, x + 1, channel)];
                energies[y / 4 * blockColumnCount + x / 4] += detail * detail;
            }
        }
    }
    return std::sqrt(quantile(energies, smoothFraction) / static_cast<double>(16 * shape.channels));
}

Detector detectImageNoise(const RowGeometry& geometry, Index pointCount, const ImageShape& shape)
{
    // About one grey level, in units of the pixels' standard deviation.
    constexpr double noiseFloor = 0.015;
    Detector detector{.values = Vector(pointCount), .minSpread = 0.3};
    const RowVector origin = RowVector::Zero(shape.size());
    parallelChunks(pointCount, residualBlockSize, [&](Index first, Index count) {
        MatrixOf<float> pixels(count, shape.size());
        geometry.selectPoints(indicesFrom(first, count))
            .centreRows(0, origin, std::sqrt(shape.size()) / geometry.scale, makeView(pixels));
        pixels = pixels.cwiseMax(-1e12F).cwiseMin(1e12F);
        for (Index index = 0; index < count; ++index)
            detector.values[first + index] = noiseFloor + estimateImageNoise(pixels.row(index).data(), shape);
    });
    return detector;
}

} // namespace

Vector scoreOutliers(const RowGeometry& geometry, Index scoredCount, const Indices& referencePoints,
                     const std::optional<ImageShape>& image, const Progress& progress)
{
    constexpr Index minReferenceCount = 100;
    constexpr Index minImageSize = 12;
    // The soft maximum is the mean of the z-scores at 0, and their maximum at infinity.
    constexpr double sharpness = 0.5;
    if (scoredCount < minComparedCount)
        return Vector::Zero(scoredCount);
    const bool usesReference = std::ssize(referencePoints) >= minReferenceCount;
    std::vector<Detector> detectors =
        compareWithPoints(geometry, findTypicalPoints(geometry), progress.part(usesReference ? 0.4 : 1));
    if (usesReference)
        detectors.append_range(compareWithPoints(geometry, referencePoints, progress.part(0.6)));
    if (image && std::min(image->height, image->width) >= minImageSize)
        detectors.push_back(detectImageNoise(geometry, scoredCount, *image));

    Eigen::ArrayXXd terms(scoredCount, detectors.size());
    double totalWeight = 0;
    for (Index index = 0; index < terms.cols(); ++index) {
        terms.col(index) =
            sharpness * computeZScores(detectors[index], scoredCount) + std::log(detectors[index].weight);
        totalWeight += detectors[index].weight;
    }
    const Eigen::ArrayXd maxima = terms.rowwise().maxCoeff();
    return (maxima + ((terms.colwise() - maxima).exp().rowwise().sum() / totalWeight).log()) / sharpness;
}

} // namespace taskscape
