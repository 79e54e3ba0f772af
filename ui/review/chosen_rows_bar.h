#pragma once

class QWidget;

namespace taskscape {

class AnalysisModel;
class TaskList;
class ViewPanel;

/// Buttons that save the rows that the query of `view` has chosen, or add them to the tasks.
[[nodiscard]] QWidget* createChosenRowsBar(ViewPanel& view, AnalysisModel& analysis, TaskList& tasks);

} // namespace taskscape
