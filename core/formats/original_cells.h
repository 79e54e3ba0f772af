#pragma once

#include "core/formats/table.h"
#include "core/store/array.h"

namespace taskscape {

/// Appends the shortest text that parses to exactly `value`.
void appendNumber(std::string& text, double value);

/// The text of a cell in the source: that of a text cell, a stray cell or an entry of `spellings`. Null for a number
/// that `appendNumber` reproduces, and for an empty cell.
[[nodiscard]] const std::string* findOriginalText(const TableColumn& column, std::int32_t row);

/// The type that holds every cell of `column` unchanged: its stored type, or else bool, int64, uint64 or float64. It is
/// Utf8 if a number would drop something, such as leading zeros or a currency sign.
[[nodiscard]] ElementType inferOriginalType(const TableColumn& column);

/// Every cell as its text in the source. A missing value is `noLabel`.
[[nodiscard]] Labels getOriginalTexts(const TableColumn& column);

/// NumPy's name for a numeric type, such as "f4", without a byte order.
[[nodiscard]] std::string formatNumpyType(const ElementType& type);

} // namespace taskscape
