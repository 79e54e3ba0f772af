#pragma once

#include "ui/panels/tool_panel.h"
#include "ui/review/review_model.h"

namespace taskscape {

/// Starts an audit, and steps through its flagged rows. The caller deletes the widgets before `model`.
[[nodiscard]] ToolPanel createReviewPanel(ReviewModel& model);

} // namespace taskscape
