#pragma once

#include "ui/state/analysis_model.h"

class QWidget;

namespace taskscape {

/// Asks for a path and a format, and then saves the rows of `makeTasks`. The formats offered suit `sources`, the tasks
/// that the rows come from.
void askToSaveRows(QWidget* parent, AnalysisModel& analysis, const QString& title, const std::string& name,
                   const std::vector<LoadedTask>& sources, const AnalysisModel::TaskMaker& makeTasks);

} // namespace taskscape
