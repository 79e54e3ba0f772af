#include "core/transport/problem.h"

#include "core/backend/backend.h"
#include "core/base/errors.h"
#include "core/data/sparse_rows.h"

#include <algorithm>

namespace taskscape {
namespace {

void checkCostMatrix(const TransportProblem& problem)
{
    const View<const double> costs = problem.costMatrix.getView();
    const Index maxRow = std::ranges::max(problem.source.rows);
    const Index maxColumn = std::ranges::max(problem.target.rows);
    if (maxRow >= costs.rows || maxColumn >= costs.columns)
        throw InputError("The cost matrix has shape ({}, {}), but the points index it up to ({}, {}).", costs.rows,
                         costs.columns, maxRow, maxColumn);
    if (!problem.costMatrix.values->allFinite())
        throw InputError(
            "The cost matrix has an entry that is not finite. To forbid a pair, give it a large finite cost.");
}

void checkMass(const TransportProblem& problem)
{
    for (const double capacity : {problem.source.totalCapacity, problem.target.totalCapacity}) {
        if (!(capacity > 0 && std::isfinite(capacity)))
            throw InputError("totalCapacity must be positive and finite, but is {}.", capacity);
    }
    const double maxMass = std::min(problem.source.totalCapacity, problem.target.totalCapacity);
    if (!(problem.mass > 0 && problem.mass <= maxMass))
        throw InputError("mass must be in (0, {}], but is {}.", maxMass, problem.mass);
}

} // namespace

Points Points::all(FeaturesPtr features, Indices groups)
{
    const Index count = features->rows();
    groups.resize(count);
    return {std::move(features), firstIndices(count), std::move(groups), {}};
}

Points Points::subset(const Indices& points) const
{
    return {features,
            pick(rows, points),
            pick(groups, points),
            weights.empty() ? weights : pick(weights, points),
            totalCapacity,
            !points.empty() && isSlackPoint(points.back())};
}

Vector Points::normalisedWeights() const
{
    if (weights.empty())
        return Vector::Constant(size(), 1 / static_cast<double>(size()));
    const Eigen::Map<const Vector> given(weights.data(), std::ssize(weights));
    if (given.size() != size() || !given.allFinite() || given.minCoeff() <= 0)
        throw InputError("Each point needs one positive, finite weight. Leave out the points that weigh nothing.");
    const Vector scaled = given / given.maxCoeff();
    return scaled / scaled.sum();
}

View<const double> DenseCosts::getView() const
{
    return isTransposed ? makeView(*values).transposed() : makeView(*values);
}

TransportProblem TransportProblem::fromCostMatrix(Matrix costs)
{
    const auto makePoints = [](Index count) { return Points{nullptr, firstIndices(count), Indices(count), {}}; };
    return {.source = makePoints(costs.rows()),
            .target = makePoints(costs.cols()),
            .costMatrix = {std::make_shared<const Matrix>(std::move(costs))}};
}

double TransportProblem::cost(Index sourcePoint, Index targetPoint) const
{
    if (source.isSlackPoint(sourcePoint) || target.isSlackPoint(targetPoint))
        return source.isSlackPoint(sourcePoint) && target.isSlackPoint(targetPoint) ? HUGE_VAL : 0;
    const double groupCost = groupCosts(source.groups[sourcePoint], target.groups[targetPoint]);
    if (costMatrix)
        return featureWeight * *costMatrix.getView().at(source.rows[sourcePoint], target.rows[targetPoint]) + groupCost;
    const double stored = computeStoredSquaredDistance(*source.features, source.rows[sourcePoint], *target.features,
                                                       target.rows[targetPoint]);
    const double scale = source.features->scale;
    return featureWeight * scale * scale * stored + groupCost;
}

TransportProblem TransportProblem::transposed() const
{
    return {target,        source,         groupCosts.transpose(),
            featureWeight, knownDistances, {costMatrix.values, !costMatrix.isTransposed},
            mass};
}

TransportProblem TransportProblem::subset(const Indices& sourcePoints, const Indices& targetPoints) const
{
    return {source.subset(sourcePoints),
            target.subset(targetPoints),
            groupCosts,
            featureWeight,
            knownDistances,
            costMatrix,
            mass};
}

TransportProblem TransportProblem::checked() const
{
    if (source.size() == 0 || target.size() == 0)
        throw InputError("Transport needs at least one point on each side.");
    if (costMatrix)
        checkCostMatrix(*this);
    else if (source.features->width() != target.features->width())
        throw InputError("Transport needs points of one width, but one side has {} features and the other {}.",
                         source.features->width(), target.features->width());
    if (std::ranges::max(source.groups) >= groupCosts.rows() || std::ranges::max(target.groups) >= groupCosts.cols())
        throw InputError("The table of group costs needs an entry for every pair of groups.");
    if (!groupCosts.allFinite() || groupCosts.minCoeff() < 0 || !std::isfinite(featureWeight) || featureWeight < 0)
        throw InputError("Transport costs must be finite and not negative.");
    checkMass(*this);
    TransportProblem alike = *this;
    if (costMatrix || source.features->storedLike(*target.features))
        return alike;
    for (Points* side : {&alike.source, &alike.target}) {
        const Features rows = side->features->selectRows(side->rows);
        side->features = share(source.features->sparse() || target.features->sparse() ? Features{toSparse(rows)}
                                                                                      : Features{rows.values()});
        side->rows = firstIndices(side->size());
    }
    return alike;
}

const Backend& TransportOptions::getBackend() const
{
    return backend ? *backend : getCpuBackend();
}

Hash TransportOptions::hash() const
{
    return initialDuals ? computeHash(budgetBytes, initialDuals->source, initialDuals->target)
                        : computeHash(budgetBytes);
}

} // namespace taskscape
