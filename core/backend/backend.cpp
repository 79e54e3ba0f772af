#include "core/backend/backend.h"

#include "core/kernels/scan.h"

namespace taskscape {

Index limitTopKCapacity(Index preferredCapacity, const TransportProblem& problem, std::size_t budgetBytes)
{
    const auto maxInBudget = static_cast<Index>(budgetBytes * 3 / 4 / sizeof(CandidateArc) / problem.source.size());
    const Index rounded = std::max(std::min(preferredCapacity, maxInBudget) / scanPadding, Index{1}) * scanPadding;
    return std::min(rounded, problem.target.size());
}

} // namespace taskscape
