#include "core/measures/measure.h"
#include "core/measures/otdd_estimator.h"

namespace taskscape {
namespace {

/// OTDD^2 predicted from WTE^2, with a few pairs solved exactly.
class EstimateMeasure : public Measure {
public:
    using Measure::Measure;

    [[nodiscard]] double estimateCost() const override
    {
        MeasureContext& context = getContext();
        const std::vector<TaskPair> pairs =
            pick(context.pairs, spreadIndices(std::ssize(context.pairs), getOptions().calibrationPairs));
        return context.solver.getLabelBlocks().estimateWork(pairs) + context.solver.estimateWork(pairs);
    }

    void compute(const Progress& progress) override
    {
        const OtddEstimator estimator(getContext().result, progress.part(0.1));
        const std::vector<TaskPair>& nearPairs = estimator.getNearPairs();
        const double nearFraction = 0.9 * static_cast<double>(nearPairs.size()) /
                                    static_cast<double>(std::ssize(nearPairs) + getOptions().calibrationPairs);
        solvePairs(nearPairs, progress.part(nearFraction));
        solvePairs(estimator.selectCalibrationPairs(getOptions().calibrationPairs, getMatrix()),
                   progress.part(0.9 - nearFraction));
        getContext().result.diagnostics.push_back(estimator.fillPendingCells(getMatrix()));
    }

private:
    void solvePairs(const std::vector<TaskPair>& pairs, const Progress& progress)
    {
        MeasureContext& context = getContext();
        context.addRankCounts(context.solver.computeCosts(pairs, progress, [&](TaskPair pair, double cost) {
            getMatrix().setExact(pair, cost);
            context.publishIfDue();
        }));
    }
};

} // namespace

std::unique_ptr<Measure> makeEstimateMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<EstimateMeasure>(context, method);
}

} // namespace taskscape
