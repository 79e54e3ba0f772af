#include "core/backend/cpu/top_k.h"

#include "core/backend/select_by_rank.h"
#include "core/kernels/scan.h"

#include <algorithm>
#include <cmath>

namespace taskscape {

void selectRowTopK(Index row, const float* costs, const float* prices, Index columnCount, TopKTable& table)
{
    const Index capacity = table.capacity;
    const Index paddedCount = roundUp(columnCount, scanPadding);
    thread_local Buffer<float> valueBuffer;
    thread_local Buffer<std::int32_t> columnBuffer;
    float* values = valueBuffer.reserve(paddedCount);
    std::int32_t* columns = columnBuffer.reserve(paddedCount + 1);
    const auto getValue = [&](std::int32_t column) { return costs[column] + prices[column]; };

    // Of b buckets, the minimum of rank r has about -b log(1 - r / b) values at or below it.
    float lowerBound = HUGE_VALF;
    if (capacity < columnCount) {
        bucketMinima(costs, prices, paddedCount, values, capacity);
        const double rankFraction = 0.63 * (1 - 1.9 / std::sqrt(static_cast<double>(capacity)));
        lowerBound = selectByRank(values, capacity, static_cast<Index>(rankFraction * static_cast<double>(capacity)));
    }
    const Index foundCount = collectBelow(costs, prices, paddedCount, std::nextafter(lowerBound, HUGE_VALF), columns);

    CandidateArc* list = table.arcs.data() + row * capacity;
    Index size = 0;
    const auto append = [&](std::int32_t column) { list[size++] = {column, costs[column]}; };
    if (foundCount <= capacity) {
        std::for_each(columns, columns + foundCount, append);
    } else {
        std::transform(columns, columns + foundCount, values, getValue);
        lowerBound = selectByRank(values, foundCount, capacity - 1);
        for (Index k = 0; k < foundCount; ++k) {
            if (getValue(columns[k]) < lowerBound)
                append(columns[k]);
        }
        // Rows start at different offsets among the ties, so that they do not all bid for the same few columns.
        const Index start = row * foundCount / std::ssize(table.sizes);
        for (Index k = start; size < capacity; k = k + 1 == foundCount ? 0 : k + 1) {
            if (getValue(columns[k]) == lowerBound)
                append(columns[k]);
        }
    }
    table.sizes[row] = static_cast<std::int32_t>(size);
    table.lowerBounds[row] = lowerBound;
}

void StreamingTopK::reset(Index capacity, Index columnCount, Index stripeWidth)
{
    m_lowest.reset(HUGE_VALF, 2 * capacity + stripeWidth);
    m_capacity = capacity;
    m_columnCount = columnCount;
    m_maxSize = 0;
    m_hasManyTies = false;
}

void StreamingTopK::addStripe(Index firstColumn, std::span<const float> costs, const float* prices)
{
    thread_local Buffer<std::int32_t> buffer;
    std::int32_t* offsets = buffer.reserve(std::ssize(costs) + 1);
    prices += firstColumn;
    const Index foundCount = collectBelow(costs.data(), prices, std::ssize(costs), m_lowest.getThreshold(), offsets);
    for (const std::int32_t offset : std::span(offsets, foundCount))
        m_lowest.add({static_cast<std::int32_t>(firstColumn + offset), costs[offset]}, costs[offset] + prices[offset]);

    const Index endColumn = firstColumn + std::ssize(costs);
    const bool isLast = endColumn >= m_columnCount;
    if (m_lowest.size() <= m_maxSize && !isLast)
        return;
    // The expected number of the row's final arcs so far, plus two standard deviations.
    const double expectedCount = 0.8 * static_cast<double>(m_capacity * endColumn) / static_cast<double>(m_columnCount);
    const Index targetCount =
        std::min(static_cast<Index>(expectedCount + 2 * std::sqrt(expectedCount)) + 4, m_capacity - m_capacity / 8);
    m_maxSize = isLast ? m_capacity : 2 * targetCount;
    if (m_lowest.size() > m_maxSize)
        m_hasManyTies = m_lowest.keepLowest(targetCount, targetCount / 8) > targetCount / 2;
}

} // namespace taskscape
