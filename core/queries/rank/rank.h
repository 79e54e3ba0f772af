#pragma once

#include "core/queries/rank/probe.h"
#include "core/queries/resample.h"

namespace taskscape {

struct RankOptions {
    /// Its name; by default the result's target, or else its last task.
    std::string target = {};
    /// The distance; by default the result's leading one.
    std::optional<Method> method = {};
    ResamplingOptions resampling = {};
};

/// A value over the resamples: its mean, and the interval that holds 95% of them.
struct Interval {
    double mean = missing;
    double low = missing;
    double high = missing;
};

struct RankResult {
    struct Source {
        Index task = 0;
        /// Its sampled rows that are also the target's. No other number counts them.
        Index sharedRowCount = 0;
        /// Whether it has hardly any other rows, or the target's rows with small changes. It then has no probe.
        bool isCopy = false;
        /// From all of the source to all of the target, and from half to half.
        double fullDistance = missing;
        Interval distance = {};
        /// The fraction of resamples in which it is the nearest.
        double nearestFraction = 0;
        /// Nothing without labels, or without a common feature space.
        std::optional<ProbeScore> probe = {};
    };
    RankOptions options;
    Index target = 0;
    /// Of `Source::fullDistance`, and of the halves, which are small enough for an exact value.
    Method fullMethod = Method::Otdd;
    Method method = Method::Otdd;
    /// The recommended one, and then from the best probe, with those that teach nothing last; without probes, from the
    /// nearest.
    std::vector<Source> sources = {};
    /// From one half of the target to the other: what a source just like the target would get.
    Interval noiseFloor = {};
    /// In a half of the target.
    Index rowCount = 0;

    /// The first source, if its probe labels the target significantly better than chance; otherwise null.
    [[nodiscard]] const Source* findRecommended() const;
    /// Null if no source has a distance.
    [[nodiscard]] const Source* findNearest() const;
};

[[nodiscard]] RankResult rankSources(const Result& result, const RankOptions& options,
                                     const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const RankResult& ranked);
[[nodiscard]] Figure makeFigure(const Result& result, const RankResult& ranked);
[[nodiscard]] QueryInfo defineRankQuery();

} // namespace taskscape
