#include "core/audit/label_scores.h"

#include "core/audit/classifiers.h"
#include "core/base/parallel.h"
#include "core/data/labels.h"
#include "core/distance/scores.h"

#include <Eigen/Cholesky>

#include <set>

namespace taskscape {
namespace {

constexpr Index scoredBlockSize = 256;
/// Kernel ridge, the linear discriminant, the neighbours' votes and the log priors.
constexpr Index predictorCount = 4;

/// Each predictor's class scores for some rows.
struct Evidence {
    Indices rows;
    /// As given, also where the fit leaves the row out.
    Indices labels;
    std::array<Matrix, predictorCount> scores;
};

/// The predictors' weights, and last the noise rate.
using NoiseModel = Eigen::Vector<double, predictorCount + 1>;

class Predictors {
public:
    Predictors(const RowGeometry& geometry, const ExampleSet& examples, const Progress& progress)
        : m_neighbours(geometry.euclidean.neighbours.indices), m_examples(examples), m_ridge(examples, progress),
          m_discriminant(examples), m_pointLabels(geometry.pointCount(), noLabel)
    {
        // By descending index, so that the first of identical rows votes for them.
        for (Index example = std::ssize(examples.labels) - 1; example >= 0; --example) {
            if (examples.labels[example] != noLabel)
                m_pointLabels[examples.points[example]] = examples.labels[example];
        }
    }

    [[nodiscard]] std::array<Matrix, predictorCount> predict(const Indices& examples) const
    {
        const RowVector logPriors = m_examples.getPriors().array().log();
        return {m_ridge.predict(examples), m_discriminant.predict(examples), countVotes(examples),
                logPriors.replicate(std::ssize(examples), 1)};
    }

private:
    [[nodiscard]] Matrix countVotes(const Indices& examples) const
    {
        Matrix votes = Matrix::Zero(std::ssize(examples), m_examples.classCount());
        for (Index index = 0; index < votes.rows(); ++index) {
            for (Index rank = 0; rank < m_neighbours.cols(); ++rank) {
                if (const auto label = m_pointLabels[m_neighbours(m_examples.points[examples[index]], rank)];
                    label != noLabel)
                    votes(index, label) += 0.5 / static_cast<double>(rank + 3);
            }
        }
        return votes;
    }

