#include "core/queries/shift/row_scores.h"

#include "core/base/parallel.h"
#include "core/numerics/pca.h"
#include "core/numerics/products.h"
#include "core/numerics/quantile.h"

namespace taskscape {
namespace {

constexpr Index axisCount = 32;
constexpr Index testedAxisCount = 16;
constexpr Index landmarkCount = 32;
/// Further categories share these indicators.
constexpr Index maxIndicatorCount = 32;

Index countEncodedFeatures(const Column& column)
{
    return column.isExcluded      ? 0
           : column.isCategorical ? std::min(std::ssize(column.categories) + 1, maxIndicatorCount)
                                  : 1 + (column.missingCount > 0 ? 1 : 0);
}

/// Centres the values on their median, in units of their mean absolute deviation, and compresses the tails, so that no
/// column has a variance above 1. A missing value becomes 0.
Eigen::ArrayXd removeUnit(const Vector& values, const Indices& pilotRows)
{
    std::vector<double> present;
    for (const auto row : pilotRows) {
        if (!std::isnan(values[row]))
            present.push_back(values[row]);
    }
    const double median = present.empty() ? 0 : quantile(present, 0.5);
    Eigen::ArrayXd centred = values.array().isNaN().select(0, values.array() - median);
    centred /= std::max(centred.abs().mean(), std::numeric_limits<double>::min());
    return centred / (1 + centred.abs()).sqrt();
}

Features encodeWithoutUnits(const PooledSample& sample, const Progress& progress)
{
    std::vector<Index> offsets{0};
    for (const Column& column : sample.columns)
        offsets.push_back(offsets.back() + countEncodedFeatures(column));
    MatrixOf<float> encoded = largeMatrix<float>(sample.values.rows(), std::max<Index>(offsets.back(), 1));
    encoded.setZero();
    parallelChunks(std::ssize(sample.columns), 32, [&](Index first, Index count) {
        progress.throwIfCancelled();
        // Filled by column, and then copied by row.
        Eigen::MatrixXf block = Eigen::MatrixXf::Zero(encoded.rows(), offsets[first + count] - offsets[first]);
        for (Index column = first; column < first + count; ++column) {
            auto features = block.middleCols(offsets[column] - offsets[first], offsets[column + 1] - offsets[column]);
            if (features.cols() == 0)
                continue;
            const Vector values = sample.getColumn(column);
            if (sample.columns[column].isCategorical) {
                for (Index row = 0; row < values.size(); ++row)
                    features(row, static_cast<Index>(values[row]) % features.cols()) = 1;
                continue;
            }
            features.col(0) = removeUnit(values, sample.pilotRows).cast<float>();
            if (features.cols() > 1)
                features.col(1) = values.array().isNaN().cast<float>();
        }
        encoded.middleCols(offsets[first], block.cols()) = block;
    });
    return {std::move(encoded)};
}

Vector measureImage(const Matrix& pixels, const ImageShape& shape)
{
    using Image = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    const Index height = shape.height;
    const Index width = shape.width;
    const auto channels = Image::Map(pixels.data(), height * width, shape.channels);
    Image grey(height, width);
    double saturation = 0;
    for (Index pixel = 0; pixel < grey.size(); ++pixel) {
        grey.data()[pixel] = channels.row(pixel).mean();
        saturation += channels.row(pixel).maxCoeff() - channels.row(pixel).minCoeff();
    }
    const Image across = (grey.rightCols(width - 1) - grey.leftCols(width - 1)).abs();
    const Image down = (grey.bottomRows(height - 1) - grey.topRows(height - 1)).abs();
    const Image laplacian = grey.block(0, 1, height - 2, width - 2) + grey.block(2, 1, height - 2, width - 2) +
                            grey.block(1, 0, height - 2, width - 2) + grey.block(1, 2, height - 2, width - 2) -
                            4 * grey.block(1, 1, height - 2, width - 2);
    const auto divide = [](double numerator, double denominator) {
        return denominator > 0 ? numerator / denominator : 0;
    };
    const double edges = across.sum() + down.sum();
    const Image deviations = (grey - grey.mean()).abs();
    // The marginals of the deviations, over coordinates from -1 to 1.
    const Eigen::ArrayXd byColumn = deviations.colwise().sum().transpose();
    const Eigen::ArrayXd byRow = deviations.rowwise().sum();
    const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(width, -1, 1);
    const Eigen::ArrayXd y = Eigen::ArrayXd::LinSpaced(height, -1, 1);
    const auto area = static_cast<double>(grey.size());
    const double border =
        across.col(0).sum() + across.col(width - 2).sum() + down.row(0).sum() + down.row(height - 2).sum();
    Vector properties(std::ssize(imagePropertyNames));
    properties << grey.mean(), std::sqrt(deviations.square().mean()), edges / (2 * area),
        divide(laplacian.abs().sum(), edges),
        static_cast<double>((across == 0).count() + (down == 0).count()) /
            static_cast<double>(across.size() + down.size()),
        divide(across.sum() - down.sum(), edges), divide(border, edges), divide((byColumn * x).sum(), byColumn.sum()),
        divide((byRow * y).sum(), byRow.sum()),
        divide((byColumn * x.square()).sum() + (byRow * y.square()).sum(), byRow.sum()), saturation / area;
    return properties;
}

} // namespace

Matrix RowScores::computeDistances(const Indices& left, const Indices& right) const
{
    const Matrix a = coordinates(left, Eigen::all);
    const Matrix b = coordinates(right, Eigen::all);
    // A smaller fraction of the squared norms is the rounding error of their sum.
    constexpr double resolution = 1e-14;
    const Vector leftNorms = a.rowwise().squaredNorm() + residuals(left);
    const RowVector rightNorms = (b.rowwise().squaredNorm() + residuals(right)).transpose();
    Matrix distances = dotProducts(makeView(a), makeView(b));
    for (Index row = 0; row < distances.rows(); ++row) {
        const auto norms = (1 - resolution) * (rightNorms.array() + leftNorms[row]);
        distances.row(row) = (norms - 2 * distances.row(row).array()).cwiseMax(0).sqrt();
    }
    return distances;
}

RowScores computeRowScores(const PooledSample& sample, const Progress& progress)
{
    const Features encoded = sample.columns.empty() ? Features() : encodeWithoutUnits(sample, progress);
    const Features& features = sample.columns.empty() ? sample.values : encoded;
    const Features pilot = features.selectRows(sample.pilotRows);
    // With more axes than a fraction of the rows, the residuals would say nothing.
    const Index count = features.width() <= axisCount ? axisCount : std::clamp<Index>(pilot.rows() / 8, 1, axisCount);
    const PrincipalComponents axes = principalComponents({&pilot}, count, progress, PcaAccuracy::Fast);
    RowScores scores;
    scores.coordinates = projectRows(features, axes, &scores.residuals);
    const bool hasResiduals = features.width() > axisCount && axes.explainedShare < 1 - 1e-9;
    if (!hasResiduals)
        scores.residuals.setZero();

    const Matrix landmarks =
        scores.coordinates(pick(sample.pilotRows, spreadIndices(pilot.rows(), landmarkCount)), Eigen::all);
    // A tenth of the spread, squared. Smaller distances would only show that the tasks were rounded differently.
    const double resolution = 0.01 * scores.coordinates.squaredNorm() / static_cast<double>(features.rows());
    const Index testedCount = std::min(scores.coordinates.cols(), testedAxisCount);
    scores.projections.resize(testedCount + landmarks.rows(), features.rows());
    scores.projections << scores.coordinates.leftCols(testedCount).transpose(),
        squaredDistances(landmarks, scores.coordinates).cwiseMax(resolution);

    const RowVector deviations = scores.coordinates.colwise().norm().cwiseMax(std::numeric_limits<double>::min());
    scores.outlierScores.resize(hasResiduals ? 2 : 1, features.rows());
    scores.outlierScores.row(0) =
        squaredDistances(Matrix::Zero(1, deviations.size()), scores.coordinates.array().rowwise() / deviations.array());
    if (hasResiduals)
        scores.outlierScores.row(1) = scores.residuals;
    return scores;
}

Matrix computeImageProperties(const Features& images, const ImageShape& shape, const Progress& progress)
{
    constexpr Index minSide = 3;
    if (std::min(shape.height, shape.width) < minSide)
        return {};
    Matrix properties(std::ssize(imagePropertyNames), images.rows());
    parallelChunks(images.rows(), 128, [&](Index first, Index count) {
        progress.throwIfCancelled();
        // In single precision, so that an image has the same properties as bytes and as floats.
        for (Index row = first; row < first + count; ++row)
            properties.col(row) = measureImage(images.values(row, 1).cast<float>().cast<double>(), shape);
    });
    return properties.topRows(properties.rows() - (shape.channels == 1 ? 1 : 0));
}

} // namespace taskscape
