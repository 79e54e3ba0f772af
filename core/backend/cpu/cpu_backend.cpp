#include "core/backend/cpu/bures_table.h"
#include "core/backend/cpu/cpu_cost_matrix.h"

namespace taskscape {
namespace {

class CpuBackend final : public Backend {
public:
    std::unique_ptr<ApproximateCostMatrix> makeCostMatrix(TransportProblem problem, const CostMatrixOptions& options,
                                                          const Progress& progress) const override
    {
        return std::make_unique<CpuCostMatrix>(std::move(problem), options, progress);
    }

    bool storesCosts(const TransportProblem& problem, const CostMatrixOptions& options) const override
    {
        return CpuCostMatrix::shouldStore(problem, options);
    }

    Matrix computeBuresTable(const std::vector<GaussianPtr>& rows, const std::vector<GaussianPtr>& columns,
                             double shrinkage, const Progress& progress, const ProductObserver& observer) const override
    {
        return computeBuresTableOnCpu(rows, columns, shrinkage, progress, observer);
    }
};

} // namespace

const Backend& getCpuBackend()
{
    static const CpuBackend backend;
    return backend;
}

} // namespace taskscape
