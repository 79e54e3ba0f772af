#pragma once

#include "core/data/features.h"
#include "core/data/labels.h"
#include "core/data/schema.h"

#include <optional>

namespace taskscape {

enum class ColumnType {
    Number,
    Text,
    /// A list of tags in each row, stored as text with `tagSeparator` between them.
    TagList,
    /// The same number of values in each row.
    Vector,
    /// A type that cannot be used. It is reported, never dropped.
    Unsupported,
};

inline constexpr char tagSeparator = '|';

/// A cell that holds text in a column of numbers.
struct StrayCell {
    std::int32_t row = 0;
    std::string text;
};

/// One typed column. Readers fill it from what the file states, and infer no role.
struct TableColumn {
    std::string name;
    ColumnType type = ColumnType::Number;
    /// For Number (one value in each row) and Vector. A missing value is NaN.
    FeaturesPtr numbers = {};
    /// For Text and TagList. The names are distinct, but in any order. A missing value is `noLabel`.
    Labels texts = {};
    /// For Number, by ascending row. They are NaN in `numbers`.
    std::vector<StrayCell> strayCells = {};
    /// The line of the first stray cell, from 1; 0 if the format has no lines.
    Index firstStrayLine = 0;
    /// A role that the file itself states: Time for a timestamp type, Identifier for a pandas index, Categorical for a
    /// nominal or dictionary type (which may still be chosen as the label), Label for a flagged class column.
    std::optional<ColumnRole> declaredRole = {};
    /// For Unsupported: a phrase such as "has lists of different lengths".
    std::string problem = {};
    /// For Number: the unit that followed the number in each cell, such as "kg".
    std::string unit = {};
    /// NumPy's name for the type of its numbers in the file, such as "i4"; empty if the format has no types.
    std::string storedType = {};
    /// For Text that the file stores as numbers: the name of each number from 0.
    std::vector<std::string> valueNames = {};
    /// From a verbatim read, by ascending row: the cells whose text does not follow from their value, such as "007" and
    /// "NA". The decimal mark of a number is a point.
    std::vector<StrayCell> spellings = {};
    /// From a verbatim read: the serialised Arrow type of the times or the decimals that `texts` spell.
    std::string arrowType = {};

    /// One value for each row: NaN where a cell is missing or is not a number.
    [[nodiscard]] Vector toNumbers() const;
    /// The cells as classes in natural order, including stray cells.
    [[nodiscard]] Labels toLabels() const;
};

/// Columns of equal length, as in a CSV or a Parquet file.
struct Table {
    Index rowCount = 0;
    std::vector<TableColumn> columns = {};
    /// If false, the columns are named "0", "1" and so on.
    bool hasHeader = true;

    [[nodiscard]] Index columnCount() const { return std::ssize(columns); }
    [[nodiscard]] std::vector<std::string> getColumnNames() const;
};

/// Builds a dictionary-encoded text column, one cell at a time.
class TextEncoder {
public:
    void append(std::string_view text);
    void appendMissing() { m_codes.push_back(noLabel); }
    /// Appends all rows of another dictionary.
    void append(const Labels& texts);
    [[nodiscard]] Labels finish() &&;

private:
    [[nodiscard]] std::int32_t findOrInsert(std::string_view text);

    Indices m_codes;
    std::vector<std::string> m_names;
    /// An open-addressing hash table of indices into `m_names`, each with its hash.
    std::vector<std::pair<std::int32_t, std::uint32_t>> m_slots;
};

} // namespace taskscape
