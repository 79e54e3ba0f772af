#include "core/queries/rank/probe.h"

#include "core/base/parallel.h"
#include "core/distance/scores.h"
#include "core/numerics/lapack.h"
#include "core/numerics/pca.h"
#include "core/numerics/products.h"

#include <map>

namespace taskscape {
namespace {

/// Wider features are reduced to this many principal components, beyond which the ridge would shrink them anyway.
constexpr Index maxDimensionCount = 256;
/// The axes and the penalty are chosen on this many rows.
constexpr Index maxTuningRowCount = 2000;

/// Each row's weight in a balanced accuracy. They sum to 1.
Vector getBalancedWeights(const Task& task)
{
    return Vector::NullaryExpr(task.rows(), [&](Index row) {
        return 1 / static_cast<double>(task.classCount() * task.info().classCounts[task.labels()[row]]);
    });
}

/// By `sigmaCount` standard errors of a classifier that guesses.
bool isAboveChance(double accuracy, const Task& task, double sigmaCount)
{
    const double chance = 1 / static_cast<double>(task.classCount());
    return accuracy > chance + sigmaCount * std::sqrt(chance * (1 - chance)) * getBalancedWeights(task).norm();
}

/// Weighted so that every class counts the same, with an intercept that is not penalised.
class RidgeClassifier {
public:
    RidgeClassifier(const Task& source, const Progress& progress)
        : m_labels(source.labels()), m_weights(getBalancedWeights(source))
    {
        const Features& features = *source.features();
        const Features tuning = features.selectRows(spreadIndices(source.rows(), maxTuningRowCount));
        m_axes = principalComponents({&tuning}, maxDimensionCount, progress, PcaAccuracy::Fast);
        m_coordinates = projectRows(features, m_axes);
        progress.throwIfCancelled();

        // On the eigenvectors of the weighted covariance, the ridge is a division.
        m_mean = m_weights.transpose() * m_coordinates;
        m_coordinates.rowwise() -= m_mean;
        const Matrix weighted = m_weights.cwiseSqrt().asDiagonal() * m_coordinates;
        Eigensystem system =
            symmetricEigensystem(dotProducts(makeView(weighted).transposed(), makeView(weighted).transposed()));
        m_variances = system.values.cwiseMax(0).transpose();
        m_rotation = std::move(system.vectors);
        m_coordinates = dotProducts(makeView(std::as_const(m_coordinates)), makeView(std::as_const(m_rotation)));
        m_covariances = Matrix::Zero(source.classCount(), m_coordinates.cols());
        for (Index row = 0; row < source.rows(); ++row)
            m_covariances.row(m_labels[row]) += m_weights[row] * m_coordinates.row(row);
        choosePenalty(progress);
        chooseSharpness();
    }

    /// Each source row's class, by the classifier that was fitted without it.
    [[nodiscard]] Indices predictLeftOut() const
    {
        Indices predictions(m_labels.size());
        parallelChunks(std::ssize(m_labels), 512, [&](Index first, Index count) {
            const Matrix scores = computeLeftOutScores(indicesFrom(first, count));
            for (Index row = 0; row < count; ++row)
                scores.row(row).maxCoeff(&predictions[first + row]);
        });
        return predictions;
    }

    /// The rows in the coordinates that `predictProbabilities` takes.
    [[nodiscard]] Matrix project(const Features& features) const
    {
        const Matrix centred = projectRows(features, m_axes).rowwise() - m_mean;
        return dotProducts(makeView(centred), makeView(m_rotation));
    }

    /// Calls visit(row, each class's probability) for every row, from any thread.
    void predictProbabilities(const Matrix& coordinates,
                              const std::function<void(Index, const RowVector&)>& visit) const
    {
        const Matrix coefficients = m_sharpness * getCoefficients(m_penalty);
        parallelChunks(coordinates.rows(), 512, [&](Index first, Index count) {
            const Matrix probabilities =
                softmaxOfRows(dotProducts(makeView(coordinates.middleRows(first, count)), makeView(coefficients)));
            for (Index row = 0; row < count; ++row)
                visit(first + row, probabilities.row(row));
        });
    }

private:
    [[nodiscard]] Matrix getCoefficients(double penalty) const
    {
        return m_covariances.array().rowwise() / (m_variances.array() + penalty);
    }

