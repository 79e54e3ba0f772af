#include "core/backend/cuda/scan_checker.h"

#include "core/base/parallel.h"

#include <fmt/format.h>

namespace taskscape {

void throwDeviceFault(const std::string& detail)
{
    throw std::runtime_error(fmt::format(
        "The GPU returned a wrong result: {}. Check the GPU and its driver, or set the device to cpu.", detail));
}

void ScanChecker::checkListedArcs(Index row, std::span<const CandidateArc> arcs, float lowerBound,
                                  std::span<const float> prices) const
{
    for (const CandidateArc& arc : arcs) {
        if (arc.column < 0 || arc.column >= std::ssize(prices) || !(arc.cost + prices[arc.column] <= lowerBound))
            throwDeviceFault(fmt::format("row {} lists column {}, which does not exist or is above its lower bound {}",
                                         row, arc.column, lowerBound));
    }
    checkCost(row, arcs[row % std::ssize(arcs)]);
}

void ScanChecker::checkFullList(Index row, std::span<const CandidateArc> arcs, float lowerBound,
                                std::span<const float> prices) const
{
    std::vector<bool> isListed(prices.size());
    for (const CandidateArc& arc : arcs) {
        checkCost(row, arc);
        isListed[arc.column] = true;
    }
    forEachColumn([&](std::int32_t column) {
        if (!isListed[column] && computeInterval(row, column, prices[column]).max < lowerBound)
            throwDeviceFault(
                fmt::format("row {} omits column {}, which is below its lower bound {}", row, column, lowerBound));
    });
}

void ScanChecker::checkViolations(Index row, const Indices& columns, float threshold,
                                  std::span<const float> prices) const
{
    forEachColumn([&](std::int32_t column) {
        const Interval value = computeInterval(row, column, prices[column]);
        if (std::ranges::binary_search(columns, column) ? value.min >= threshold : value.max < threshold)
            throwDeviceFault(
                fmt::format("row {} has column {} on the wrong side of its threshold {}", row, column, threshold));
    });
}

void ScanChecker::checkColumnMinimum(Index column, std::span<const std::int32_t> rows,
                                     std::span<const float> potentials, float minimum) const
{
    Interval expected{HUGE_VAL, HUGE_VAL};
    for (std::size_t k = 0; k < rows.size(); ++k) {
        const Interval value = computeInterval(rows[k], column, -potentials[k]);
        expected = {std::min(expected.min, value.min), std::min(expected.max, value.max)};
    }
    if (!(minimum >= expected.min && minimum <= expected.max))
        throwDeviceFault(fmt::format("the minimum of column {} is {}, outside [{}, {}]", column, minimum, expected.min,
                                     expected.max));
}

void ScanChecker::checkRow(Index row, const float* costs) const
{
    forEachColumn([&](std::int32_t column) { checkCost(row, {column, costs[column]}); });
}

ScanChecker::Interval ScanChecker::computeInterval(Index row, Index column, float offset) const
{
    // Roundoffs of the group cost, of adding it, and of adding the offset.
    constexpr double relativeError = 2 * std::numeric_limits<float>::epsilon();
    const bool joinsSlackPoints = m_problem.source.isSlackPoint(row) && m_problem.target.isSlackPoint(column);
    const double cost = joinsSlackPoints ? 1 : m_problem.cost(row, column) / m_scale.unit;
    const double error =
        m_scale.rowErrors[row] + m_scale.columnErrors[column] + relativeError * (cost + std::abs(offset));
    return {cost + offset - error, cost + offset + error};
}

void ScanChecker::checkCost(Index row, CandidateArc arc) const
{
    const Interval expected = computeInterval(row, arc.column, 0);
    if (!(arc.cost >= expected.min && arc.cost <= expected.max))
        throwDeviceFault(fmt::format("the cost of row {} and column {} is {}, outside [{}, {}]", row, arc.column,
                                     arc.cost, expected.min, expected.max));
}

void ScanChecker::forEachColumn(const std::function<void(std::int32_t)>& check) const
{
    parallelChunks(m_problem.target.size(), 1024, [&](Index first, Index count) {
        for (auto column = static_cast<std::int32_t>(first); column < first + count; ++column)
            check(column);
    });
}

} // namespace taskscape
