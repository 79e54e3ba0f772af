#include "core/analysis/reliability.h"

#include "core/numerics/rank_correlation.h"
#include "core/training/pair_result.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

constexpr Reliability unknownReliability{missing, missing};

/// A row for each usable cell that `isSelected` accepts, and a column for each repeat. Empty if any lacks its repeats.
Matrix collectRepeats(const TaskMatrix& matrix, const std::function<bool(Index source, Index target)>& isSelected)
{
    std::vector<double> values;
    Index repeatCount = 0;
    for (const auto& [cell, traces] : matrix.traces) {
        if (cell.first == cell.second || !matrix.isUsable(cell.first, cell.second) ||
            !isSelected(cell.first, cell.second))
            continue;
        const auto found = traces->find(repeatsTrace);
        if (found == traces->end() || (repeatCount > 0 && found->second.size() != repeatCount))
            return {};
        repeatCount = found->second.size();
        values.append_range(found->second.reshaped());
    }
    return values.empty() ? Matrix() : Matrix::Map(values.data(), std::ssize(values) / repeatCount, repeatCount);
}

} // namespace

Reliability computeReliability(const Matrix& repeats, Index groupCount)
{
    const auto cellDegrees = static_cast<double>(repeats.rows() - groupCount);
    const auto repeatCount = static_cast<double>(repeats.cols());
    if (cellDegrees < 2 || repeatCount < 2 || !repeats.allFinite() || repeats.minCoeff() == repeats.maxCoeff())
        return unknownReliability;
    // A two-way analysis of variance: an offset that a seed gives to every cell changes no correlation.
    const Matrix centred = repeats.rowwise() - repeats.colwise().mean();
    const Vector means = centred.rowwise().mean();
    const double cellSquares = repeatCount * means.squaredNorm();
    const double errorSquares = (centred.colwise() - means).squaredNorm() / (repeatCount - 1);
    if (cellSquares == 0)
        return {0, 1};
    return {std::max(1 - errorSquares / cellSquares, 0.0),
            computeFisherTail(cellSquares / errorSquares, cellDegrees, cellDegrees * (repeatCount - 1))};
}

Reliability computeReliability(const TaskMatrix& matrix)
{
    const MethodInfo& info = getMethodInfo(matrix.method);
    if (!info.needsNetwork())
        return {};
    return computeReliability(collectRepeats(matrix, [&](Index source, Index target) {
        return info.isDirected() || source < target || !matrix.traces.contains({target, source});
    }));
}

Reliability computeReliabilityWithinTargets(const TaskMatrix& matrix)
{
    if (!getMethodInfo(matrix.method).needsNetwork())
        return {};
    Matrix stacked;
    Index groupCount = 0;
    for (Index column = 0; column < matrix.values.cols(); ++column) {
        const Matrix repeats = collectRepeats(matrix, [&](Index, Index target) { return target == column; });
        if (repeats.rows() < 2 || (groupCount > 0 && repeats.cols() != stacked.cols()))
            continue;
        const Matrix centred = repeats.rowwise() - repeats.colwise().mean();
        stacked.conservativeResize(stacked.rows() + centred.rows(), centred.cols());
        stacked.bottomRows(centred.rows()) = centred.normalized() * std::sqrt(centred.rows() - 1);
        ++groupCount;
    }
    return computeReliability(stacked, groupCount);
}

double computeCeiling(const Reliability& first, const Reliability& second)
{
    return std::sqrt(first.value * second.value);
}

std::string formatReliability(const Reliability& reliability)
{
    return std::isnan(reliability.value) ? "reliability unknown" : fmt::format("reliability {:.2f}", reliability.value);
}

std::string formatCeiling(double ceiling)
{
    return std::isnan(ceiling) ? " (ceiling unknown)" : fmt::format(" (ceiling {:.2f})", ceiling);
}

std::string describeUnreliability(std::string_view subject, const Reliability& reliability)
{
    if (std::isnan(reliability.value))
        return fmt::format("The reliability of {} is unknown: it needs two repeats and three pairs that differ.",
                           subject);
    return fmt::format("The differences in {} {} noise between seeds ({}). Use more repeats.", subject,
                       reliability.value < Reliability::minValue ? "are mostly" : "cannot be told from the",
                       formatReliability(reliability) + (reliability.value < Reliability::minValue
                                                             ? ""
                                                             : fmt::format(", but p = {:.2g}", reliability.p)));
}

} // namespace taskscape
