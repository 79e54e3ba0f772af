#include "core/measures/measure.h"

namespace taskscape {
namespace {

/// Exact OTDD^2 (WTE paper, Eqs. 8 and 9).
class OtddMeasure : public Measure {
public:
    using Measure::Measure;

    [[nodiscard]] MeasureRequirements getRequirements() const override { return {getContext().pairs}; }
    [[nodiscard]] double estimateCost() const override { return getContext().solver.estimateWork(getContext().pairs); }

    void compute(const Progress& progress) override
    {
        MeasureContext& context = getContext();
        context.addRankCounts(context.solver.computeCosts(context.pairs, progress, [&](TaskPair pair, double cost) {
            getMatrix().set(pair, cost);
            context.publishIfDue();
        }));
    }
};

} // namespace

std::unique_ptr<Measure> makeOtddMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<OtddMeasure>(context, method);
}

} // namespace taskscape
