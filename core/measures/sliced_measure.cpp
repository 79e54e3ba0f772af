#include "core/distance/sliced.h"
#include "core/measures/measure.h"

namespace taskscape {
namespace {

/// Sliced OTDD^2. All pairs are one job, since they share their projections.
class SlicedMeasure : public Measure {
public:
    using Measure::Measure;

    [[nodiscard]] double estimateCost() const override { return getContext().solver.estimateWork(getContext().pairs); }

    void compute(const Progress& progress) override
    {
        const std::vector<TaskPair>& pairs = getContext().pairs;
        const Options& options = getOptions();
        Hash key =
            computeHash(getInfo().key, getContext().result.selection.targets, options.projections, options.seed());
        for (const TaskPtr& task : getTasks())
            key = computeHash(key, task->hash());
        const auto computeAll = [&](const Progress& part) {
            return squaredSlicedOtdd(getTasks(), pairs, {options.projections}, options.seed(), part);
        };
        const auto storeAll = [&](const std::vector<double>& distances) {
            for (std::size_t index = 0; index < pairs.size(); ++index)
                getMatrix().set(pairs[index], distances[index]);
        };
        std::vector<Index> cellCounts = getContext().solver.getRunner().run<std::vector<double>>(
            {{key, estimateCost(), computeAll, storeAll}}, progress);
        cellCounts.front() = std::ssize(pairs);
        getContext().addRankCounts(cellCounts);
    }
};

} // namespace

std::unique_ptr<Measure> makeSlicedMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<SlicedMeasure>(context, method);
}

} // namespace taskscape
