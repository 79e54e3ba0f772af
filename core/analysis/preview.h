#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// Whether a run of `work` multiply-adds takes much longer than its preview.
[[nodiscard]] bool isPreviewWorthwhile(const Result& pending, double work);

/// Label distances from projected classes, and WTE and OTDD between a few hundred rows of each task. Samples that
/// small lie farther apart, so the task distances are too high by up to about a fifth.
[[nodiscard]] std::shared_ptr<const ResultPreview> computePreview(const Result& pending, const Progress& progress);

/// `result`, which has a preview, with the preview's values wherever its own are pending. Those cells are `Estimated`.
[[nodiscard]] Result applyPreview(const Result& result);

} // namespace taskscape
