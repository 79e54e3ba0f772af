#include "app/python/transport_binding.h"

#include "app/python/arrays.h"
#include "app/python/running.h"
#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/distance/label_distances.h"
#include "core/transport/exact.h"

#include <pybind11/stl.h>

namespace taskscape {
namespace {

using OptionalArray = std::optional<GivenArray>;

void checkOneValuePerPoint(const GivenArray& array, Index pointCount)
{
    if (array.rows() != pointCount || array.rowSize() != 1)
        throw InputError("{} must have one value for each of the {} points.", array.text(), pointCount);
}

void setPointWeights(Points& points, const OptionalArray& array)
{
    if (!array)
        return;
    checkOneValuePerPoint(*array, points.size());
    const Vector weights = numbersIn(*array).column(0);
    if (Index index = 0; weights.minCoeff(&index) <= 0)
        throw InputError("{}[{}] is {}. Weights must be positive; remove the points of weight 0.", array->key, index,
                         weights[index]);
    points.weights.assign(weights.begin(), weights.end());
}

/// Each point's class index.
Indices readClassIndices(const GivenArray& array, Index pointCount)
{
    checkOneValuePerPoint(array, pointCount);
    if (!array.type.isNumber() && !array.type.isText())
        throw InputError("{} must hold numbers or strings.", array.text());
    const Array contents = array.read();
    const Labels labels = !contents.codes.empty()   ? Labels::fromCodes(contents.codes, contents.texts)
                          : !contents.texts.empty() ? Labels::fromTexts(contents.texts)
                                                    : Labels::fromNumbers(contents.numbers.column(0));
    if (const auto found = std::ranges::find(labels.codes, noLabel); found != labels.codes.end())
        throw InputError("{}[{}] is missing. Every point needs a label.", array.key, found - labels.codes.begin());
    return labels.codes;
}

/// A class for each group of `points`.
Classes summarisePointGroups(const Points& points, const LabelOptions& options, const Progress& progress)
{
    std::vector<Indices> members(std::ranges::max(points.groups) + 1);
    for (std::int32_t point = 0; point < points.size(); ++point)
        members[points.groups[point]].push_back(point);
    Classes classes(members.size());
    parallelFor(std::ssize(classes), [&](Index label) {
        progress.throwIfCancelled();
        const Points subset = points.subset(members[label]);
        classes[label] = summariseClass({share(points.features->selectRows(subset.rows)), 0, subset.size(),
                                         subset.weights.empty() ? Vector() : subset.normalisedWeights()},
                                        options);
        if (!std::isfinite(classes[label]->trace()))
            throw InputError("A class's variance is not finite. Rescale source and target.");
    });
    return classes;
}

/// The cost; a row of source, target and mass for each plan entry; and both sides' duals.
py::tuple toSolutionTuple(const TransportSolution& solution)
{
    Matrix plan(solution.plan.size(), 3);
    for (Index k = 0; k < plan.rows(); ++k)
        plan.row(k) << solution.plan[k].source, solution.plan[k].target, solution.plan[k].mass;
    return py::make_tuple(solution.cost, std::move(plan), Matrix(solution.sourceDuals), Matrix(solution.targetDuals));
}

/// `labels` are the source's and the target's. `settings` are options of OTDD's cost.
py::tuple solvePointTransport(const GivenArray& source, const GivenArray& target, const OptionalArray& sourceWeights,
                              const OptionalArray& targetWeights, double mass,
                              const std::optional<std::pair<GivenArray, GivenArray>>& labels, const Settings& settings,
                              const ExecutionOptions& execution)
{
    return toSolutionTuple(execution([&](const ExecutionContext& context) {
        const Options options = withSettings({}, settings);
        TransportProblem problem{Points::all(share(numbersIn(source))), Points::all(share(numbersIn(target)))};
        setPointWeights(problem.source, sourceWeights);
        setPointWeights(problem.target, targetWeights);
        problem.featureWeight = options.costWeights().features;
        problem.mass = mass;
        problem = problem.checked();
        if (labels) {
            problem.source.groups = readClassIndices(labels->first, problem.source.size());
            problem.target.groups = readClassIndices(labels->second, problem.target.size());
            const Classes rows = summarisePointGroups(problem.source, options.labels, context.progress);
            const Classes columns = summarisePointGroups(problem.target, options.labels, context.progress);
            problem.groupCosts = options.costWeights().labels *
                                 squaredLabelDistances(rows, columns, options.labels, {}, context.progress.part(0.5));
        }
        return solveExact(problem, {}, context.progress.part(labels ? 0.5 : 1));
    }));
}

py::tuple solveMatrixTransport(const GivenArray& costMatrix, const OptionalArray& sourceWeights,
                               const OptionalArray& targetWeights, double mass, const ExecutionOptions& execution)
{
    return toSolutionTuple(execution([&](const ExecutionContext& context) {
        if (costMatrix.shape.size() != 2)
            throw InputError("{} must have two dimensions: sources by targets.", costMatrix.text());
        Features costs = numbersIn(costMatrix);
        auto* doubles = std::get_if<Matrix>(&costs.stored);
        TransportProblem problem = TransportProblem::fromCostMatrix(doubles ? std::move(*doubles) : costs.values());
        setPointWeights(problem.source, sourceWeights);
        setPointWeights(problem.target, targetWeights);
        problem.mass = mass;
        return solveExact(problem, {}, context.progress);
    }));
}

} // namespace

void bindTransport(py::module_& module)
{
    module.def("transport", solvePointTransport);
    module.def("transport_matrix", solveMatrixTransport);
}

} // namespace taskscape
