#include "core/measures/measure.h"

namespace taskscape {
namespace {

/// The source's row count: the baseline that a predictor of transfer must beat.
class SizeMeasure : public Measure {
public:
    using Measure::Measure;

    [[nodiscard]] double estimateCost() const override { return 0; }

    void compute(const Progress& /*progress*/) override
    {
        Result& result = getContext().result;
        for (const auto target : result.getTargetTasks()) {
            for (const auto source : result.getSourceTasks())
                getMatrix().set({source, target}, static_cast<double>(result.tasks[source].rows()));
        }
        result.report.costs[std::string(getInfo().key)] = 0;
    }
};

} // namespace

std::unique_ptr<Measure> makeSizeMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<SizeMeasure>(context, method);
}

} // namespace taskscape
