#pragma once

#include "core/numerics/rank_correlation.h"
#include "core/queries/query.h"

namespace taskscape {

struct SweepOptions {
    /// An option's name, or "tasks" for the number of tasks that are compared.
    std::string option = "samples";
    /// With commas; empty for a default series.
    std::string values = {};
    Index seedCount = 3;
    /// In each task, unless that is what varies.
    Index maxRowCount = 1000;
};

/// Over the seeds.
struct SweepPoint {
    std::string value;
    /// The mean over the pairs.
    Spread otdd;
    Spread wte;
    /// Of WTE^2 against OTDD^2: Pearson's r, which needs three tasks, and the mean relative difference.
    Spread pearson;
    Spread difference;
    /// Each method alone, with its label distances, and no cache.
    Spread otddSeconds;
    Spread wteSeconds;
};

struct SweepResult {
    SweepOptions options;
    std::vector<SweepPoint> points;
};

/// Runs the result's datasets again for each value and seed. Throws InputError on a bad option or value.
[[nodiscard]] SweepResult sweepOption(const Result& result, const SweepOptions& request,
                                      const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const SweepResult& sweep);
[[nodiscard]] Figure makeFigure(const Result& result, const SweepResult& sweep);
[[nodiscard]] QueryInfo defineSweepQuery();

} // namespace taskscape
