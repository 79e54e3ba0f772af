#pragma once

#include "tests/support/files.h"

namespace taskscape::test {

/// A table's text: the header, unless it is empty, and then the line that `makeLine` gives for each row.
[[nodiscard]] std::string makeTable(const std::string& header, int rowCount,
                                    const std::function<std::string(int)>& makeLine);

/// A value in [0, 10) with two decimals that is never whole, and has no order over the rows.
[[nodiscard]] double makeMeasurement(int row, int column = 0);

/// Saves the tables as "a.csv", "b.csv" and so on, and reads them under one schema.
[[nodiscard]] std::vector<NamedDataset> readTables(const Scratch& directory, const std::vector<std::string>& texts,
                                                   const ReadOptions& options = {});

/// "age:numeric|city:categorical"
[[nodiscard]] QString listRoles(const NamedDataset& named);

/// The diagnostic with this code, or an empty one.
[[nodiscard]] Diagnostic getDiagnostic(const Diagnostics& diagnostics, std::string_view code);

} // namespace taskscape::test
