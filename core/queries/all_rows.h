#pragma once

#include "core/analysis/analysis.h"

namespace taskscape {

/// A result without matrices, whose tasks are every row of `datasets` before any PCA. It is `result` itself, without
/// ownership, if that is such a result.
[[nodiscard]] ResultPtr loadAllRows(const Result& result, const std::vector<NamedDataset>& datasets,
                                    const ExecutionContext& context);

/// The fraction of a query's progress that `loadAllRows` is worth.
[[nodiscard]] double getLoadFraction(const Result& result, const std::vector<NamedDataset>& datasets);

/// `request` for every row before any PCA, and for no matrix.
[[nodiscard]] Request requestAllRows(Request request);

/// Whether this run option can change the result of a query that uses all rows.
[[nodiscard]] bool affectsAllRows(const OptionInfo& option);

/// The dataset's class for each row of its file; `noLabel` for a row that it lacks.
[[nodiscard]] Indices getLabelsByFileRow(const Dataset& dataset);

/// For each of `names`, the index of the same class in `others`, or `noLabel`. Letter case and surrounding spaces count
/// only where they tell two classes apart.
[[nodiscard]] Indices matchClassNames(const std::vector<std::string>& names, const std::vector<std::string>& others);

} // namespace taskscape
