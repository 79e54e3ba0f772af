#pragma once

#include "core/formats/contents.h"

#include <variant>

namespace taskscape {

/// The length of a list that is null.
inline constexpr std::int32_t nullListLength = -1;

/// A column whose cells may be lists, as Arrow and JSON have them: the lists' lengths, and their values end to end.
struct NestedColumn {
    /// Its type is that of the innermost values: Number, Text or Unsupported. Its `numbers` is unused.
    TableColumn column;
    /// For Number, with one value in each row.
    Features numbers = {};
    /// Whether the numbers have an integer type, so that ragged lists of them are tags.
    bool isInteger = false;
    /// For each level of lists, outermost first. A level has one length for each element of the level above.
    std::vector<Indices> listLengths = {};
};

using ColumnOrArray = std::variant<TableColumn, StoredArray>;

/// Lists of numbers of one length give a Vector, or an array if they are nested; a null list is NaN. Lists of text and
/// ragged lists of integers give a TagList. Other lists give an Unsupported column.
[[nodiscard]] ColumnOrArray resolveLists(NestedColumn nested, const std::string& source);

/// The columns go into `table` in order, and the arrays beside it.
[[nodiscard]] Contents makeTableContents(Index rowCount, std::vector<ColumnOrArray> columns);

[[nodiscard]] inline TableColumn makeUnsupportedColumn(std::string name, std::string problem)
{
    return {.name = std::move(name), .type = ColumnType::Unsupported, .problem = std::move(problem)};
}

} // namespace taskscape
