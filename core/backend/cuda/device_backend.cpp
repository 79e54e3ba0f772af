#include "core/backend/cuda/device_backend.h"

#include "core/backend/cuda/device_bures_table.h"
#include "core/backend/cuda/device_cost_matrix.h"

namespace taskscape {
namespace {

class DeviceBackend final : public Backend {
public:
    DeviceBackend(std::function<Device*()> getDevice, const DeviceBackendOptions& options)
        : m_getDevice(std::move(getDevice)), m_options(options)
    {
    }

    std::unique_ptr<ApproximateCostMatrix> makeCostMatrix(TransportProblem problem, const CostMatrixOptions& options,
                                                          const Progress& progress) const override
    {
        if (Device* device = selectDevice(isSuitable(problem, options))) {
            if (auto matrix = makeDeviceCostMatrix(*device, *this, problem, options.budgetBytes, progress))
                return matrix;
        }
        return getCpuBackend().makeCostMatrix(std::move(problem), options, progress);
    }

    bool storesCosts(const TransportProblem& problem, const CostMatrixOptions& options) const override
    {
        return !selectDevice(isSuitable(problem, options)) && getCpuBackend().storesCosts(problem, options);
    }

    Matrix computeBuresTable(const std::vector<GaussianPtr>& rows, const std::vector<GaussianPtr>& columns,
                             double shrinkage, const Progress& progress, const ProductObserver& observer) const override
    {
        const auto isDense = [](const GaussianPtr& gaussian) { return hasDenseStorage(*gaussian->rows().features); };
        if (Device* device =
                selectDevice(shrinkage == 0 && estimateBuresWork(rows, columns) >= m_options.minBuresWork &&
                             std::ranges::all_of(rows, isDense) && std::ranges::all_of(columns, isDense))) {
            if (auto table = computeBuresTableOnDevice(*device, rows, columns, progress))
                return *std::move(table);
        }
        return getCpuBackend().computeBuresTable(rows, columns, shrinkage, progress, observer);
    }

private:
    /// Only the exact solver has a low reuse. Sinkhorn and MMD need `computeSoftmin`, which the device lacks.
    [[nodiscard]] bool isSuitable(const TransportProblem& problem, const CostMatrixOptions& options) const
    {
        return options.reuse == RowReuse::Low && hasDeviceProducts(problem) &&
               estimateScanWork(problem) >= m_options.minScanWork;
    }

    [[nodiscard]] Device* selectDevice(bool isWorkSuitable) const
    {
        Device* device = isWorkSuitable || m_options.isDeviceRequired ? m_getDevice() : nullptr;
        return isWorkSuitable ? device : nullptr;
    }

    std::function<Device*()> m_getDevice;
    DeviceBackendOptions m_options;
};

} // namespace

std::unique_ptr<Backend> makeDeviceBackend(std::function<Device*()> getDevice, const DeviceBackendOptions& options)
{
    return std::make_unique<DeviceBackend>(std::move(getDevice), options);
}

} // namespace taskscape
