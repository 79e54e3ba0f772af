#pragma once

#include "core/data/dataset.h"

namespace taskscape {

enum class ColumnMatch { Names, Shared, Position };

/// The columns that tables are compared by.
struct SharedColumns {
    Index count = 0;
    /// Empty if they are matched by position.
    std::vector<std::string> names = {};
    /// The loose names of the columns that no task uses.
    std::vector<std::string> excludedNames = {};
    /// How they were matched.
    Diagnostics diagnostics = {};
};

/// A name without its case, spaces and punctuation: "Fixed Acidity" and "fixed_acidity" are one column.
[[nodiscard]] std::string looseName(std::string_view name);
/// Loose names, except where that would make two of one table's columns equal.
[[nodiscard]] std::vector<std::string> makeColumnKeys(const std::vector<std::string>& names);
/// A class or a category without its letter case and a final full stop.
[[nodiscard]] std::string makeValueKey(std::string_view value);

/// The index of the name among the others: exactly, or else loosely.
[[nodiscard]] std::optional<Index> findName(const std::vector<std::string>& names, std::string_view name);

/// With `excludesSparseColumns`, a numeric column that is missing in most rows of one table is left out of all.
/// Throws InputError, naming the widths or the unmatched columns, if the tables cannot be matched.
[[nodiscard]] SharedColumns matchColumns(const std::vector<NamedDataset>& datasets, ColumnMatch match,
                                         bool excludesSparseColumns);

/// The dataset's index of each shared column; -1 for one that is all zeros. Throws InputError if it lacks any.
[[nodiscard]] Indices locateColumns(const SharedColumns& shared, const Dataset& dataset);

} // namespace taskscape
