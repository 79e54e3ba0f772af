#pragma once

#include "core/queries/resample.h"

namespace taskscape {

struct OrderOptions {
    /// By default the result's leading one.
    std::optional<Method> method = {};
    /// Whether to maximise the sum of the steps rather than minimise it.
    bool longest = false;
    /// The name of the task that must come first, if any must.
    std::string first = {};
    /// 0 for the number with the best silhouette.
    Index groupCount = 0;
    /// A count of 0 leaves the order untested.
    ResamplingOptions resampling = {10, 500};
};

struct OrderResult {
    OrderOptions options;
    Method method = Method::Otdd;
    Indices path;
    /// The distance, not its square, from each task to the next.
    std::vector<double> steps;
    double length = 0;
    /// Of a random order, on average.
    double randomLength = 0;
    bool isExact = false;
    /// Each task's group.
    Indices groups;
    double silhouette = 0;

    // Over the resamples.
    /// The fraction whose own best order is this one, and for each step the fraction whose best order has it.
    double sameOrder = missing;
    std::vector<double> stepSupport;
    /// By how much this order is worse than a resample's own best, on average, as a fraction of that.
    double excess = missing;
};

/// Throws InputError unless the result has that method's value for every pair.
[[nodiscard]] OrderResult orderTasks(const Result& result, const OrderOptions& options,
                                     const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const OrderResult& order);
[[nodiscard]] Figure makeFigure(const Result& result, const OrderResult& order);
[[nodiscard]] QueryInfo defineOrderQuery();

} // namespace taskscape
