#pragma once

#include "core/formats/nested_column.h"

#include <simdjson.h>

#include <map>

namespace taskscape {

/// The cells of one column of JSON, whose type is known only once all have been seen.
class JsonColumn {
public:
    explicit JsonColumn(std::string name) : m_name(std::move(name)) {}

    [[nodiscard]] const std::string& getName() const { return m_name; }
    [[nodiscard]] Index rowCount() const { return getLevelSize(0); }
    [[nodiscard]] bool hasOnlyNulls() const { return m_listLengths.empty() && !hasValues() && m_problem.empty(); }

    /// Appends one row, which is no object.
    void appendCell(simdjson::dom::element cell) { appendValue(cell, 0); }
    /// Appends nulls until it has `count` rows.
    void padRows(Index count);
    /// Appends all rows of the same column from a later part of the file.
    void appendRows(JsonColumn other);
    [[nodiscard]] NestedColumn finish() &&;

private:
    [[nodiscard]] bool hasValues() const { return m_numberCount + m_textCount > 0; }
    [[nodiscard]] Index getLevelSize(std::size_t level) const;
    void appendValue(simdjson::dom::element value, std::size_t level);
    void appendText(std::string_view text);
    void appendNull(std::size_t level);
    /// Turns the innermost values into null lists. Returns false if any of them is not null.
    bool addListLevel();
    /// For a column of numbers and text: sets the stray cells, or returns false if it is text.
    bool resolveMixedValues(const Labels& texts, TableColumn& column);

    std::string m_name;
    std::vector<Indices> m_listLengths;
    /// One for each innermost value; NaN for a null or text.
    std::vector<double> m_numbers;
    /// The texts among the innermost values, and the index of each in `m_numbers`.
    TextEncoder m_texts;
    std::vector<Index> m_textIndices;
    Index m_numberCount = 0;
    Index m_textCount = 0;
    bool m_isInteger = true;
    std::string m_problem;
};

/// Collects JSON values into columns, which are in the order of their first appearance.
class JsonTableBuilder {
public:
    explicit JsonTableBuilder(std::string source) : m_source(std::move(source)) {}

    [[nodiscard]] Index rowCount() const { return m_rowCount; }

    /// Sets a cell, or one for each member of an object, under "name.member". A column's rows must be set in order.
    void setCell(Index row, std::string_view name, simdjson::dom::element value);
    /// Sets a row from an object's members, from an array's elements by index, or from one value.
    void setRecord(Index row, simdjson::dom::element record);
    /// Appends the rows of a later part of the file.
    void appendRows(JsonTableBuilder other);
    [[nodiscard]] Contents finish() &&;

private:
    void setCellAtPath(Index row, simdjson::dom::element value);
    JsonColumn& findOrAddColumn(const std::string& name);

    std::string m_source;
    std::vector<JsonColumn> m_columns;
    std::map<std::string, std::size_t> m_columnIndices;
    /// Records usually repeat their keys in order, so this column is tried first.
    std::size_t m_nextColumn = 0;
    /// The name of the cell that is being set.
    std::string m_path;
    Index m_rowCount = 0;
    bool m_hasKeys = false;
    /// For each key that a record repeats, the number of values that were left out.
    std::map<std::string, Index> m_duplicateCounts;
};

} // namespace taskscape
