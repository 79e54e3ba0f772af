#pragma once

#include "core/backend/backend.h"
#include "core/backend/cuda/device.h"

namespace taskscape {

[[nodiscard]] bool hasDenseStorage(const Features& features);
/// Whether a device implements the problem's costs, which requires dense features and no cost matrix.
[[nodiscard]] bool hasDeviceProducts(const TransportProblem& problem);
/// The time of one scan of all rows, in float multiply-adds. The problem must satisfy `hasDeviceProducts`.
[[nodiscard]] double estimateScanWork(const TransportProblem& problem);

/// A matrix whose rows `device` recomputes for each scan, with a `ScanChecker` on the results. Its submatrices come
/// from `backend`. Both must outlive it. Null if the features do not fit in device memory, or need products in double.
[[nodiscard]] std::unique_ptr<ApproximateCostMatrix> makeDeviceCostMatrix(Device& device, const Backend& backend,
                                                                          const TransportProblem& problem,
                                                                          std::size_t budgetBytes,
                                                                          const Progress& progress);

} // namespace taskscape
