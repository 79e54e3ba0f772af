#include "core/distance/proxy_a.h"
#include "core/measures/pair_measure.h"

namespace taskscape {
namespace {

class ProxyAMeasure : public PairMeasure<double> {
public:
    using PairMeasure::PairMeasure;

private:
    [[nodiscard]] double computePair(TaskPair pair, const Progress& progress) const override
    {
        return proxyADistance(getTasks()[pair.first], getTasks()[pair.second], getOptions().seed(), progress);
    }

    void storePair(TaskPair pair, double distance) override { getMatrix().set(pair, distance); }

    [[nodiscard]] Hash hashSettings() const override { return computeHash(getOptions().seed()); }
};

} // namespace

std::unique_ptr<Measure> makeProxyAMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<ProxyAMeasure>(context, method);
}

} // namespace taskscape
