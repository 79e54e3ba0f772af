#include "core/queries/predictors/predictors.h"

#include "core/queries/predict/agreement.h"

namespace taskscape {
namespace {

Predictor evaluatePredictor(const Result& result, const TaskMatrix& matrix, const TaskMatrix& truth,
                            const Progress& progress)
{
    const MethodInfo& info = getMethodInfo(matrix.method);
    const Agreement agreement = computeAgreement(NamedMatrix::of(result, matrix), NamedMatrix::of(result, truth),
                                                 getMethodInfo(truth.method).isScore(), 1, progress);
    std::vector<double> rhos;
    std::vector<double> regrets;
    for (const Agreement::Target& target : agreement.targets) {
        rhos.push_back(target.correlations.spearman);
        regrets.push_back(target.regret);
    }
    const double sign = info.sign() * getMethodInfo(truth.method).sign();
    const auto cost = result.report.costs.find(std::string(info.key));
    // Rounded, so that correlations that cancel give 0 and equal means tie.
    const double meanRho = std::round(computeSpread(rhos).mean * 1e12) / 1e12 + 0.0;
    return {matrix.method,
            sign * meanRho,
            sign * agreement.pooled.pearson,
            meanRho,
            agreement.pooled.pearson,
            agreement.fit ? agreement.mantel.p : missing,
            agreement.pearsonP,
            agreement.fit ? computeSpread(regrets).mean : missing,
            cost == result.report.costs.end() ? missing : cost->second};
}

/// A predictor's merit without each task in turn. Pairs that share a task are dependent, so the task is the unit.
Vector computeJackknifeMerits(const TaskMatrix& matrix, const TaskMatrix& truth, bool isPooled)
{
    const Index taskCount = truth.values.rows();
    const Matrix x = getMethodInfo(matrix.method).sign() * matrix.usableValues();
    const Matrix y = getMethodInfo(truth.method).sign() * truth.usableValues();
    const auto correlate = [&](const Indices& targets, Index omitted) {
        std::vector<double> xs;
        std::vector<double> ys;
        for (const auto target : targets) {
            for (Index source = 0; source < taskCount; ++source) {
                if (source != omitted && source != target && std::isfinite(x(source, target) + y(source, target))) {
                    xs.push_back(x(source, target));
                    ys.push_back(y(source, target));
                }
            }
        }
        const Vector first = Vector::Map(xs.data(), std::ssize(xs));
        const Vector second = Vector::Map(ys.data(), std::ssize(ys));
        return isPooled ? fitLine(first, second).value_or(LineFit{.pearson = missing}).pearson
                        : computeSpearman(first, second);
    };
    Vector merits(taskCount);
    for (std::int32_t omitted = 0; omitted < taskCount; ++omitted) {
        const Indices targets = indicesBesides(taskCount, {omitted});
        std::vector<double> correlations;
        if (isPooled)
            correlations.push_back(correlate(targets, omitted));
        for (const auto target : isPooled ? Indices() : targets)
            correlations.push_back(correlate({target}, omitted));
        merits[omitted] = computeSpread(correlations).mean;
    }
    return merits;
}

/// Half the width of a 95% jackknife interval; `missing` with too few `replicates`. Undefined ones are left out.
double computeJackknifeMargin(const Vector& replicates)
{
    constexpr Index minReplicateCount = 4;
    const Index count = replicates.array().isFinite().count();
    if (count < minReplicateCount)
        return missing;
    return studentQuantile(count - 1) * computeJackknifeError({replicates.begin(), replicates.end()});
}

/// Whether the 95% jackknife interval of `estimate` lies above 0.
bool isSignificantlyPositive(double estimate, const Vector& replicates)
{
    // Correlations that are this close do not rank their measures, however consistent they are.
    constexpr double minEstimate = 0.01;
    return estimate > minEstimate && estimate > computeJackknifeMargin(replicates);
}

void testDifferences(PredictorsResult& ranked, const Result& result, const Progress& progress)
{
    const TaskMatrix& truth = *result.find(ranked.truth);
    const auto computeRankedReliability = [&](const TaskMatrix& matrix) {
        return ranked.isPooled ? computeReliability(matrix) : computeReliabilityWithinTargets(matrix);
    };
    ranked.reliability = computeRankedReliability(truth);
    const double firstMerit = ranked.getMerit(ranked.predictors.front());
    const Vector firstReplicates =
        computeJackknifeMerits(*result.find(ranked.predictors.front().method), truth, ranked.isPooled);
    constexpr double significanceLevel = 0.05;
    ranked.isFirstSignificant = ranked.isPooled
                                    ? firstMerit > 0 && ranked.predictors.front().mantelP <= significanceLevel
                                    : isSignificantlyPositive(firstMerit, firstReplicates);
    for (Predictor& predictor : ranked.predictors) {
        progress.throwIfCancelled();
        const TaskMatrix& matrix = *result.find(predictor.method);
        predictor.reliability = computeRankedReliability(matrix);
        const double merit = ranked.getMerit(predictor);
        const Vector replicates = computeJackknifeMerits(matrix, truth, ranked.isPooled);
        predictor.margin = computeJackknifeMargin(replicates);
        predictor.isTiedWithFirst =
            !std::isnan(merit) && !isSignificantlyPositive(firstMerit - merit, firstReplicates - replicates);
    }
}

/// The method that this one restates, or itself.
Method getOriginalMethod(Method method)
{
    const MethodTraits& traits = getMethodInfo(method).traits;
    return traits.isDerived ? traits.prerequisite.value_or(method) : method;
}

} // namespace

const Predictor* PredictorsResult::findWinner() const
{
    return reliability.isSufficient() && isFirstSignificant &&
                   std::ranges::count_if(predictors, &Predictor::isTiedWithFirst) == 1
               ? &predictors.front()
               : nullptr;
}

const TaskMatrix* findMeasuredTransfer(const Result& result)
{
    for (const Method method : measuredTransferMethods) {
        if (const TaskMatrix* matrix = result.find(method))
            return matrix;
    }
    return nullptr;
}

PredictorsResult rankPredictors(const Result& result, const PredictorsOptions& options, const ExecutionContext& context)
{
    const TaskMatrix* truth = options.truth ? &requireMatrix(result, options.truth) : findMeasuredTransfer(result);
    PredictorsResult ranked;
    for (const TaskMatrix& matrix : result.matrices) {
        if (truth && getOriginalMethod(matrix.method) != getOriginalMethod(truth->method))
            ranked.predictors.push_back(evaluatePredictor(result, matrix, *truth, context.progress.silent()));
    }
    if (ranked.predictors.empty())
        throw InputError(
            "The methods must include forward, forgetting or finetune, and a measure that should predict it, as in {}.",
            citeOption("method", "forward,otdd"));
    ranked.truth = truth->method;
    ranked.isPooled = options.isPooled || std::ranges::all_of(ranked.predictors, [](const Predictor& each) {
                          return std::isnan(each.withinTargets);
                      });
    std::ranges::stable_sort(ranked.predictors, std::greater(), [&](const Predictor& each) {
        return std::isnan(ranked.getMerit(each)) ? -HUGE_VAL : ranked.getMerit(each);
    });
    testDifferences(ranked, result, context.progress);
    return ranked;
}

} // namespace taskscape
