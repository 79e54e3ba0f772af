#pragma once

#include "core/import/column_groups.h"

namespace taskscape {

/// Decides which of `candidates`, the groups with no stated role that are not labels, are text to encode. Any other
/// with the role Text is ignored. `otherFeatures` are the family's feature groups of other roles.
void chooseTextColumns(const std::vector<ColumnGroup*>& candidates, const std::vector<ColumnGroup*>& otherFeatures,
                       bool hasStatedText);

} // namespace taskscape
