#include "core/backend/product_costs.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"

namespace taskscape {
namespace {

constexpr Index probeRowCount = 6;

/// A median for each feature, in stored units. Unlike a mean, an outlier cannot move it away from all other points.
RowVector computeMedianCentre(const TransportProblem& problem)
{
    constexpr Index pointsPerSide = 16;
    const auto sample = [](const Points& points) {
        Features rows = points.features->selectRows(pick(points.rows, spreadIndices(points.size(), pointsPerSide)));
        return Features{std::move(rows.stored)};
    };
    Matrix byFeature = stackRows({sample(problem.source), sample(problem.target)}).values().transpose();
    const Index middle = byFeature.cols() / 2;
    for (auto values : byFeature.rowwise())
        std::nth_element(values.data(), values.data() + middle, values.data() + values.size());
    return byFeature.col(middle).transpose();
}

/// Squared distances from `centre`, in stored units.
Vector computeSquaredNorms(const Points& points, const RowVector& centre)
{
    Vector norms(points.size());
    visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            const MatrixOf<T> origin = centre.cast<T>();
            parallelChunks(points.size(), 1024, [&](Index first, Index count) {
                for (Index point = first; point < first + count; ++point)
                    norms[point] = squaredDistance(matrix.data() + points.rows[point] * matrix.cols(), origin.data(),
                                                   matrix.cols());
            });
        },
        points.features->stored);
    return norms;
}

} // namespace

ProductCosts computeProductCosts(const TransportProblem& problem, const ProductArithmetic& arithmetic)
{
    const Index featureCount = problem.source.features->width();
    const bool isBytes = arithmetic.isBytes;
    ProductCosts costs;
    costs.centre = isBytes ? RowVector::Zero(featureCount) : computeMedianCentre(problem);

    // For bytes, |x - y|^2 = |x|^2 - 2 x.(y - b) - 2 b sum(x) + |y|^2 = |x - b|^2 - 2 x.(y - b) + |y|^2 - d b^2.
    const RowVector rowCentre = costs.centre.array() + (isBytes ? byteBias : 0);
    const Vector rowNorms = computeSquaredNorms(problem.source, rowCentre);
    const Vector columnNorms =
        computeSquaredNorms(problem.target, arithmetic.isSourceBiased ? rowCentre : costs.centre);
    const double biasNorm = isBytes ? static_cast<double>(featureCount) * byteBias * byteBias : 0;

    const double weight = problem.featureWeight * problem.source.features->scale * problem.source.features->scale;
    const double maxSquaredDistance = isBytes ? 4 * biasNorm : 2 * (rowNorms.maxCoeff() + columnNorms.maxCoeff());
    CostScale& scale = costs.scale;
    scale.unit = weight * maxSquaredDistance + problem.groupCosts.maxCoeff();
    checkCostsAreFinite(rowNorms.allFinite() && columnNorms.allFinite() && std::isfinite(scale.unit));
    if (scale.unit < std::numeric_limits<double>::min())
        scale.unit = 1;
    const double storedToUnits = weight / scale.unit;
    costs.rowTerms = rowNorms * storedToUnits;
    costs.columnTerms = (columnNorms.array() - (arithmetic.isSourceBiased ? 0 : biasNorm)) * storedToUnits;
    costs.valueScale = std::sqrt(storedToUnits);
    costs.factor = isBytes ? -2 * storedToUnits : -2;

    // A sum of k products errs by at most k roundoffs of |x| |y|; blocks shorten k, and bytes are exact in one.
    const Index depth = arithmetic.blockDepth;
    const Index roundings = (isBytes ? 0 : std::min(featureCount, depth)) + divideUp(featureCount, depth) + 8;
    const double error = static_cast<double>(roundings) * arithmetic.epsilon / 2 * storedToUnits;
    const double underflow = std::numeric_limits<float>::min() * static_cast<double>(featureCount + 8);
    scale.rowErrors = error * (rowNorms.array() + 2 * biasNorm) + underflow;
    scale.columnErrors = error * (columnNorms.array() + 2 * biasNorm);
    return costs;
}

void checkCostsAreFinite(bool areFinite)
{
    if (!areFinite)
        throw InputError("A transport cost is not finite. Remove NaN and infinite values, or rescale the data.");
}

Indices selectProbeRows(Index rowCount)
{
    return spreadIndices(rowCount, probeRowCount);
}

bool isErrorAboveCostGaps(const CostScale& scale, const Indices& rows, View<const float> costs)
{
    std::vector<float> nearest(std::min<Index>(costs.columns, 33));
    Index unresolvedCount = 0;
    for (Index index = 0; index < costs.rows; ++index) {
        const std::span<const float> row(costs.at(index, 0), costs.columns);
        std::ranges::partial_sort_copy(row, nearest);
        const Index column = std::ranges::find(row, nearest.front()) - row.begin();
        unresolvedCount +=
            30 * (scale.rowErrors[rows[index]] + scale.columnErrors[column]) > nearest.back() - nearest.front();
    }
    return unresolvedCount >= probeRowCount / 3;
}

} // namespace taskscape
