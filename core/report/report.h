#pragma once

#include "core/analysis/result.h"

#include <variant>

namespace taskscape {

/// One value of a report. `missing` stands for none, which is null in JSON.
using Datum = std::variant<double, Index, bool, std::string>;

struct ResultTable {
    struct Heading {
        /// In JSON and CSV.
        std::string key;
        /// For a reader. If it is empty, the column is left out of printed tables.
        std::string title;
    };
    std::string key;
    std::vector<Heading> headings;
    std::vector<std::vector<Datum>> rows = {};
    /// Whether it is only for a file, and is not printed.
    bool isLong = false;
    /// Whether JSON has a list for each column, rather than an object for each row.
    bool isColumnar = false;
    /// The number of rows that are printed.
    std::size_t maxPrintedRows = SIZE_MAX;
};

/// Rows of one of a result's tasks, by their ascending numbers in its file.
struct TaskRows {
    Index task = 0;
    Indices fileRows;
};

/// A query's result in words and numbers. In every format, a name stays text, whatever it holds.
struct Report {
    std::string summary = {};
    std::vector<std::pair<std::string, Datum>> facts = {};
    std::vector<ResultTable> tables = {};
    /// The rows that the query chose to train on, if it chooses any.
    std::vector<TaskRows> chosenRows = {};
};

/// The rows and columns of each table that are printed.
[[nodiscard]] std::vector<ResultTable> getPrintedTables(const std::vector<ResultTable>& tables);

/// Four significant digits, and nothing for a missing value.
[[nodiscard]] std::string shortText(const Datum& datum);
/// "p = 0.03"
[[nodiscard]] std::string formatPValue(double p);
/// "quick budget"
[[nodiscard]] std::string formatBudget(const Result& result);
/// A method's title without its exponent: "OTDD".
[[nodiscard]] std::string getPlainTitle(Method method);

/// With full precision. A name that a spreadsheet would run as a formula gets a leading apostrophe.
[[nodiscard]] std::string formatCsv(const ResultTable& table, char separator = ',');
/// A tabular that needs no package.
[[nodiscard]] std::string formatLatex(const ResultTable& table);
/// The summary as "verdict", the facts, and each table as a list of objects; with the result's diagnostics and
/// provenance, if there is a result.
[[nodiscard]] std::string formatJson(const Report& report, const Result* result,
                                     const OptionFormatter& formatOption = formatCommandLineOption);

} // namespace taskscape
