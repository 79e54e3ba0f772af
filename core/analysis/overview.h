#pragma once

#include "core/analysis/build_tasks.h"

namespace taskscape {

/// Tasks side by side before a run, since equal width does not mean the same space.
struct Overview {
    struct Entry {
        std::string name;
        Index rows = 0;
        /// "28 × 28 grey", "4 features"
        std::string shape;
        /// "0 to 255, bytes"
        std::string range;
        /// For a multi-label target, its tags.
        std::vector<std::string> classes;
        std::vector<std::string> columns;
        std::vector<std::string> attributes;
        Schema schema;
        Diagnostics diagnostics = {};
    };
    std::vector<Entry> entries;
    /// Nothing if there is a `problem`.
    std::optional<FeatureSpace> space;
    /// It may hold option tokens.
    std::string problem;
    /// An upper estimate of a run's peak memory.
    double peakBytes = 0;

    /// The space and the memory in a sentence, or the problem.
    [[nodiscard]] std::string verdict() const;
};

[[nodiscard]] Overview makeOverview(const std::vector<NamedDataset>& datasets, const Options& options);

} // namespace taskscape
