#include "tests/support/transport_problems.h"

#include "core/base/random.h"

#include <array>

namespace taskscape::test {

TransportProblem makeProblem(Features source, Features target)
{
    return {Points::all(share(std::move(source))), Points::all(share(std::move(target)))};
}

TransportProblem makeRandomProblem(std::uint64_t seed)
{
    Random random(seed);
    const Index featureCount = std::array{1, 2, 5, 40}.at(random.below(4));
    const Index kind = random.below(4);
    const double scale = std::pow(10.0, std::array{0, 0, -12, 12}.at(random.below(4)));
    const Index groupCount = 1 + random.below(4);
    const auto makePoints = [&] {
        const Matrix values =
            random.normalMatrix(1 + random.below(seed % 5 == 0 ? 700 : 90), featureCount).array() + random.normal();
        const Features features =
            kind == 0   ? Features{Matrix(values * scale)}
            : kind == 1 ? Features{MatrixOf<float>((values * scale).cast<float>())}
            : kind == 2
                ? Features{MatrixOf<std::uint8_t>((values.array() * 30 + 128).max(0).min(255).cast<std::uint8_t>()),
                           scale}
                : Features{Matrix(values.array().round() * scale)};
        Points points = Points::all(share(features));
        std::ranges::generate(points.groups, [&] { return random.below(groupCount); });
        points.weights.resize(random.below(3) == 0 ? points.size() : 0);
        std::ranges::generate(points.weights, [&] { return std::exp(2 * random.normal()); });
        return points;
    };
    return {makePoints(), makePoints(), random.normalMatrix(groupCount, groupCount).cwiseAbs() * scale * scale,
            0.5 + random.uniform()};
}

Matrix computeDenseCosts(const TransportProblem& problem)
{
    Matrix costs = problem.groupCosts(problem.source.groups, problem.target.groups);
    if (problem.costMatrix)
        return costs + problem.featureWeight * *problem.costMatrix.values;
    const Matrix x = problem.source.features->values();
    const Matrix y = problem.target.features->values();
    for (Index i = 0; i < x.rows(); ++i)
        costs.row(i) += problem.featureWeight * (y.rowwise() - x.row(i)).rowwise().squaredNorm().transpose();
    return costs;
}

double computeCertificateError(const TransportProblem& problem, const TransportSolution& solution)
{
    const Matrix costs = computeDenseCosts(problem);
    Vector supply = problem.source.totalCapacity * problem.source.normalisedWeights();
    Vector demand = problem.target.totalCapacity * problem.target.normalisedWeights();
    const Vector& u = solution.sourceDuals;
    const Vector& v = solution.targetDuals;
    if (!u.allFinite() || !v.allFinite())
        return HUGE_VAL;
    const double dual = supply.dot(u) - (problem.source.totalCapacity - problem.mass) * u.maxCoeff() + demand.dot(v) -
                        (problem.target.totalCapacity - problem.mass) * v.maxCoeff();
    double primal = 0;
    double mass = 0;
    for (const PlanEntry& entry : solution.plan) {
        if (!(entry.mass > 0))
            return HUGE_VAL;
        supply[entry.source] -= entry.mass;
        demand[entry.target] -= entry.mass;
        mass += entry.mass;
        primal += entry.mass * costs(entry.source, entry.target);
    }
    // If no capacity is exceeded and the total is right, a balanced problem's marginals are met.
    const double excess = -supply.cwiseMin(0).sum() - demand.cwiseMin(0).sum();
    const double violation = -((costs.colwise() - u).rowwise() - v.transpose()).minCoeff();
    const double scale = primal != 0 ? std::abs(primal) : 1;
    return std::max({2 * excess + std::abs(mass - problem.mass), violation / scale, std::abs(primal - dual) / scale,
                     std::abs(primal - solution.cost) / scale});
}

} // namespace taskscape::test
