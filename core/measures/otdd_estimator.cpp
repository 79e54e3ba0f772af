#include "core/measures/otdd_estimator.h"

#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/distance/near_copies.h"
#include "core/distance/wte_distances.h"
#include "core/numerics/quantile.h"
#include "core/transport/exact.h"

#include <ranges>

namespace taskscape {
namespace {

constexpr Index termCount = 5;
/// Twice the relative accuracy of an exact cell.
constexpr double roundingError = 1e-4;
using Terms = Eigen::Vector<double, termCount>;

/// Ridge regression by Givens updates of a triangular factor. The normal equations would square the condition
/// number, which is large when the distances span several orders of magnitude.
class RidgeRegression {
public:
    /// The constant and the slope are almost free; the three corrections are shrunk towards 0.
    RidgeRegression() { m_factor.diagonal() = Terms{1e-9, 1e-6, 0.01, 0.1, 0.1}.cwiseSqrt(); }

    void addObservation(Terms terms, double response)
    {
        for (Index pivot = 0; pivot < termCount; ++pivot) {
            const double radius = std::hypot(m_factor(pivot, pivot), terms[pivot]);
            const double cosine = m_factor(pivot, pivot) / radius;
            const double sine = terms[pivot] / radius;
            const auto rotate = [&](double& kept, double& eliminated) {
                std::tie(kept, eliminated) =
                    std::pair(cosine * kept + sine * eliminated, cosine * eliminated - sine * kept);
            };
            for (Index column = pivot; column < termCount; ++column)
                rotate(m_factor(pivot, column), terms[column]);
            rotate(m_responses[pivot], response);
        }
    }

    [[nodiscard]] double predict(const Terms& terms) const { return whiten(terms).dot(m_responses); }
    /// The variance of the prediction, in units of the noise variance.
    [[nodiscard]] double computeLeverage(const Terms& terms) const { return whiten(terms).squaredNorm(); }

private:
    [[nodiscard]] Terms whiten(const Terms& terms) const
    {
        return m_factor.transpose().triangularView<Eigen::Lower>().solve(terms);
    }