    /// The one-hot labels less their leave-one-out predictions: each residual over 1 - its leverage.
    [[nodiscard]] Matrix computeLeftOutResiduals(const Indices& rows, double penalty) const
    {
        const Matrix coordinates = m_coordinates(rows, Eigen::all);
        const Matrix coefficients = getCoefficients(penalty);
        const Vector inverses = (m_variances.array() + penalty).inverse().transpose();
        Matrix residuals = -dotProducts(makeView(coordinates), makeView(coefficients)).array() -
                           1 / static_cast<double>(coefficients.rows());
        for (Index k = 0; k < residuals.rows(); ++k) {
            const double leverage = m_weights[rows[k]] * (1 + coordinates.row(k).cwiseAbs2().dot(inverses));
            residuals(k, m_labels[rows[k]]) += 1;
            residuals.row(k) /= std::max(1 - leverage, 1e-9);
        }
        return residuals;
    }

    [[nodiscard]] Matrix computeLeftOutScores(const Indices& rows) const
    {
        Matrix scores = -computeLeftOutResiduals(rows, m_penalty);
        for (Index k = 0; k < scores.rows(); ++k)
            scores(k, m_labels[rows[k]]) += 1;
        return scores;
    }

    /// The factor of the scores under which their softmax gives the left-out labels the highest likelihood. That is
    /// concave in the factor, so the sign of its derivative bisects.
    void chooseSharpness()
    {
        constexpr int stepCount = 8;
        const Indices rows = spreadIndices(std::ssize(m_labels), maxTuningRowCount);
        const Matrix scores = computeLeftOutScores(rows);
        double labelScore = 0;
        for (Index k = 0; k < scores.rows(); ++k)
            labelScore += m_weights[rows[k]] * scores(k, m_labels[rows[k]]);
        double low = 0.5;
        double high = 16 * static_cast<double>(scores.cols());
        for (int step = 0; step < stepCount; ++step) {
            m_sharpness = std::sqrt(low * high);
            const double expectedScore =
                softmaxOfRows(m_sharpness * scores).cwiseProduct(scores).rowwise().sum().dot(m_weights(rows));
            (labelScore > expectedScore ? low : high) = m_sharpness;
        }
    }

    /// The one with the least leave-one-out error, on a grid around the mean variance.
    void choosePenalty(const Progress& progress)
    {
        constexpr Index gridSize = 9;
        const Indices rows = spreadIndices(std::ssize(m_labels), maxTuningRowCount);
        const Vector penalties =
            Eigen::pow(10, Eigen::ArrayXd::LinSpaced(gridSize, -3, 1)) * std::max(m_variances.mean(), 1e-200);
        Vector errors(gridSize);
        parallelFor(gridSize, [&](Index k) {
            progress.throwIfCancelled();
            errors[k] = computeLeftOutResiduals(rows, penalties[k]).rowwise().squaredNorm().dot(m_weights(rows));
        });
        m_penalty = penalties[std::ranges::min_element(errors) - errors.begin()];
    }

