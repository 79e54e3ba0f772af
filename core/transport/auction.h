#pragma once

#include "core/transport/candidate_lists.h"
#include "core/transport/masses.h"

namespace taskscape {

/// Column prices in the unit of the approximate costs, which are nearly optimal to within about `epsilon`.
template <typename Real>
struct Prices {
    std::vector<Real> values;
    Real epsilon = 0;
};

/// Limits on the work of an auction.
struct AuctionLimits {
    /// In one phase, as an average over the rows.
    Index bidCount = 200;
    /// A row that needs more scans than this in one phase keeps its mass.
    Index maxScanCount = std::numeric_limits<Index>::max();
    /// How often a first phase that runs out of bids is repeated with a larger epsilon.
    int restartCount = 2;
    /// The phases after the first one that leaves few arcs nearly tight.
    int extraPhaseCount = 0;
    /// Placing the last of the mass is most of a phase's work, and hardly moves the prices.
    double maxUnplacedFraction = 0.0015;
};

/// Bertsekas's auction with masses and a shrinking epsilon. It only looks for good prices: each phase stops with a
/// little mass unplaced or its budget spent, and the last is the one after which few arcs are nearly tight.
/// Prices only rise, so the lists' lower bounds still hold afterwards.
template <typename Real>
[[nodiscard]] Prices<Real> runAuction(CandidateLists<Real>& lists, const Marginals& marginals, Prices<Real> start,
                                      const Progress& progress, const AuctionLimits& limits = {});

} // namespace taskscape
