#pragma once

#include "core/persistence/save_plan.h"

namespace taskscape {

/// The batch's rows of an array, as stored. They are NaN if the part lacks the column.
[[nodiscard]] Features readArrayRows(const SavedColumn& column, const RowBatch& batch, const Progress& progress);

/// The stored values as elements of `type`, in C order. Throws InputError, naming `name`, for an integer that reading
/// has rounded.
[[nodiscard]] std::string encodeElements(const Features& values, const ElementType& type, const std::string& name);

/// The batch's cells of a column with one number in each row, as elements of `type`. A missing integer is 0.
[[nodiscard]] std::string encodeNumberCells(const SavedColumn& column, const ElementType& type, const RowBatch& batch);

[[nodiscard]] bool isMissingCell(const SourceColumn& source, std::int32_t row);

/// The cell as its source spells it; empty if it is missing. It is valid until `buffer` changes.
[[nodiscard]] std::string_view getCellText(const SourceColumn& source, std::int32_t row, std::string& buffer);

} // namespace taskscape
