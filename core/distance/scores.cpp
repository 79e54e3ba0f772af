#include "core/distance/scores.h"

#include "core/numerics/lapack.h"
#include "core/numerics/products.h"
#include "core/numerics/rank_correlation.h"
#include "core/transport/exact.h"

#include <numbers>

namespace taskscape {
namespace {

/// The sum of each class's rows.
Matrix classSums(const Matrix& rows, const Indices& labels)
{
    Matrix sums = Matrix::Zero(std::ranges::max(labels) + 1, rows.cols());
    for (Index row = 0; row < rows.rows(); ++row)
        sums.row(labels[row]) += rows.row(row);
    return sums;
}

Vector classSizes(const Indices& labels)
{
    return classSums(Matrix::Ones(std::ssize(labels), 1), labels);
}

/// P(row | column), with 0 in a column of no mass.
Matrix givenColumn(const Matrix& joint)
{
    return joint.array().rowwise() / joint.colwise().sum().array().max(1e-300);
}

/// Of the row given the column. The joint sums to 1.
double conditionalEntropy(const Matrix& joint)
{
    return -(joint.array() > 0).select(joint.array() * givenColumn(joint).array().log(), 0).sum();
}

/// The eigenvalues of F'F that are not lost in rounding, and each class's sum of rows along their eigenvectors.
std::pair<Vector, Matrix> classSumsOnAxes(const Matrix& features, const Indices& labels)
{
    constexpr double cutoff = 1e-10;
    const auto byFeature = makeView(features).transposed();
    // With more features than rows, the rows' Gram matrix is the smaller, and has the same spectrum.
    const bool isWide = features.cols() > features.rows();
    const Eigensystem axes = symmetricEigensystem(isWide ? dotProducts(makeView(features), makeView(features))
                                                         : dotProducts(byFeature, byFeature));
    const Index rank = (axes.values.array() > cutoff * std::max(axes.values[0], 0.0)).count();
    const Vector values = axes.values.head(rank);
    const Matrix vectors = axes.vectors.topRows(rank);
    if (isWide)
        return {values, classSums(vectors.transpose(), labels) * values.cwiseSqrt().asDiagonal()};
    return {values, classSums(features, labels).lazyProduct(vectors.transpose())};
}

/// For one class of `size` rows, whose sum has these squares along the axes.
double logEvidence(const Eigen::ArrayXd& spectrum, const Eigen::ArrayXd& squares, double size, double rows)
{
    // Where the features say nothing of a class, its prior's precision grows without end; where they fit it exactly,
    // the noise's does. Only the ratio of the two is iterated, and it is kept to where the evidence can be computed.
    const double scale = spectrum.size() > 0 ? spectrum[0] : 1;
    const auto residualAt = [&](double ratio) {
        return std::max(size - (squares * (spectrum + 2 * ratio) / (spectrum + ratio).square()).sum(), 1e-12 * size);
    };
    const auto weightsAt = [&](double ratio) { return (squares / (spectrum + ratio).square()).sum(); };
    double ratio = 1e-3 * scale;
    for (int round = 0; round < 500; ++round) {
        const double freedom = (spectrum / (spectrum + ratio)).sum();
        const double next =
            std::clamp(freedom * residualAt(ratio) / std::max(weightsAt(ratio) * (rows - freedom), 1e-300),
                       1e-12 * scale, 1e12 * scale);
        if (std::abs(std::exchange(ratio, next) - next) < 1e-8 * next)
            break;
    }
    const double precision = rows / (residualAt(ratio) + ratio * weightsAt(ratio));
    return (std::log(precision / (2 * std::numbers::pi)) - 1 - (spectrum / ratio).log1p().sum() / rows) / 2;
}

/// 1 - Pearson's r between each two rows, once each feature's mean is taken off.
Vector dissimilarities(Matrix features)
{
    features.rowwise() -= RowVector(features.colwise().mean());
    features.colwise() -= Vector(features.rowwise().mean());
    for (Index row = 0; row < features.rows(); ++row)
        features.row(row).normalize();
    const Matrix products = dotProducts(makeView(features), makeView(features));
    Vector below(products.rows() * (products.rows() - 1) / 2);
    for (Index row = 1; row < products.rows(); ++row)
        below.segment(row * (row - 1) / 2, row) = 1 - products.row(row).head(row).array();
    return below;
}

} // namespace

double computeNce(const Matrix& probabilities, const Indices& labels)
{
    Matrix joint = Matrix::Zero(std::ranges::max(labels) + 1, probabilities.cols());
    for (Index row = 0, likeliest = 0; row < probabilities.rows(); ++row) {
        probabilities.row(row).maxCoeff(&likeliest);
        joint(labels[row], likeliest) += 1;
    }
    return -conditionalEntropy(joint / joint.sum());
}

double computeLeep(const Matrix& probabilities, const Indices& labels)
{
    const Matrix conditional = givenColumn(classSums(probabilities, labels));
    return conditional(labels, Eigen::all).cwiseProduct(probabilities).rowwise().sum().array().log().mean();
}

double computeHScore(const Matrix& features, const Indices& labels)
{
    const auto [spectrum, sums] = classSumsOnAxes(features.rowwise() - features.colwise().mean().eval(), labels);
    if (spectrum.size() + sums.rows() > features.rows())
        return missing;
    return ((sums.array().square().colwise() / classSizes(labels).array().max(1)).rowwise() /
            spectrum.transpose().array())
        .sum();
}

double computeLogMe(const Matrix& features, const Indices& labels)
{
    const auto [spectrum, sums] = classSumsOnAxes(features, labels);
    const Vector sizes = classSizes(labels);
    std::vector<double> evidences;
    for (Index label = 0; label < sizes.size(); ++label) {
        if (sizes[label] > 0)
            evidences.push_back(
                logEvidence(spectrum, sums.row(label).transpose().array().square(), sizes[label], sizes.sum()));
    }
    return computeSpread(evidences).mean;
}

double computeRsa(const Matrix& features, const Matrix& otherFeatures)
{
    return computeSpearman(dissimilarities(features), dissimilarities(otherFeatures));
}

Otce computeOtce(const Matrix& source, const Indices& sourceLabels, const Matrix& target, const Indices& targetLabels,
                 const Progress& progress)
{
    const TransportSolution solution =
        solveExact({Points::all(share(narrowed(source))), Points::all(share(narrowed(target)))}, {}, progress);
    Matrix joint = Matrix::Zero(std::ranges::max(targetLabels) + 1, std::ranges::max(sourceLabels) + 1);
    for (const PlanEntry& entry : solution.plan)
        joint(targetLabels[entry.target], sourceLabels[entry.source]) += entry.mass;
    return {solution.cost, conditionalEntropy(joint)};
}

Matrix softmaxOfRows(const Matrix& logits)
{
    const Matrix powers = (logits.colwise() - logits.rowwise().maxCoeff()).array().exp();
    return powers.array().colwise() / powers.rowwise().sum().array();
}

double cosineDistance(const Vector& a, const Vector& b)
{
    return (a.normalized() - b.normalized()).squaredNorm() / 2;
}

double fisherDistance(const Vector& a, const Vector& b)
{
    const Vector both = (a + b).array() + 1e-8;
    return cosineDistance(a.cwiseQuotient(both), b.cwiseQuotient(both));
}

} // namespace taskscape
