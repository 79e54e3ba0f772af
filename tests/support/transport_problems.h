#pragma once

#include "core/transport/exact.h"

namespace taskscape::test {

[[nodiscard]] TransportProblem makeProblem(Features source, Features target);
/// Varies the sizes, storage type, scale, groups and weights, and includes ties.
[[nodiscard]] TransportProblem makeRandomProblem(std::uint64_t seed);

/// All n x m costs, computed independently of the solver.
[[nodiscard]] Matrix computeDenseCosts(const TransportProblem& problem);
/// The maximum of the primal infeasibility, the dual infeasibility and the duality gap, each relative.
[[nodiscard]] double computeCertificateError(const TransportProblem& problem, const TransportSolution& solution);

} // namespace taskscape::test
