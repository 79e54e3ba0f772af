#pragma once

#include "core/formats/contents.h"

#include <simdjson.h>

namespace taskscape {

/// Reads the table in a document that is one object: wrapped records, an array for each column, or pandas' orients
/// "split", "table", "columns" and "index". Throws InputError if it holds no table, or several.
[[nodiscard]] Contents readJsonObjectTable(simdjson::dom::object root, const std::string& source,
                                           const ReadContext& reading);

} // namespace taskscape
