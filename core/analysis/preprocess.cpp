#include "core/analysis/preprocess.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/numerics/pca.h"

namespace taskscape {
namespace {

using RowArray = Eigen::Array<double, 1, Eigen::Dynamic>;
constexpr Index blockRows = 256;

/// Of each feature over all parts, without the missing values.
struct FeatureSummary {
    RowArray mean;
    RowArray deviation;
    RowArray minimum;
    RowArray maximum;
};

/// Calls visit(column, value, count) for the values that are not missing; only the zeros of sparse rows come with a
/// count above 1. In order, so that sums do not depend on the thread count.
template <typename Visit>
void forEachValue(const std::vector<Features*>& parts, const Progress& progress, const Visit& visit)
{
    constexpr Index cachedRowCount = 32;
    const auto visitPresent = [&](Index column, double value) {
        if (!isMissingValue(value))
            visit(column, value, 1);
    };
    for (const Features* part : parts) {
        if (const SparseMatrix* matrix = part->sparse()) {
            RowArray zeroCounts = RowArray::Constant(matrix->columns, static_cast<double>(matrix->rows));
            for (std::size_t entry = 0; entry < matrix->values.size(); ++entry) {
                visitPresent(matrix->indices[entry], part->scale * matrix->values[entry]);
                --zeroCounts[matrix->indices[entry]];
            }
            for (Index column = 0; column < matrix->columns; ++column) {
                if (zeroCounts[column] > 0)
                    visit(column, 0, zeroCounts[column]);
            }
            continue;
        }
        for (Index first = 0; first < part->rows(); first += cachedRowCount) {
            progress.throwIfCancelled();
            const Matrix block = part->values(first, std::min(cachedRowCount, part->rows() - first));
            for (Index row = 0; row < block.rows(); ++row) {
                for (Index column = 0; column < block.cols(); ++column)
                    visitPresent(column, block(row, column));
            }
        }
    }
}

FeatureSummary summariseFeatures(const std::vector<Features*>& parts, const Progress& progress)
{
    const RowArray zeros = RowArray::Zero(parts.front()->width());
    FeatureSummary summary{zeros, zeros, zeros + HUGE_VAL, zeros - HUGE_VAL};
    RowArray counts = zeros;
    forEachValue(parts, progress, [&](Index column, double value, double count) {
        counts[column] += count;
        summary.mean[column] += count * value;
        summary.minimum[column] = std::min(summary.minimum[column], value);
        summary.maximum[column] = std::max(summary.maximum[column], value);
    });
    summary.mean /= counts.max(1);
    forEachValue(parts, progress, [&](Index column, double value, double count) {
        const double difference = value - summary.mean[column];
        summary.deviation[column] += count * difference * difference;
    });
    summary.deviation = (summary.deviation / counts.max(1)).sqrt();
    return summary;
}

/// Narrow rows stay in double. Wide ones that came as bytes or floats would only be slower for it.
bool isMappedToDouble(const Features& features, Index width)
{
    return features.valueBytes() == sizeof(double) || width <= 64;
}

void mapBlocks(Features& features, Index width, const std::function<void(Matrix&)>& change)
{
    const auto mapped = [&]<typename T>(T) {
        if (const SparseMatrix* matrix = features.sparse())
            requireDenseMemory(*matrix, static_cast<double>(features.rows() * width) * sizeof(T));
        MatrixOf<T> out = largeMatrix<T>(features.rows(), width);
        parallelChunks(features.rows(), blockRows, [&](Index first, Index count) {
            Matrix block = features.values(first, count);
            change(block);
            out.middleRows(first, count) = block.cast<T>();
        });
        return Features{std::move(out)};
    };
    features = isMappedToDouble(features, width) ? mapped(0.0) : mapped(0.0F);
}

/// The counterpart of `mapBlocks`, with the same rounding, for a change that keeps zeros.
void mapSparseRows(Features& features,
                   const std::function<void(std::span<const std::int32_t>, Eigen::Map<RowVector>)>& change)
{
    SparseMatrix matrix = toSparse(features);
    const bool isDouble = isMappedToDouble(features, features.width());
    matrix.valueBytes = isDouble ? sizeof(double) : sizeof(float);
    RowVector aligned;
    for (Index row = 0; row < matrix.rows; ++row) {
        // A copy, since a vectorised sum depends on the row's alignment, and equal rows must stay equal.
        const std::span values = std::span(matrix.values).subspan(matrix.starts[row], matrix.getRow(row).values.size());
        aligned = RowVector::Map(values.data(), std::ssize(values));
        change(matrix.getRow(row).indices, RowVector::Map(aligned.data(), aligned.size()));
        std::ranges::transform(aligned, values.begin(),
                               [&](double value) { return isDouble ? value : static_cast<float>(value); });
    }
    canonicalise(matrix);
    features = {std::move(matrix)};
}

void fillMissingValues(const Transform& transform, Features& features)
{
    if (const SparseMatrix* matrix = features.sparse()) {
        if (transform.fill.size() > 0 && std::ranges::any_of(matrix->values, isMissingValue))
            mapSparseRows(features, [&](auto columns, auto values) {
                values = (values.array().abs() <= largestValue).select(values, transform.fill(columns));
            });
        return;
    }
    const auto hasMissing = [](const auto& matrix) {
        return std::any_of(matrix.data(), matrix.data() + matrix.size(),
                           [](double value) { return isMissingValue(value); });
    };
    if (transform.fill.size() == 0 || features.bytes() || !visitDense(hasMissing, features.stored))
        return;
    mapBlocks(features, features.width(), [&](Matrix& block) {
        block = (block.array().abs() <= largestValue).select(block, transform.fill.replicate(block.rows(), 1));
    });
}

void rescale(const Transform& transform, Features& features)
{
    if (transform.shift.size() == 0 && !transform.unitLength)
        return;
    if (features.sparse() && transform.shift.isZero(0)) {
        mapSparseRows(features, [&](auto columns, auto values) {
            if (transform.shift.size() > 0)
                values.array() /= transform.divisor(columns).array();
            if (transform.unitLength)
                values.normalize();
        });
        return;
    }
    mapBlocks(features, features.width(), [&](Matrix& block) {
        if (transform.shift.size() > 0)
            block = (block.rowwise() - transform.shift).array().rowwise() / transform.divisor.array();
        for (Index row = 0; transform.unitLength && row < block.rows(); ++row)
            block.row(row).normalize();
    });
}

void project(const Transform& transform, Features& features)
{
    if (transform.components.rows() == 0)
        return;
    Matrix coordinates = projectRows(features, {transform.centre, transform.components});
    features = isMappedToDouble(features, coordinates.cols()) ? Features{std::move(coordinates)}
                                                              : Features{MatrixOf<float>(coordinates.cast<float>())};
}

void fitScaling(Transform& transform, Scaling scaling, const FeatureSummary& summary)
{
    const bool isRange = scaling == Scaling::Range;
    const auto varies = summary.maximum > summary.minimum;
    transform.shift = varies.select(isRange ? summary.minimum : summary.mean, summary.minimum);
    transform.divisor = varies.select(isRange ? RowArray(summary.maximum - summary.minimum) : summary.deviation, 1);
}

void fitScaling(FeatureSpace& space, Scaling scaling, const std::vector<Features*>& parts, const Progress& progress)
{
    Transform& transform = space.transform;
    if (scaling != Scaling::Auto) {
        fitScaling(transform, scaling, summariseFeatures(parts, progress));
        transform.steps.emplace_back(scaling == Scaling::Range ? "each feature in [0, 1]"
                                                               : "each feature standardised");
        return;
    }
    const TableEncoding& table = space.tableEncoding;
    Indices unscaled = firstIndices(space.encodesText() ? space.encodedWidth() : std::ssize(table.features));
    const auto scaledCount = static_cast<Index>(std::erase_if(unscaled, [&](auto index) {
        return index < std::ssize(table.features) && table.features[index].kind == EncodedFeature::Kind::Value &&
               table.columns[table.features[index].column].hasOwnUnit;
    }));
    if (scaledCount == 0 || (space.encoding && !space.encodesText()))
        return;
    fitScaling(transform, scaling, summariseFeatures(parts, progress));
    transform.shift(unscaled).setZero();
    transform.divisor(unscaled).setOnes();
    transform.steps.push_back(counted(scaledCount, "numeric column", "numeric columns") + " standardised");
}

/// Scales the text's features, so that neither their count nor their unit decides their weight.
void fitTextWeight(FeatureSpace& space, const PreprocessOptions& options, const std::vector<Features*>& parts,
                   const Progress& progress)
{
    constexpr double columnsPerText = 10;
    Transform& transform = space.transform;
    if (transform.shift.size() == 0) {
        transform.shift = RowVector::Zero(space.encodedWidth());
        transform.divisor = RowVector::Ones(space.encodedWidth());
    }
    const RowArray variances = (summariseFeatures(parts, progress).deviation / transform.divisor.array()).square();
    const double columnVariance = variances.head(space.width).sum();
    const double textVariance = variances.tail(space.encoding->width).sum();
    if (columnVariance == 0 || textVariance == 0)
        return;
    // A standardised column has a variance of 1, and an unscaled one may have far more.
    const double targetVariance =
        options.textWeight * columnsPerText * std::max(1.0, variances.head(space.width).mean());
    transform.divisor.tail(space.encoding->width) *= std::sqrt(textVariance / targetVariance);
    transform.steps.push_back(fmt::format("text weighted to {:.3g}% of the variance",
                                          100 * targetVariance / (targetVariance + columnVariance)));
}

void fitComponents(Transform& transform, Index count, const std::vector<Features*>& parts, const Progress& progress)
{
    if (count > parts.front()->width())
        throw InputError("PCA cannot keep {} dimensions of {}. Ask for fewer.", withCommas(count),
                         counted(parts.front()->width(), "feature", "features"));
    PrincipalComponents fitted = principalComponents({parts.begin(), parts.end()}, count, progress);
    transform.centre = std::move(fitted.centre);
    transform.components = std::move(fitted.components);
    transform.steps.push_back(
        fmt::format("{} with {:.1f}% of the variance",
                    counted(transform.components.rows(), "principal component", "principal components"),
                    100 * fitted.explainedShare));
}

} // namespace

void fitAndApply(FeatureSpace& space, const PreprocessOptions& options, const std::vector<Features*>& parts,
                 const Progress& progress)
{
    Transform& transform = space.transform;
    const auto onEach = [&](const std::function<void(Features&)>& apply) {
        parallelFor(std::ssize(parts), [&](Index k) {
            progress.throwIfCancelled();
            apply(*parts[k]);
        });
    };
    // A library needs the means of a complete table too, for the tasks that come later.
    if (space.missing == MissingPolicy::Mean || (space.missing == MissingPolicy::Auto && space.hasTables))
        transform.fill = summariseFeatures(parts, progress).mean;
    onEach([&](Features& features) { fillMissingValues(transform, features); });

    fitStandardisation(space, {parts.begin(), parts.end()});
    onEach([&](Features& features) { standardise(features, space); });

    if (options.scaling != Scaling::None)
        fitScaling(space, options.scaling, parts, progress);
    if (space.encodesText() && space.width > 0)
        fitTextWeight(space, options, parts, progress);
    // A shift would fill sparse rows, and it changes no distance unless the rows are normalised afterwards.
    if (!options.unitLength && std::ranges::any_of(parts, &Features::sparse))
        transform.shift.setZero();
    transform.unitLength = options.unitLength;
    if (options.unitLength)
        transform.steps.emplace_back("rows of unit length");
    onEach([&](Features& features) { rescale(transform, features); });

    if (options.components > 0)
        fitComponents(transform, options.components, parts, progress);
    onEach([&](Features& features) { project(transform, features); });
}

void applyFitted(const FeatureSpace& space, Features& features)
{
    fillMissingValues(space.transform, features);
    standardise(features, space);
    rescale(space.transform, features);
    project(space.transform, features);
}

} // namespace taskscape
