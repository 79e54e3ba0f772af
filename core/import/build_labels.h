#pragma once

#include "core/import/input_table.h"

namespace taskscape {

/// Sets the dataset's labels from the columns that its schema gives the role Label: classes, a regression target's
/// bins, or the distinct sets of tags, in which case each tag also becomes an attribute.
void addLabels(Dataset& dataset, const InputTable& input);

/// Gives the spellings of one value its most frequent one, in all of these columns: "Setosa" and "setosa", or "<=50K"
/// and "<=50K.". Short names such as "a" and "A" stay apart if one column has both. Returns whether each changed.
[[nodiscard]] std::vector<bool> unifySpellings(const std::vector<Labels*>& columns);

} // namespace taskscape
