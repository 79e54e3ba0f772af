#pragma once

#include "ui/state/task_list.h"

class QWidget;

namespace taskscape {

// Each returns at once, and changes the list only if the user accepts.

/// Keeps some classes, renames or joins them, or takes them from an attribute.
void editClasses(QWidget* parent, TaskList& tasks, const LoadedTask& task);
void showSplitDialog(QWidget* parent, TaskList& tasks, const LoadedTask& task);
void mergeTasks(QWidget* parent, TaskList& tasks, const std::vector<LoadedTask>& parts);

} // namespace taskscape
