#pragma once

#include "core/backend/cuda/device.h"
#include "core/numerics/bures.h"

#include <optional>

namespace taskscape {

/// The multiply-adds of the products in a table between two lists of classes.
[[nodiscard]] double estimateBuresWork(const std::vector<GaussianPtr>& rows, const std::vector<GaussianPtr>& columns);

/// `Backend::computeBuresTable` without shrinkage. `device` gives each pair's overlap, from the eigenvalues of a Gram
/// matrix. The host recomputes the pairs for which that is not accurate enough, and one pair of each batch as a check.
/// Returns nothing if a batch does not fit in device memory.
[[nodiscard]] std::optional<Matrix> computeBuresTableOnDevice(Device& device, const std::vector<GaussianPtr>& rows,
                                                              const std::vector<GaussianPtr>& columns,
                                                              const Progress& progress);

} // namespace taskscape
