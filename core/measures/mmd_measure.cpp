#include "core/measures/pair_measure.h"
#include "core/transport/sinkhorn.h"

namespace taskscape {
namespace {

/// The biased MMD^2 with a Gaussian kernel. A job's output is the mean kernel value between two tasks.
class MmdMeasure : public PairMeasure<double> {
public:
    MmdMeasure(MeasureContext& context, Method method)
        : PairMeasure(context, method, {.solveCount = 0.5, .isDebiased = true})
    {
    }

private:
    [[nodiscard]] double computePair(TaskPair pair, const Progress& progress) const override
    {
        return meanKernel(makeFeatureProblem(pair), 2 * getScale(), getOptions().transport(), progress);
    }

    void storePair(TaskPair pair, double kernelMean) override
    {
        getMatrix().set(pair, std::max(0.0, getSelfOutput(pair.first) + getSelfOutput(pair.second) - 2 * kernelMean));
    }

    [[nodiscard]] Hash hashSettings() const override { return computeHash(getScale()); }
};

} // namespace

std::unique_ptr<Measure> makeMmdMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<MmdMeasure>(context, method);
}

} // namespace taskscape
