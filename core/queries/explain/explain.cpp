#include "core/queries/explain/explain.h"

#include "core/base/parallel.h"
#include "core/figure/original_samples.h"
#include "core/measures/pair_solver.h"
#include "core/queries/table_values.h"

namespace taskscape {
namespace {

/// The squared Wasserstein distance between one feature's two distributions, which the sorted values give.
double computeMarginalCost(const Features& first, const Features& second, Index feature,
                           const std::vector<Explanation::Match>& matches)
{
    const auto sortMasses = [&](const Features& features, Index Explanation::Match::* row) {
        const Vector values = features.column(feature).array() * features.scale + features.offset;
        std::vector<std::pair<double, double>> masses(matches.size());
        std::ranges::transform(matches, masses.begin(),
                               [&](const auto& match) { return std::pair(values[match.*row], match.mass); });
        std::ranges::sort(masses);
        return masses;
    };
    auto sources = sortMasses(first, &Explanation::Match::first);
    auto targets = sortMasses(second, &Explanation::Match::second);
    double cost = 0;
    while (!sources.empty() && !targets.empty()) {
        const double mass = std::min(sources.back().second, targets.back().second);
        cost += mass * std::pow(sources.back().first - targets.back().first, 2);
        for (auto* masses : {&sources, &targets}) {
            masses->back().second -= mass;
            if (masses->back().second <= 0)
                masses->pop_back();
        }
    }
    return cost;
}

/// Empty unless the tasks' features are encoded table columns.
std::vector<Explanation::ColumnCost> splitByColumn(const Result& result, const Explanation& explanation)
{
    const std::optional<FeatureSpace>& space = result.inputs.space;
    if (!hasColumnFeatures(result))
        return {};
    const Features& first = *result.inputs.tasks[explanation.pair.first]->features();
    const Features& second = *result.inputs.tasks[explanation.pair.second]->features();
    const RowVector featureCosts = computeFeatureCosts(result, explanation.pair, explanation.matches);
    RowVector marginalCosts(first.width());
    parallelChunks(first.width(), 16, [&](Index start, Index count) {
        for (Index feature = start; feature < start + count; ++feature)
            marginalCosts[feature] = computeMarginalCost(first, second, feature, explanation.matches);
    });
    std::vector<Explanation::ColumnCost> columns;
    std::map<std::string, std::size_t> indexByName;
    const double weight = result.options.costWeights().features;
    for (Index feature = 0; feature < featureCosts.size(); ++feature) {
        const Column& column = space->tableEncoding.columns[getFeatureColumn(*space, feature)];
        const auto [entry, isNew] =
            indexByName.try_emplace(column.vectorName.empty() ? column.name : column.vectorName, columns.size());
        if (isNew)
            columns.push_back({entry->first});
        columns[entry->second].cost += featureCosts[feature];
        columns[entry->second].marginalCost += weight * marginalCosts[feature];
    }
    std::ranges::stable_sort(columns, std::greater(), &Explanation::ColumnCost::cost);
    return columns;
}

} // namespace

TaskPair selectExplainedPair(const Result& result, const ExplainOptions& options)
{
    const TaskPair chosen = selectPair(result, options.first, options.second);
    if (options.pair == PairChoice::Chosen)
        return chosen;
    Matrix values = requireMatrix(result).remoteness();
    values.diagonal().fill(missing);
    if (values.array().isNaN().all())
        throw InputError("The closest or the farthest pair is found in a matrix, and this one has no value yet.");
    values = values.array().isNaN().select(HUGE_VAL, options.pair == PairChoice::Closest ? values : Matrix(-values));
    TaskPair found;
    values.minCoeff(&found.first, &found.second);
    return std::minmax(found.first, found.second);
}

RowVector computeFeatureCosts(const Result& result, TaskPair pair, const std::vector<Explanation::Match>& matches)
{
    const Features& first = *result.inputs.tasks[pair.first]->features();
    const Features& second = *result.inputs.tasks[pair.second]->features();
    RowVector costs = RowVector::Zero(first.width());
    for (const Explanation::Match& match : matches)
        costs += match.mass * (first.values(match.first, 1) - second.values(match.second, 1)).cwiseAbs2();
    return result.options.costWeights().features * costs;
}

Explanation explainPair(const Result& result, const ExplainOptions& options, const ExecutionContext& context)
{
    requireRows(result);
    const TaskPair pair = selectExplainedPair(result, options);
    const Task& a = *result.inputs.tasks[pair.first];
    const Task& b = *result.inputs.tasks[pair.second];
    context.progress.setStage("Matching the samples");
    PairSolver solver(result.inputs.tasks, result.options, context);
    const PairSolution solution = solver.solve(pair);
    const TransportProblem problem = solver.makeProblem(pair).checked();

    const Matrix zeros = Matrix::Zero(a.classCount(), b.classCount());
    Explanation explanation{pair, options, {}, 0, 0, zeros, zeros, {}};
    for (const PlanEntry& entry : solution.plan) {
        const Index from = a.labels()[entry.source];
        const Index to = b.labels()[entry.target];
        const double labelCost = solution.labelCosts(from, to);
        const Explanation::Match match{entry.source, entry.target, entry.mass,
                                       std::max(0.0, problem.cost(entry.source, entry.target) - labelCost), labelCost};
        explanation.featurePart += match.mass * match.featureCost;
        explanation.labelPart += match.mass * match.labelCost;
        explanation.flow(from, to) += match.mass;
        explanation.flowCost(from, to) += match.mass * match.cost();
        explanation.matches.push_back(match);
    }
    std::ranges::stable_sort(explanation.matches, {}, &Explanation::Match::cost);
    explanation.columns = splitByColumn(result, explanation);
    constexpr double wordSignificanceLevel = 0.05;
    if (hasOriginalTexts(result))
        explanation.words = findDistinctiveWords(result, pair, {firstIndices(a.rows()), firstIndices(b.rows())},
                                                 wordSignificanceLevel, context.progress);
    if (result.embedding)
        explanation.wteError = decomposeWteError(result, pair, solution, context.progress);
    return explanation;
}

} // namespace taskscape
