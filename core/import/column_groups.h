#pragma once

#include "core/import/input_table.h"

namespace taskscape {

/// One input's column, and a summary of its values.
struct ProfiledColumn {
    Index input = 0;
    Index index = 0;
    const TableColumn* column = nullptr;
    /// The cells that hold a finite number, and those that hold text.
    Index numberCount = 0;
    Index textCount = 0;
    double minimum = HUGE_VAL;
    double maximum = -HUGE_VAL;
    bool isWhole = true;

    [[nodiscard]] Index valueCount() const { return numberCount + textCount; }
    /// Stops counting above `limit`.
    [[nodiscard]] Index countDistinct(Index limit) const;
    /// Whether it holds text or whole numbers, with several values that rows share.
    [[nodiscard]] bool hasRepeatedValues() const;
};

[[nodiscard]] ProfiledColumn profileColumn(const TableColumn& column, Index input = 0, Index index = 0);

/// The same column in each input that has it. It gets one role.
struct ColumnGroup {
    /// Empty if no input names it.
    std::string name;
    std::vector<ProfiledColumn> members = {};
    ColumnRole role = ColumnRole::Numeric;
    /// As in `ColumnSchema`.
    std::string reason = {};
    bool sharesUnit = false;
    /// Whether most of its cells are text, or codes.
    bool isText = false;

    /// Null if the input lacks the column.
    [[nodiscard]] const ProfiledColumn* findMember(Index input) const;
    [[nodiscard]] Index sum(Index ProfiledColumn::* count) const;
    [[nodiscard]] double getMinimum() const;
    [[nodiscard]] double getMaximum() const;
    [[nodiscard]] bool isWhole() const;
};

/// Inputs with mostly the same columns. Unrelated tables in one run are inferred apart.
struct TableFamily {
    /// The widest is first.
    Indices inputs;
    std::vector<ColumnGroup> groups;
    bool hasHeader = true;
};

/// Matches columns by name, whatever their order, case and punctuation; or by position if a table has no header.
/// The result points into `inputs`.
[[nodiscard]] std::vector<TableFamily> groupColumns(const std::vector<InputPtr>& inputs, const Progress& progress);

} // namespace taskscape
