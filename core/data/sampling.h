#pragma once

#include "core/data/dataset.h"

namespace taskscape {

enum class Sampling {
    /// Each class in proportion to its size, and none left out while there are as many rows as classes.
    Stratified,
    /// The first rows of the file.
    First,
    /// The same number of rows from every class of every task.
    Matched,
};

/// What the pseudo-random draw of a row depends on, besides the seed.
enum class SamplingKey {
    /// As `Values`, and datasets whose rows correspond one to one get corresponding samples.
    Auto,
    /// The row's values, so that a shuffled copy gets the same sample. A deferred dataset falls back to `Position`.
    Values,
    /// The row's index and the sequence of classes, so that datasets with the same labels get the same row indices.
    Position,
};

struct FeatureSpace;

struct SamplingOptions {
    /// The most rows a task; 0 means all.
    Index samples = 10000;
    Sampling sampling = Sampling::Stratified;
    std::uint64_t seed = 0;
    SamplingKey key = SamplingKey::Auto;
};

/// How many rows `sampleRows` takes. `perClass` is for matched sampling.
[[nodiscard]] Index sampledCount(const Dataset& dataset, const SamplingOptions& options, Index perClass);

/// The rows a class that every dataset can give within the limit.
[[nodiscard]] Index matchedRowsPerClass(const std::vector<NamedDataset>& datasets, const SamplingOptions& options);

/// The indices of the sampled rows, ascending. They do not depend on the dataset's name, format or class names.
[[nodiscard]] Indices sampleRows(const Dataset& dataset, const SamplingOptions& options, Index perClass = 0);

/// The same for each dataset of a run. A table's rows are keyed by the columns of `space`, in that order.
[[nodiscard]] std::vector<Indices> sampleDatasets(const std::vector<NamedDataset>& datasets, const FeatureSpace& space,
                                                  const SamplingOptions& options, Index perClass);

/// Whole shares of `total` in proportion to `sizes`, none above its size, and none 0 if there is enough for all.
[[nodiscard]] std::vector<Index> proportionalShares(const std::vector<Index>& sizes, Index total);

} // namespace taskscape
