#pragma once

#include "core/base/view.h"

namespace taskscape {

/// Rows given to the scans are padded to a multiple of this; an infinite price keeps the padding out of every result.
inline constexpr Index scanPadding = 64;

/// costs[j] = factor * dots[j] + rowTerm + columnTerms[j]. `costs` may be `dots`.
void costsFromDots(const float* dots, float factor, float rowTerm, const float* columnTerms, float* costs, Index count);
void costsFromDots(const double* dots, double factor, double rowTerm, const double* columnTerms, float* costs,
                   Index count);

/// minima[b] = the least costs[j] + prices[j] with j % buckets == b. `buckets` is a multiple of `scanPadding`.
void bucketMinima(const float* costs, const float* prices, Index count, float* minima, Index buckets);

/// least[j] = min(least[j], costs[j] - potential)
void lowerTo(float* least, const float* costs, float potential, Index count);

/// Lists each j with costs[j] + prices[j] < threshold, in order, and returns how many there are.
/// `columns` needs room for count + 1.
Index collectBelow(const float* costs, const float* prices, Index count, float threshold, std::int32_t* columns);

/// weights[j] = exp((least - costs[j] - prices[j]) / epsilon), and at least exp(-50). Returns that least sum.
float weighFromLeast(const float* costs, const float* prices, Index count, float epsilon, float* weights);

/// One row of a Sinkhorn step. Returns the total of weights[j] * factors[j], and adds mass * weights / total to `sums`.
float spreadMass(const float* weights, const float* factors, Index count, float mass, float* sums);

} // namespace taskscape