    const Indices& m_labels;
    Vector m_weights;
    PrincipalComponents m_axes;
    RowVector m_mean;
    Matrix m_rotation;
    RowVector m_variances;
    /// Of the source's rows, centred and rotated.
    Matrix m_coordinates;
    /// Between each class's indicator and each coordinate.
    Matrix m_covariances;
    double m_penalty = 0;
    double m_sharpness = 1;
};

/// From the source's classes to the target's.
struct ClassMapping {
    /// `noLabel` for a class that stands for none.
    Indices targetClasses;
    /// For each target row: 1 if its predicted class stands for its label, 0 if not, and a fraction for a tie.
    Vector hits;
};

/// Every predicted class stands for the target class that most of its rows have. A row's hit is judged by the other
/// rows, which keeps a source of many classes from fitting the target by chance.
ClassMapping findBestMapping(const Indices& predictions, Index sourceClassCount, const Task& target)
{
    const Vector weights = getBalancedWeights(target);
    std::vector<std::map<std::int32_t, double>> masses(sourceClassCount);
    for (Index row = 0; row < target.rows(); ++row)
        masses[predictions[row]][target.labels()[row]] += weights[row];
    ClassMapping mapping;
    for (const auto& candidates : masses) {
        const auto best = std::ranges::max_element(candidates, {}, [](const auto& entry) { return entry.second; });
        mapping.targetClasses.push_back(best == candidates.end() ? noLabel : best->first);
    }
    mapping.hits = Vector::NullaryExpr(target.rows(), [&](Index row) {
        const std::map<std::int32_t, double>& candidates = masses[predictions[row]];
        const double remaining = candidates.at(target.labels()[row]) - weights[row];
        const double tolerance = 1e-6 * weights[row];
        double tieCount = 1;
        for (const auto& [label, mass] : candidates) {
            if (label != target.labels()[row] && mass > remaining + tolerance)
                return 0.0;
            tieCount += label != target.labels()[row] && mass >= remaining - tolerance ? 1 : 0;
        }
        return 1 / (remaining > tolerance ? tieCount : static_cast<double>(target.classCount()));
    });
    return mapping;
}

ClassMapping mapByName(const Indices& predictions, const Task& source, const Task& target)
{
    std::map<std::string_view, std::int32_t> labelByName;
    for (std::int32_t label = 0; const std::string& name : target.info().classNames)
        labelByName[name] = label++;
    ClassMapping mapping;
    for (const std::string& name : source.info().classNames)
        mapping.targetClasses.push_back(labelByName.contains(name) ? labelByName.at(name) : noLabel);
    mapping.hits = Vector::NullaryExpr(target.rows(), [&](Index row) {
        return mapping.targetClasses[predictions[row]] == target.labels()[row] ? 1.0 : 0.0;
    });
    return mapping;
}

/// Sets `targetAccuracy` and `rowScores`.
void scoreTarget(ProbeScore& score, const RidgeClassifier& classifier, const Task& source, const Task& target)
{
    const Vector weights = getBalancedWeights(target);
    const Matrix coordinates = classifier.project(*target.features());
    Indices predictions(target.rows());
    classifier.predictProbabilities(
        coordinates, [&](Index row, const RowVector& probabilities) { probabilities.maxCoeff(&predictions[row]); });
    const ClassMapping best = findBestMapping(predictions, source.classCount(), target);
    const ClassMapping named = mapByName(predictions, source, target);
    const ClassMapping& mapping = named.hits.dot(weights) >= best.hits.dot(weights) ? named : best;
    score.targetAccuracy = mapping.hits.dot(weights);
    constexpr double notableDifference = 0.1;
    if (source.info().classNames == target.info().classNames &&
        named.hits.dot(weights) < score.targetAccuracy - notableDifference)
        score.accuracyByName = named.hits.dot(weights);
    score.rowScores.resize(target.rows());
    classifier.predictProbabilities(coordinates, [&](Index row, const RowVector& probabilities) {
        double probability = 0;
        for (Index label = 0; label < probabilities.size(); ++label)
            probability += probabilities[label] * (label == predictions[row] ? mapping.hits[row]
                                                   : mapping.targetClasses[label] == target.labels()[row] ? 1
                                                                                                          : 0);
        score.rowScores[row] = weights[row] * (mapping.hits[row] + probability) / 2;
    });
}

} // namespace

ProbeScore scoreProbe(const Task& source, const Task& target, const Progress& progress)
{
    // A source with random labels passes the first test about once in a thousand.
    constexpr double learnableSigmaCount = 3.1;
    constexpr double transferSigmaCount = 2.3;
    const RidgeClassifier classifier(source, progress);
    ProbeScore score;
    if (source.classCount() > 1)
        score.sourceAccuracy =
            mapByName(classifier.predictLeftOut(), source, source).hits.dot(getBalancedWeights(source));
    score.isLearnable = isAboveChance(score.sourceAccuracy, source, learnableSigmaCount);
    if (score.isLearnable) {
        scoreTarget(score, classifier, source, target);
    } else {
        // Random labels still split the target somehow, which the mapping would turn into an accuracy that is not
        // theirs.
        score.targetAccuracy = 1 / static_cast<double>(target.classCount());
        score.rowScores = score.targetAccuracy * getBalancedWeights(target);
    }
    score.score = score.rowScores.sum();
    score.transfers = isAboveChance(score.targetAccuracy, target, transferSigmaCount);
    return score;
}

bool isSignificantlyBetter(const ProbeScore& first, const ProbeScore& second)
{
    const Eigen::ArrayXd differences = first.rowScores - second.rowScores;
    return differences.sum() > 2 * std::sqrt((differences - differences.mean()).square().sum());
}

} // namespace taskscape
