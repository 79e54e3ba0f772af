#pragma once

#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/data/features.h"

namespace taskscape {

// A coupling of N rows with N rows is stored as its b x b diagonal blocks, one below another. Within a block, every
// row and every column sums to 1 / b.

/// For each row of `source`, the row of `target` in its block that exact transport sends it to.
[[nodiscard]] Indices assignInBlocks(const Features& source, const Features& target, Index block,
                                     const Progress& progress = {});

[[nodiscard]] Matrix computeCoupling(const Indices& partners, Index block);

/// The coupling G that minimises <G, cost> + stiffness / 2 * |G - coupling|^2, block by block.
[[nodiscard]] Matrix updatedCoupling(const Matrix& coupling, const Matrix& cost, double stiffness,
                                     const Progress& progress = {});

/// The target's fraction of a mixed sample at `time` in [0, 1], by the schedule of Gao and Chaudhari's code of 2021.
[[nodiscard]] double computeMixingFraction(double time);

/// The same as a draw from Beta(time, 1 - time), as in their paper.
[[nodiscard]] double drawMixingFraction(double time, Random& random);

} // namespace taskscape
