#pragma once

#include "core/explore/sample_table.h"

namespace taskscape {

struct RowQuery {
    /// If set, only these rows are candidates.
    std::shared_ptr<const RowMask> scope = {};
    /// Conditions with commas or "and" between them, all of which a row must meet. Each is `COLUMN OP VALUE`, where OP
    /// is one of = != < <= > >= and ~ (contains); `COLUMN is missing`; `COLUMN is not missing`; or text that any text
    /// column contains. Letter case is ignored, and double quotes protect commas and operators.
    std::string filter = {};
    std::optional<Index> sortColumn = {};
    bool isDescending = false;
};

/// The rows that a query keeps, in its order.
struct RowOrder {
    Indices rows;
    /// For each row of the table, its index in `rows`, or -1.
    Indices positions;
    /// After a similarity search, the cosine similarity of each row of the table that is in `rows`; otherwise empty.
    std::vector<float> similarities = {};
};

/// The sort is stable, with missing values last in both directions. Throws InputError if the filter is invalid.
[[nodiscard]] RowOrder runRowQuery(const SampleTable& table, const RowQuery& query, const Progress& progress = {});

/// The conditions of `filter` that are only text to search for, without their quotes.
[[nodiscard]] std::vector<std::string> listSearchTerms(const SampleTable& table, std::string_view filter);

/// The filter condition `COLUMN OP VALUE`, with quotes where they are needed.
[[nodiscard]] std::string formatCondition(std::string_view column, std::string_view comparison, std::string_view value);

/// A header line and `rows` as tab-separated text.
[[nodiscard]] std::string formatRowsAsText(const SampleTable& table, const Indices& rows,
                                           const Progress& progress = {});

} // namespace taskscape
