#pragma once

#include "core/backend/cpu/cost_rows.h"

namespace taskscape {

/// From products of sparse features, in double. `problem` must outlive the source. Throws InputError if a cost would
/// not be finite.
[[nodiscard]] std::unique_ptr<CostRowSource> makeSparseSource(const TransportProblem& problem);

} // namespace taskscape
