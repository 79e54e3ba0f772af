#pragma once

#include "ui/state/analysis_model.h"

class QWidget;

namespace taskscape {

/// Lists the encoders that suit the tasks, with their sizes and times, and sets the option `encoder` if accepted.
void showEncoderDialog(QWidget* parent, const TaskList& tasks, AnalysisModel& analysis);

} // namespace taskscape