    const MatrixOf<std::int32_t>& m_neighbours;
    const ExampleSet& m_examples;
    KernelRidge m_ridge;
    LinearDiscriminant m_discriminant;
    Indices m_pointLabels;
};

/// Of the true classes.
Matrix computeProbabilities(const Evidence& evidence, const NoiseModel& model)
{
    Matrix logits = model[0] * evidence.scores[0];
    for (Index predictor = 1; predictor < predictorCount; ++predictor)
        logits += model[predictor] * evidence.scores.at(predictor);
    return softmaxOfRows(logits);
}

/// A model with the best noise rate for its weights, and the penalised log-likelihood of the given labels under it.
struct ModelEvaluation {
    NoiseModel model;
    double value = 0;
    NoiseModel gradient = NoiseModel::Zero();
    /// The sum of the outer products of each example's gradient.
    Eigen::Matrix<double, predictorCount + 1, predictorCount + 1> information = decltype(information)::Zero();
};

/// An exponential prior on the noise rate. If the features say little, overlap and noise fit equally well.
constexpr double noisePenalty = 15;
/// Below 1 / 2, so that no label is flagged unless the features speak against it.
constexpr double maxNoiseRate = 0.45;

/// Maximises sum(log(correct + rate * slopes)) - noisePenalty * rate, which is concave.
double findNoiseRate(const Eigen::ArrayXd& correct, const Eigen::ArrayXd& slopes)
{
    constexpr int stepCount = 24;
    double low = 0.1 / static_cast<double>(correct.size());
    double high = maxNoiseRate;
    for (int step = 0; step < stepCount; ++step) {
        const double rate = std::sqrt(low * high);
        ((slopes / (correct + rate * slopes)).sum() > noisePenalty ? low : high) = rate;
    }
    return low;
}

/// A label is its row's true class or, at the noise rate, one of the other classes at random. Every block but the last
/// has `scoredBlockSize` examples.
ModelEvaluation evaluateWeights(const std::vector<Evidence>& blocks, const ExampleSet& examples, NoiseModel model)
{
    // A Gaussian prior, which keeps the weights finite if the classes are separable.
    constexpr double weightPrecision = 2e-3;
    const Index count = (std::ssize(blocks) - 1) * scoredBlockSize + std::ssize(blocks.back().rows);
    // For each example, the probability that its label is its true class, and the gradient of that.
    Eigen::ArrayXd correct(count);
    Eigen::Matrix<double, Eigen::Dynamic, predictorCount + 1> gradients(count, predictorCount + 1);
    parallelFor(std::ssize(blocks), [&](Index block) {
        const Evidence& evidence = blocks[block];
        const Matrix probabilities = computeProbabilities(evidence, model);
        for (Index index = 0, row = block * scoredBlockSize; index < probabilities.rows(); ++index, ++row) {
            const auto label = evidence.labels[index];
            correct[row] = probabilities(index, label);
            for (Index predictor = 0; predictor < predictorCount; ++predictor) {
                const auto scores = evidence.scores.at(predictor).row(index);
                gradients(row, predictor) = correct[row] * (scores[label] - scores.dot(probabilities.row(index)));
            }
        }
    });
    const auto otherClassCount = static_cast<double>(examples.classCount() - 1);
    const Eigen::ArrayXd slopes = (1 - correct) / otherClassCount - correct;
    const double rate = model[predictorCount] = findNoiseRate(correct, slopes);
    const Eigen::ArrayXd observed = correct + rate * slopes;
    gradients *= 1 - rate - rate / otherClassCount;
    gradients.col(predictorCount) = slopes;
    gradients.array().colwise() /= observed;

    const double penalty = weightPrecision / 2 * model.head<predictorCount>().squaredNorm() + noisePenalty * rate;
    ModelEvaluation evaluation{model, observed.log().sum() - penalty,
                               gradients.colwise().sum().transpose() - weightPrecision * model,
                               gradients.transpose().lazyProduct(gradients)};
    evaluation.gradient[predictorCount] = 0;
    evaluation.information.diagonal().array() += weightPrecision;
    return evaluation;
}

/// Projected scoring steps (Berndt, Hall, Hall and Hausman 1974), damped as by Levenberg and Marquardt.
NoiseModel fitNoiseModel(const std::vector<Evidence>& blocks, const ExampleSet& examples)
{
    constexpr int maxEvaluationCount = 100;
    constexpr double minImprovement = 1e-3;
    constexpr double maxDamping = 1e8;
    const NoiseModel lower{0, 0, 0, -HUGE_VAL, 0};
    ModelEvaluation current = evaluateWeights(blocks, examples, {3, 0.2, 1, 0, 0});
    double damping = 1;
    for (int iteration = 0; iteration < maxEvaluationCount && damping < maxDamping; ++iteration) {
        auto system = current.information;
        for (Index index = 0; index < system.rows(); ++index) {
            const bool isAtBound = current.model[index] <= lower[index] && current.gradient[index] < 0;
            system(index, index) += isAtBound ? 1e12 * (1 + system(index, index)) : damping;
        }
        const ModelEvaluation next =
            evaluateWeights(blocks, examples, (current.model + system.ldlt().solve(current.gradient)).cwiseMax(lower));
        const double improvement = next.value - current.value;
        damping *= improvement > 0 ? 0.25 : 8;
        if (improvement > 0)
            current = next;
        if (improvement >= 0 && improvement < minImprovement)
            break;
    }
    return current.model;
}

void writeScores(const Evidence& evidence, const ExampleSet& examples, const NoiseModel& model, LabelScores& scores)
{
    // Uniform noise could otherwise account for more rows than a rare class has.
    constexpr double maxNoiseFractionOfClass = 0.8;
    const Matrix probabilities = computeProbabilities(evidence, model);
    const RowVector noiseRates = (maxNoiseFractionOfClass * examples.getPriors())
                                     .cwiseMin(model[predictorCount] / static_cast<double>(examples.classCount() - 1));
    for (Index index = 0; index < probabilities.rows(); ++index) {
        const auto row = evidence.rows[index];
        probabilities.row(index).maxCoeff(&scores.predictions[row]);
        if (const auto label = evidence.labels[index]; label != noLabel) {
            const double wrong = noiseRates[label] * (1 - probabilities(index, label));
            scores.errorProbabilities[row] =
                wrong / (wrong + (1 - model[predictorCount]) * probabilities(index, label));
        }
    }
}

/// The rows that the classifiers learn from, and the row whose prediction each row takes.
struct FitPlan {
    Indices labels;
    Indices representatives;
};

/// A group of copies is one example if their labels agree, and otherwise none.
FitPlan planFit(const Indices& points, const Indices& labels, const std::vector<bool>& isDistinctive)
{
    FitPlan plan{labels, firstIndices(std::ssize(labels))};
    Indices firstRows(isDistinctive.size(), -1);
    for (std::int32_t row = 0; row < std::ssize(labels); ++row) {
        if (!isDistinctive[points[row]] || labels[row] == noLabel)
            continue;
        auto& first = firstRows[points[row]];
        if (first < 0) {
            first = row;
            continue;
        }
        plan.representatives[row] = first;
        plan.labels[row] = noLabel;
        if (labels[row] != labels[first])
            plan.labels[first] = noLabel;
    }
    // Every class needs an example.
    std::set fittedClasses(std::from_range, plan.labels);
    for (std::int32_t row = 0; row < std::ssize(labels); ++row) {
        if (fittedClasses.insert(labels[row]).second) {
            plan.labels[row] = labels[row];
            plan.representatives[row] = row;
        }
    }
    return plan;
}

} // namespace

LabelScores scoreLabels(const RowGeometry& geometry, const Indices& points, const Indices& labels,
                        const std::vector<bool>& isDistinctive, Index scoredCount, const Progress& progress)
{
    const FitPlan plan = planFit(points, labels, isDistinctive);
    const ExampleSet examples(geometry.coordinates, points, plan.labels);
    const Predictors predictors(geometry, examples, progress.part(0.5));
    const auto predictBlock = [&](const Indices& rows, Index first, Index count) {
        progress.advance(0.5 * static_cast<double>(count) / static_cast<double>(scoredCount));
        const Indices block = pick(rows, indicesFrom(first, count));
        return Evidence{block, pick(labels, block), predictors.predict(pick(plan.representatives, block))};
    };

    Indices labelled = firstIndices(scoredCount);
    std::erase_if(labelled, [&](auto row) { return labels[row] == noLabel; });
    std::ranges::stable_sort(labelled, {}, [&](auto row) { return labels[row]; });
    const Index maxFittedCount = std::clamp<Index>(400'000 / examples.classCount(), 500, 10'000);
    Indices fitted = pick(labelled, spreadIndices(std::ssize(labelled), maxFittedCount));
    std::ranges::sort(fitted);
    std::vector<Evidence> blocks(divideUp(std::ssize(fitted), scoredBlockSize));
    parallelChunks(std::ssize(fitted), scoredBlockSize, [&](Index first, Index count) {
        blocks[first / scoredBlockSize] = predictBlock(fitted, first, count);
    });
    const NoiseModel model = fitNoiseModel(blocks, examples);

    LabelScores scores{Vector::Constant(scoredCount, missing), Indices(scoredCount), model[predictorCount]};
    parallelFor(std::ssize(blocks), [&](Index block) { writeScores(blocks[block], examples, model, scores); });
    const Indices others = indicesBesides(scoredCount, fitted);
    parallelChunks(std::ssize(others), scoredBlockSize, [&](Index first, Index count) {
        writeScores(predictBlock(others, first, count), examples, model, scores);
    });
    Vector classFractions = Vector::Zero(examples.classCount());
    for (const auto row : labelled) {
        const double weight = 1 / static_cast<double>(labelled.size());
        scores.accuracy += scores.predictions[row] == labels[row] ? weight : 0;
        classFractions[labels[row]] += weight;
    }
    scores.majorityAccuracy = classFractions.maxCoeff();
    return scores;
}

} // namespace taskscape
