#pragma once

#include <optional>
#include <string>
#include <vector>

namespace taskscape {

struct Dialect {
    /// A space stands for any run of blanks.
    char separator = ',';
    /// '.', ',', or 0 while nothing says which.
    char decimal = 0;
    /// Whether a quote is an ordinary character, as in tab-separated sentences.
    bool hasLiteralQuotes = false;
    /// Whether the file is in the dialect of saved rows: every record is a row, a quoted cell is exactly its text, and
    /// an apostrophe guards a cell that `needsFormulaGuard`.
    bool isExact = false;
};

/// Walks the cells of delimited text, with RFC 4180's quotes and any line ending.
class CellCursor {
public:
    CellCursor(std::string_view text, const Dialect& dialect)
        : m_place(text.data()), m_end(text.data() + text.size()), m_separator(dialect.separator),
          m_hasLiteralQuotes(dialect.hasLiteralQuotes), m_isExact(dialect.isExact)
    {
    }

    /// Moves to the next line that is not empty, if there is one.
    bool startRecord();
    [[nodiscard]] bool hasCell() const { return m_hasCell; }
    /// Without quotes and the blanks around it. It lasts until the next call.
    std::string_view cell();
    /// Takes the cell only if it is a plain number, which nearly all are.
    bool plainNumber(char decimal, double& value);
    /// The rest of the record's cells.
    std::vector<std::string> cells();

    /// Whether the next cell is text, whatever it spells.
    [[nodiscard]] bool isAtExactText() const { return m_isExact && m_hasCell && m_place != m_end && *m_place == '"'; }

    [[nodiscard]] const char* place() const { return m_place; }
    /// The quote that is never closed, if one has been met.
    [[nodiscard]] const char* openQuote() const { return m_openQuote; }

private:
    [[nodiscard]] bool endsCell(const char* place) const
    {
        return place == m_end || *place == m_separator || *place == '\n' || *place == '\r' ||
               (m_separator == ' ' && *place == '\t');
    }
    void skipBlanks();
    void passSeparator();

    const char* m_place;
    const char* m_end;
    char m_separator;
    bool m_hasLiteralQuotes;
    bool m_isExact;
    bool m_hasCell = false;
    const char* m_openQuote = nullptr;
    std::string m_unquoted;
};

/// Whether every line of tab-separated `text` is one record, with a cell that starts with a quote but is not quoted.
[[nodiscard]] bool detectLiteralQuotes(std::string_view text);

/// "", "NA", "?" and the like. In a column of numbers, more spellings count, such as "None" and "-".
[[nodiscard]] bool isEmptyMark(std::string_view cell, bool amongNumbers);

/// A number as people write one: "1 234,5", "+3", "(2.5)", "12%", "$4", "TRUE". NaN for an empty mark.
[[nodiscard]] std::optional<double> writtenNumber(std::string_view cell, char decimal);

/// Whether a spreadsheet would run the cell as a formula, or the cell is such a one behind apostrophes.
[[nodiscard]] bool needsFormulaGuard(std::string_view cell);

/// The decimal mark that the cell must have; or 0, as for "12" and "1,234".
[[nodiscard]] char getDecimalMark(std::string_view cell);

} // namespace taskscape
