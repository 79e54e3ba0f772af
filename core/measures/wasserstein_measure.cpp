#include "core/measures/pair_measure.h"
#include "core/transport/exact.h"

namespace taskscape {
namespace {

/// The exact squared 2-Wasserstein distance between the features, without labels.
class WassersteinMeasure : public PairMeasure<double> {
public:
    using PairMeasure::PairMeasure;

private:
    [[nodiscard]] double computePair(TaskPair pair, const Progress& progress) const override
    {
        return solveExact(makeFeatureProblem(pair), getOptions().transport(), progress).cost;
    }

    void storePair(TaskPair pair, double cost) override { getMatrix().set(pair, cost); }
};

} // namespace

std::unique_ptr<Measure> makeWassersteinMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<WassersteinMeasure>(context, method);
}

} // namespace taskscape
