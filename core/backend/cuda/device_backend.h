#pragma once

#include "core/backend/backend.h"
#include "core/backend/cuda/device.h"

namespace taskscape {

struct DeviceBackendOptions {
    /// The least `estimateScanWork` and `estimateBuresWork` that go to the device.
    double minScanWork = 0;
    double minBuresWork = 0;
    /// If set, every call asks for the device, so that a missing one is reported whatever the problem's size.
    bool isDeviceRequired = false;
};

/// Runs exact transport between dense features and tables of Bures distances on a device. Everything else goes to the
/// CPU backend: smaller problems, cost matrices, Sinkhorn, shrinkage, and what does not fit in device memory.
/// `getDevice` may return null, which selects the CPU too. Its device must outlive the backend.
[[nodiscard]] std::unique_ptr<Backend> makeDeviceBackend(std::function<Device*()> getDevice,
                                                         const DeviceBackendOptions& options = {});

} // namespace taskscape
