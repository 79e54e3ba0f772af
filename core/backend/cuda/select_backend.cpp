#include "core/backend/cuda/select_backend.h"

#include "core/backend/cuda/device_backend.h"
#include "core/base/errors.h"
#include "core/store/helper_program.h"

#include <expected>
#include <map>
#include <mutex>

namespace taskscape {
namespace {

/// Estimates of the work below which launches and transfers take longer than the CPU does.
constexpr DeviceBackendOptions cudaOptions{.minScanWork = 1e10, .minBuresWork = 1e10};

/// The device, or the reason why it is missing.
using DeviceResult = std::expected<Device*, std::string>;

DeviceResult loadDevice(const std::filesystem::path& module, int deviceIndex)
{
    std::error_code ignored;
    if (!exists(module, ignored))
        return std::unexpected(
            fmt::format("{} is not installed. Build Taskscape with the CUDA 13 toolkit", module.filename().string()));
    try {
        return reinterpret_cast<decltype(&taskscapeOpenDevice)>(symbolIn(module, "taskscapeOpenDevice"))(deviceIndex);
    } catch (const std::runtime_error& error) {
        return std::unexpected(fmt::format("{}. Check that there is an NVIDIA GPU, with a driver and the libraries "
                                           "of CUDA 13",
                                           error.what()));
    }
}

/// A device is never closed, since CUDA's own state may be destroyed first at exit.
const DeviceResult& findDevice(const std::filesystem::path& module, int deviceIndex)
{
    static std::mutex mutex;
    static std::map<std::pair<std::filesystem::path, int>, DeviceResult> devices;
    const std::scoped_lock lock(mutex);
    const auto found = devices.find({module, deviceIndex});
    return found != devices.end()
               ? found->second
               : devices.emplace(std::pair(module, deviceIndex), loadDevice(module, deviceIndex)).first->second;
}

std::unique_ptr<Backend> makeCudaBackend(const std::string& deviceName, bool allowsCpuFallback)
{
    const int deviceIndex = deviceName.starts_with("cuda:") ? std::stoi(deviceName.substr(5)) : 0;
    DeviceBackendOptions options = cudaOptions;
    options.isDeviceRequired = !allowsCpuFallback;
    const auto getDevice = [=] {
        static const std::filesystem::path module = getCudaModulePath();
        return options.isDeviceRequired ? &openDevice(module, deviceIndex)
                                        : findDevice(module, deviceIndex).value_or(nullptr);
    };
    return makeDeviceBackend(getDevice, options);
}

} // namespace

std::filesystem::path getCudaModulePath()
{
    return besideThisProgram("libtaskscape_cuda.so");
}

Device& openDevice(const std::filesystem::path& module, int deviceIndex)
{
    const DeviceResult& device = findDevice(module, deviceIndex);
    if (!device)
        throw InputError("Cannot use the device cuda:{}: {}, or use {}.", deviceIndex, device.error(),
                         citeOption("device", "cpu"));
    return **device;
}

const Backend& selectBackend(const std::string& deviceName, bool allowsCpuFallback)
{
    if (!deviceName.starts_with("cuda"))
        return getCpuBackend();
    static std::mutex mutex;
    static std::map<std::pair<std::string, bool>, std::unique_ptr<Backend>> backends;
    const std::scoped_lock lock(mutex);
    std::unique_ptr<Backend>& backend = backends[{deviceName, allowsCpuFallback}];
    if (!backend)
        backend = makeCudaBackend(deviceName, allowsCpuFallback);
    return *backend;
}

} // namespace taskscape
