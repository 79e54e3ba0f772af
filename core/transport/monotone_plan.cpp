#include "core/transport/monotone_plan.h"

#include <algorithm>
#include <cmath>

namespace taskscape {
namespace {

Vector gatherValues(const Points& points)
{
    return points.features->column(0)(points.rows);
}

Indices sortByValue(const Points& points)
{
    const Vector values = gatherValues(points);
    Indices order = firstIndices(points.size());
    std::ranges::stable_sort(order, {}, [&](std::int32_t point) { return values[point]; });
    return order;
}

bool isSortable(const Points& points)
{
    return !points.hasSlackPoint && std::ranges::min(points.groups) == std::ranges::max(points.groups) &&
           gatherValues(points).allFinite();
}

/// A sum of two doubles, so that rounding errors do not accumulate along a million steps.
struct CompensatedSum {
    double value = 0;
    double error = 0;

    void add(double term)
    {
        const double sum = value + term;
        error += std::abs(value) >= std::abs(term) ? (value - sum) + term : (term - sum) + value;
        value = sum;
    }
    [[nodiscard]] double getTotal() const { return value + error; }
};

} // namespace

bool hasMonotonePlan(const TransportProblem& problem)
{
    if (problem.costMatrix || problem.source.features->width() != 1 || !isSortable(problem.source) ||
        !isSortable(problem.target))
        return false;
    const auto getExtremes = [](const Points& points) {
        std::array<Index, 2> extremes{};
        const Vector values = gatherValues(points);
        values.minCoeff(extremes.data());
        values.maxCoeff(&extremes[1]);
        return extremes;
    };
    const auto rows = getExtremes(problem.source);
    const auto columns = getExtremes(problem.target);
    // Each dual is a sum of at most four times the largest cost.
    return std::isfinite(4 * (problem.cost(rows[0], columns[1]) + problem.cost(rows[1], columns[0])));
}

OptimalFlows solveMonotone(const TransportProblem& problem, const Marginals& marginals)
{
    const Indices rows = sortByValue(problem.source);
    const Indices columns = sortByValue(problem.target);
    Masses supply = marginals.supply;
    Masses demand = marginals.demand;
    OptimalFlows optimum{{}, Vector(rows.size()), Vector(columns.size())};
    CompensatedSum rowDual;
    for (auto row = rows.begin(), column = columns.begin();;) {
        const double cost = problem.cost(*row, *column);
        optimum.rowDuals[*row] = rowDual.getTotal();
        optimum.columnDuals[*column] = cost - rowDual.getTotal();
        const std::int64_t mass = std::min(supply[*row], demand[*column]);
        optimum.flows.push_back({*row, *column, mass});
        const auto nextRow = row + ((supply[*row] -= mass) == 0 ? 1 : 0);
        const auto nextColumn = column + ((demand[*column] -= mass) == 0 ? 1 : 0);
        if (nextRow == rows.end())
            return optimum;
        // If both advance, an interval of steps is feasible. The smallest keeps a wide gap out of the duals.
        const double minStep = problem.cost(*nextRow, *nextColumn) - problem.cost(*row, *nextColumn);
        const double maxStep = problem.cost(*nextRow, *column) - cost;
        rowDual.add(std::min(std::max(minStep, 0.0), maxStep));
        row = nextRow;
        column = nextColumn;
    }
}

} // namespace taskscape