    Eigen::Matrix<double, termCount, termCount> m_factor = decltype(m_factor)::Zero();
    Terms m_responses = Terms::Zero();
};

/// The half-width, at zero leverage, of intervals that hold all of `predictionCount` ratios OTDD^2 / WTE^2 with 95%
/// confidence. `terms`, `ratios` and `varianceFractions` have one row for each observation of `regression`.
double computeErrorMargin(const RidgeRegression& regression, const Matrix& terms, const Vector& ratios,
                          const Vector& varianceFractions, Index predictionCount)
{
    // Six pairs leave about two residual degrees of freedom, and the residuals are often small by chance. So they are
    // pooled with a prior that grows with the size of the correction that the regression has to make. These four
    // constants were fitted on the task groups in docs/accuracy.md.
    constexpr double priorWeight = 4;
    constexpr double deviationFactor = 0.3;
    constexpr double correctionFactor = 0.06;
    constexpr double extraTailFreedom = 8;
    constexpr double significanceLevel = 0.05;
    const double priorVariance =
        std::pow(deviationFactor, 2) * (ratios.array() - ratios.mean()).square().mean() +
        std::pow(correctionFactor, 2) * ((ratios.array() - 1).square() + varianceFractions.array().square()).mean();
    double squaredResiduals = priorWeight * priorVariance;
    double freedom = priorWeight;
    for (Index row = 0; row < terms.rows(); ++row) {
        squaredResiduals += std::pow(ratios[row] - regression.predict(terms.row(row)), 2);
        freedom += 1 - regression.computeLeverage(terms.row(row));
    }
    // Inverts the tail bound P(|t| > z) <= (1 + z^2 / f)^(-f / 2) of Student's t, with Bonferroni's correction.
    const double tailFreedom = freedom + extraTailFreedom;
    const double squaredQuantile =
        tailFreedom * (std::pow(static_cast<double>(predictionCount) / significanceLevel, 2 / tailFreedom) - 1);
    return std::sqrt(squaredQuantile * squaredResiduals / freedom);
}

/// The minimum label cost of any plan between two tasks: the transport cost between their classes alone.
double computeClassTransportCost(const EmbeddedTask& a, const EmbeddedTask& b, const Progress& progress)
{
    const auto makeClassPoints = [](const Task& task) {
        Points classes =
            Points::all(share({Matrix(Matrix::Zero(task.classCount(), 1))}), firstIndices(task.classCount()));
        classes.weights.resize(task.classCount());
        for (Index row = 0; row < task.rows(); ++row)
            classes.weights[task.labels()[row]] += task.weights().empty() ? 1 : task.weights()[row];
        return classes;
    };
    return solveExact({makeClassPoints(*a.task), makeClassPoints(*b.task), labelCosts(a.labelVectors, b.labelVectors)},
                      {}, progress)
        .cost;
}

/// Marks the pairs in which most rows of one task are rows of the other, whatever their labels. OTDD can match those at
/// no feature cost and WTE cannot, so no other pair predicts them. If they outnumber the tasks, the calibration has
/// some.
void markPairsWithSharedRows(const std::vector<EmbeddedTask>& tasks, const std::vector<TaskPair>& pairs,
                             std::vector<char>& isMarked)
{
    constexpr Index probeCount = 16;
    std::vector<std::vector<Hash>> hashes(tasks.size());
    parallelFor(std::ssize(tasks), [&](Index index) {
        const Features& features = *tasks[index].task->features();
        for (Index row = 0; row < features.rows(); ++row)
            hashes[index].push_back(features.rowHash(row));
        std::ranges::sort(hashes[index]);
    });
    std::vector<char> sharesRows(pairs.size());
    parallelFor(std::ssize(pairs), [&](Index k) {
        // Sorted by hash, the first rows are a random sample.
        const auto probes = hashes[pairs[k].first] | std::views::take(probeCount);
        const auto isShared = [&](const Hash& hash) {
            return std::ranges::binary_search(hashes[pairs[k].second], hash);
        };
        sharesRows[k] = !isMarked[k] && 4 * std::ranges::count_if(probes, isShared) >= 3 * std::ssize(probes);
    });
    if (std::ranges::count(sharesRows, 1) <= std::ssize(tasks))
        std::ranges::transform(isMarked, sharesRows, isMarked.begin(), std::logical_or());
}

/// Which of `pairs` are near-copies, share their rows, or have a WTE^2 that is negligible beside the others'.
std::vector<char> findNearPairs(const Result& result, const std::vector<TaskPair>& pairs, const Progress& progress)
{
    constexpr double negligibleFraction = 1e-4;
    const std::vector<EmbeddedTask>& tasks = result.embedding->tasks;
    std::vector<double> distances(pairs.size());
    std::ranges::transform(pairs, distances.begin(), [&wte = result.find(Method::Wte)->values](TaskPair pair) {
        return wte(pair.first, pair.second);
    });
    const double negligible = pairs.empty() ? 0 : negligibleFraction * quantile(distances, 0.5);
    // With a target, only its detector is needed.
    const auto getProbedTask = [&](TaskPair pair) { return result.getTarget().value_or(pair.first); };
    std::vector<NearCopyDetector> detectors(tasks.size());
    parallelFor(std::ssize(tasks), [&](Index task) {
        progress.throwIfCancelled();
        if (result.getTarget().value_or(task) == task)
            detectors[task] = NearCopyDetector(tasks[task], result.options.costWeights());
    });
    std::vector<char> isNear(pairs.size());
    parallelFor(std::ssize(pairs), [&](Index k) {
        progress.throwIfCancelled();
        const Index probed = getProbedTask(pairs[k]);
        const NearCopyDetector& detector = detectors[probed];
        isNear[k] = distances[k] <= negligible ||
                    (distances[k] < detector.getMeanSpacing() / 2 &&
                     detector.matchTask(tasks[pairs[k].first + pairs[k].second - probed]).has_value());
    });
    markPairsWithSharedRows(tasks, pairs, isNear);
    return isNear;
}

/// An upper bound on the difference between the unsquared OTDD of two pairs, by the triangle inequality over the
/// exact cells of `estimate`. It is small if each task of one pair is a near-copy of a task of the other.
double boundPairDifference(TaskPair first, TaskPair second, const TaskMatrix& estimate)
{
    const auto getDistance = [&](Index a, Index b) {
        return estimate.cell(a, b) == Cell::Done ? std::sqrt(estimate.values(a, b)) : HUGE_VAL;
    };
    return std::min(getDistance(first.first, second.first) + getDistance(first.second, second.second),
                    getDistance(first.first, second.second) + getDistance(first.second, second.first));
}

struct BoundedValue {
    double value = 0;
    /// Of |value / OTDD^2 - 1|.
    double errorBound = HUGE_VAL;
};

/// The exact value of `solved` as an estimate for `pair`.
BoundedValue copyExactValue(TaskPair pair, TaskPair solved, const TaskMatrix& estimate)
{
    const double value = estimate.values(solved.first, solved.second);
    const double minRatio = 1 - boundPairDifference(pair, solved, estimate) / std::sqrt(value);
    return {value, minRatio > 0 ? 1 / (minRatio * minRatio) - 1 + roundingError : HUGE_VAL};
}

} // namespace

OtddEstimator::OtddEstimator(const Result& result, const Progress& progress)
{
    const WteEmbedding& embedding = *result.embedding;
    const Matrix& wte = result.find(Method::Wte)->values;
    const std::vector<TaskPair> pairs = result.getPairs();
    const std::vector<char> isNear = findNearPairs(result, pairs, progress);
    for (std::size_t k = 0; k < pairs.size(); ++k)
        (isNear[k] ? m_nearPairs : m_pairs).push_back(pairs[k]);
    m_wte.resize(std::ssize(m_pairs));
    m_varianceFractions.resize(m_wte.size());
    m_referenceRatios.resize(m_wte.size());
    m_terms.resize(m_wte.size(), termCount);
    if (m_pairs.empty())
        return;
    const double labelWeight = result.options.costWeights().labels;
    const Matrix labelPart =
        squaredWteDistances(embedding.reference, embedding.tasks, {0, labelWeight}, result.getTarget(), progress);
    parallelFor(m_wte.size(), [&](Index k) {
        const auto [a, b] = m_pairs[k];
        // WTE^2 is too low without the averaged variance, and too high with all of it.
        const double variance = embedding.fits[a].averagedVariance + embedding.fits[b].averagedVariance;
        const double mismatch =
            labelPart(a, b) -
            labelWeight * computeClassTransportCost(embedding.tasks[a], embedding.tasks[b], progress.silent());
        m_wte[k] = wte(a, b);
        m_varianceFractions[k] = variance / m_wte[k];
        m_referenceRatios[k] = std::min(embedding.fits[a].cost, embedding.fits[b].cost) / m_wte[k];
        m_terms.row(k) << 0, m_wte[k] + variance / 2 - mismatch, mismatch, variance,
            embedding.fits[a].cost + embedding.fits[b].cost - variance;
    });
    m_terms.rowwise() -= RowVector(m_terms.colwise().mean());
    m_terms /=
        std::max(m_terms.col(1).stableNorm() / std::sqrt(static_cast<double>(m_wte.size())), 1e-6 * m_wte.mean());
    m_terms.col(0).setOnes();
    m_terms.array().colwise() *= m_wte.mean() / m_wte.array();
}

std::vector<TaskPair> OtddEstimator::selectCalibrationPairs(Index count, const TaskMatrix& estimate) const
{
    // A pair that near-copies tie to a selected one within this fraction of the distance adds no information.
    constexpr double redundantFraction = 0.01;
    enum class State { Selected, Redundant, Available };
    std::vector states(m_pairs.size(), State::Available);
    std::vector<TaskPair> selected;
    RidgeRegression regression;
    while (std::ssize(selected) < std::min(count, m_wte.size())) {
        const Index next = std::ranges::max(firstIndices(m_wte.size()), {}, [&](Index k) {
            return std::pair(states[k],
                             selected.empty() ? m_referenceRatios[k] : regression.computeLeverage(m_terms.row(k)));
        });
        for (Index k = 0; k < m_wte.size(); ++k) {
            if (boundPairDifference(m_pairs[k], m_pairs[next], estimate) < redundantFraction * std::sqrt(m_wte[k]))
                states[k] = std::min(states[k], State::Redundant);
        }
        states[next] = State::Selected;
        regression.addObservation(m_terms.row(next), 0);
        selected.push_back(m_pairs[next]);
    }
    return selected;
}

Diagnostic OtddEstimator::fillPendingCells(TaskMatrix& estimate) const
{
    Indices solved = firstIndices(m_wte.size());
    std::erase_if(solved, [&](auto k) { return estimate.cell(m_pairs[k].first, m_pairs[k].second) != Cell::Done; });
    if (solved.size() == m_pairs.size())
        return makeWarning("estimate-error", "With so few pairs, every value of the estimate is exact.");
    Vector ratios(std::ssize(solved));
    RidgeRegression regression;
    for (Index index = 0; index < ratios.size(); ++index) {
        const Index k = solved[index];
        ratios[index] = estimate.values(m_pairs[k].first, m_pairs[k].second) / m_wte[k];
        regression.addObservation(m_terms.row(k), ratios[index]);
    }
    const Indices pending = indicesBesides(m_wte.size(), solved);
    const double margin = computeErrorMargin(regression, m_terms(solved, Eigen::all), ratios,
                                             m_varianceFractions(solved), std::ssize(pending));

    double maxErrorBound = 0;
    for (const auto k : pending) {
        const double ratio = regression.predict(m_terms.row(k));
        const double halfWidth = margin * std::sqrt(1 + regression.computeLeverage(m_terms.row(k)));
        // An interval that reaches 0 bounds no relative error, and its centre is an extrapolation.
        BoundedValue best = ratio > halfWidth
                                ? BoundedValue{ratio * m_wte[k], halfWidth / (ratio - halfWidth) + roundingError}
                                : BoundedValue{std::clamp(ratio, ratios.minCoeff(), ratios.maxCoeff()) * m_wte[k]};
        for (const auto other : solved)
            best = std::ranges::min(best, copyExactValue(m_pairs[k], m_pairs[other], estimate), {},
                                    &BoundedValue::errorBound);
        estimate.set(m_pairs[k], best.value, Cell::Estimated);
        estimate.setDetail(errorBoundDetail, m_pairs[k], best.errorBound);
        maxErrorBound = std::max(maxErrorBound, best.errorBound);
    }
    return makeWarning(
        "estimate-error",
        fmt::format("Values marked ≈ are estimates of OTDD² from WTE, calibrated on {}. {}",
                    counted(std::ssize(solved), "exact pair", "exact pairs"),
                    std::isfinite(maxErrorBound)
                        ? fmt::format("With 95% confidence, all are within {:.1f}% of the exact value.",
                                      std::ceil(1000 * maxErrorBound) / 10)
                        : fmt::format("Those are too few to bound the error of every estimate. Raise {}.",
                                      citeOption("calibration-pairs"))));
}

} // namespace taskscape
