#pragma once

#include "core/import/column_groups.h"

namespace taskscape {

/// The index of the group that labels the family's inputs, from its name, its values and its position in each; or of
/// several, if each marks one tag. Empty if no column could be the label. `isCandidate` selects the groups to consider.
/// With `byNameOnly`, values alone choose nothing. Throws InputError that lists the candidates if the evidence is weak.
[[nodiscard]] Indices findLabelGroups(const TableFamily& family, const std::vector<InputPtr>& inputs,
                                      const std::function<bool(const ColumnGroup&)>& isCandidate, bool byNameOnly);

/// Whether each value of `left` goes with one value of `right`.
[[nodiscard]] bool determines(const TableColumn& left, const TableColumn& right);

} // namespace taskscape
