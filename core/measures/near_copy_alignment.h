#pragma once

#include "core/analysis/options.h"
#include "core/analysis/stage_runner.h"
#include "core/distance/near_copies.h"
#include "core/distance/wte_embedding.h"

namespace taskscape {

/// Returns tasks from outside an embedding that have plans from its reference, and that one of the detectors matches.
using NearCopyLoader = std::function<std::vector<EmbeddedTask>(const std::vector<NearCopyDetector>&)>;

/// Gives each of the tasks `taskIndices`, which are ascending, its original's plan if it is a near-copy. The original
/// may be any task of `embedding`, or one from `loadNearCopies`, which may be empty. No other plan changes. With
/// `roundsPlans`, each point of the new plan goes to one row.
void alignNearCopies(WteEmbedding& embedding, Indices taskIndices, const Options& options, bool roundsPlans,
                     const StageRunner& runner, const NearCopyLoader& loadNearCopies, const Progress& progress);

} // namespace taskscape
