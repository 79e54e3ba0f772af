#pragma once

#include "core/formats/csv_cells.h"
#include "core/formats/read_options.h"

namespace taskscape {

/// How a piece of delimited text is laid out, as its first lines show.
struct CsvShape {
    Dialect dialect;
    /// The header's cells as they are written, if there is one.
    std::vector<std::string> header;
    /// For each column, whether it holds text.
    std::vector<bool> isText;
    /// From the first row of data on.
    std::string_view body;
    /// The start of each record above the data, except the header.
    std::vector<const char*> titleRecords = {};
    /// Whether to fill `TableColumn::spellings`.
    bool keepsSpellings = false;
};

/// Throws InputError if there is no table in it, or its decimal mark could be either.
[[nodiscard]] CsvShape shapeOfCsv(std::string_view text, const ReadOptions& options, const std::string& source);

} // namespace taskscape
