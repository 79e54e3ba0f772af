#pragma once

#include "core/analysis/communicator.h"

#include <memory>

namespace taskscape {

/// Joins the other ranks if an MPI launcher started this process, and otherwise returns null.
/// Throws InputError if one did but this build has no MPI.
[[nodiscard]] std::unique_ptr<Communicator> joinCluster();

/// This process's share of the CPUs. With a `cluster`, every rank must call it.
[[nodiscard]] int computeDefaultThreadCount(Communicator* cluster);

} // namespace taskscape
