#pragma once

#include "core/data/columns.h"

namespace taskscape {

/// One feature of the common space, in terms of the shared columns.
struct EncodedFeature {
    /// The values are stored in libraries.
    enum class Kind {
        Value = 0,
        /// 1 where the column has the code `parameter`, and otherwise 0.
        Category = 1,
        /// 1 where any of `parameter` columns from `column` on is missing, and otherwise 0.
        MissingIndicator = 2,
    };
    Kind kind = Kind::Value;
    std::int32_t column = 0;
    std::int32_t parameter = 0;
};

/// How the shared columns of all tables become features. Both lists are empty if no input is a table.
struct TableEncoding {
    /// For each shared column, with the categories and the missing values of all tables.
    std::vector<Column> columns = {};
    std::vector<EncodedFeature> features = {};
};

/// Numeric columns come first, then one feature for each category, and then, with `addsIndicators`, one for each column
/// with a missing value. Throws InputError if a column is numeric in one dataset and categorical in another.
[[nodiscard]] TableEncoding fitTableEncoding(const std::vector<NamedDataset>& datasets, const SharedColumns& shared,
                                             bool addsIndicators);

/// Takes rows of the dataset to the shared columns, with its category codes replaced by the encoding's. Reports the
/// columns and categories that the encoding lacks, as a library's can.
[[nodiscard]] Features alignColumns(Features rows, const Dataset& dataset, const SharedColumns& shared,
                                    const TableEncoding& encoding, Diagnostics& diagnostics);

/// Takes aligned rows to the encoding's features. Missing numbers stay missing, and text has no feature here.
[[nodiscard]] Features encodeColumns(Features aligned, const TableEncoding& encoding);

} // namespace taskscape
