#pragma once

#include "core/import/column_groups.h"

namespace taskscape {

/// A text column with more values than this is not one-hot encoded unless the user asks.
inline constexpr Index maxCategoryCount = 1000;

/// Sets the role that the group has unless it is the label, from its name and its values in every input.
void inferRole(ColumnGroup& group);

/// Marks the numeric groups that are a numbered block of like scale, such as pixels or an embedding.
void markSharedUnits(TableFamily& family);

} // namespace taskscape
