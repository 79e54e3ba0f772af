#pragma once

#include "core/formats/contents.h"
#include "core/formats/csv_shape.h"

namespace taskscape {

/// Reads `shape.body`, which lies within `text`, into typed columns. Every line that is not read as a row is counted in
/// a diagnostic. Throws InputError, naming the line, if a row has too many cells or an unclosed quote.
[[nodiscard]] Contents readDelimitedRows(std::string_view text, CsvShape shape, const std::string& source,
                                         const Progress& progress);

/// Nothing unless the text starts with the three header lines of Orange's .tab format.
[[nodiscard]] std::optional<Contents> readOrangeTable(std::string_view text, const std::string& source,
                                                      const ReadContext& reading);

/// Nothing unless the text starts with an ARFF header.
[[nodiscard]] std::optional<Contents> readArffTable(std::string_view text, const std::string& source,
                                                    const ReadContext& reading);

} // namespace taskscape
