#pragma once

#include "core/explore/sample_table.h"

namespace taskscape {

/// The distribution of a field in each task, over common bins.
struct FieldSummary {
    /// Tasks × bins: the fraction of each task's values that are in the bin. A task without the field has zeros.
    Matrix fractions;
    /// For a numeric field, one more than the bins. Bin k is [edges[k], edges[k + 1]).
    std::vector<double> edges;
    /// For a categorical field, each bin's value: the most frequent ones, in natural order.
    std::vector<std::string> categories;
    Index distinctCount = 0;
    /// Of a numeric field; NaN if it has no values.
    double minimum = missing;
    double maximum = missing;
    /// By task. The values include the missing ones.
    Vector missingCounts;
    Vector valueCounts;
};

/// Reads every row; but for a vector or an image, all entries of a sample of rows. It may read from disk.
[[nodiscard]] FieldSummary summariseField(const SampleTable& table, Index fieldIndex, const Progress& progress = {});

/// The filter that keeps the rows of one bin of a field with one entry.
[[nodiscard]] std::string formatBinFilter(const SampleField& field, const FieldSummary& summary, Index bin);

} // namespace taskscape
