#pragma once

#include "ui/explore/explore_model.h"
#include "ui/panels/tool_panel.h"

class QComboBox;
class QLineEdit;
class QToolButton;

namespace taskscape {

// The caller owns the widgets, and deletes them before `model`.

[[nodiscard]] ToolPanel createColumnsPanel(ExploreModel& model);
[[nodiscard]] ToolPanel createRowsPanel(ExploreModel& model);
[[nodiscard]] ToolPanel createMapPanel(ExploreModel& model);

/// A row of `controls` for a panel's header.
[[nodiscard]] QWidget* createControlRow(std::initializer_list<QWidget*> controls);
[[nodiscard]] QToolButton* createIconButton(const char* objectName, const QString& iconName, const QString& toolTip);
[[nodiscard]] QLineEdit* createSearchField(const char* objectName, const QString& iconName, const QString& placeholder);
/// Its width does not depend on its items, so that filling it with thousands measures none.
[[nodiscard]] QComboBox* createCompactComboBox(const char* objectName, const QString& toolTip, int characterCount);

} // namespace taskscape
