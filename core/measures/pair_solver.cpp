#include "core/measures/pair_solver.h"

#include "core/analysis/work.h"
#include "core/transport/exact.h"

namespace taskscape {
namespace {

void transposeSolution(PairSolution& solution)
{
    for (PlanEntry& entry : solution.plan)
        std::swap(entry.source, entry.target);
    std::ranges::sort(solution.plan, {}, [](const PlanEntry& entry) { return std::pair(entry.source, entry.target); });
    solution.sourceDuals.swap(solution.targetDuals);
    solution.labelCosts = Matrix(solution.labelCosts.transpose());
}

} // namespace

PairSolver::PairSolver(Tasks tasks, const Options& options, const ExecutionContext& context)
    : m_tasks(std::move(tasks)), m_options(options), m_progress(context.progress), m_runner(context.runner(options)),
      m_localRunner(context.cache, nullptr, options.memoryBytes()), m_labelBlocks(m_tasks, options)
{
}

PairSolution PairSolver::solve(TaskPair pair, const Progress& progress)
{
    const double fraction = prepareLabelBlocks({pair}, m_localRunner, progress);
    const TaskPair ordered = toContentOrder(m_tasks, pair);
    PairSolution solution;
    m_localRunner.run<PairSolution>({{getSolutionKey(ordered), estimateWork({ordered}),
                                      [&](const Progress& part) { return computeSolution(ordered, part); },
                                      [&](PairSolution output) { solution = std::move(output); }}},
                                    progress.part(fraction));
    if (ordered != pair)
        transposeSolution(solution);
    return solution;
}

std::vector<Index> PairSolver::computeCosts(const std::vector<TaskPair>& pairs, const Progress& progress,
                                            const std::function<void(TaskPair, double)>& onCost)
{
    // The solutions of many pairs would evict everything else from the cache, including their own costs.
    constexpr std::size_t maxSolutionBytes = std::size_t{64} << 20;
    std::size_t solutionBytes = 0;
    for (const auto& [a, b] : pairs) {
        solutionBytes += (sizeof(PlanEntry) + sizeof(double)) * (m_tasks[a]->rows() + m_tasks[b]->rows()) +
                         sizeof(double) * m_tasks[a]->classCount() * m_tasks[b]->classCount();
    }
    const auto computeCost = [&](TaskPair pair, const Progress& part) {
        if (const std::optional<std::string> bytes = m_runner.findOutput(getSolutionKey(pair)))
            return deserialize<PairSolution>(*bytes).cost;
        const PairSolution solution = computeSolution(pair, part);
        if (solutionBytes <= maxSolutionBytes)
            m_runner.storeOutput(getSolutionKey(pair), serialize(solution));
        return solution.cost;
    };

    const double fraction = prepareLabelBlocks(pairs, m_runner, progress);
    std::vector<Job<double>> jobs;
    jobs.reserve(pairs.size());
    for (const TaskPair& requested : pairs) {
        const TaskPair pair = toContentOrder(m_tasks, requested);
        const Task& first = *m_tasks[pair.first];
        const Task& second = *m_tasks[pair.second];
        const bool areEqual = first.hash() == second.hash();
        jobs.push_back({computeHash("otdd cost", hashProblem(pair)), areEqual ? 0 : estimateWork({pair}),
                        [&, pair, areEqual](const Progress& part) { return areEqual ? 0 : computeCost(pair, part); },
                        [&, requested](double cost) { onCost(requested, cost); },
                        areEqual ? 0 : estimateTransportBytes(first.rows(), second, m_options.transport())});
    }
    return m_runner.run(jobs, progress.part(fraction));
}

double PairSolver::estimateWork(const std::vector<TaskPair>& pairs) const
{
    double work = 0;
    for (const auto& [a, b] : pairs)
        work += estimateTransportWork(m_tasks[a]->rows(), *m_tasks[b]);
    return work;
}

TransportProblem PairSolver::makeProblem(TaskPair pair) const
{
    return otddProblem(*m_tasks[pair.first], *m_tasks[pair.second], m_labelBlocks.getBlock(pair),
                       m_options.costWeights());
}

Hash PairSolver::hashProblem(TaskPair pair) const
{
    return computeHash(m_tasks[pair.first]->hash(), m_tasks[pair.second]->hash(), m_options.labels.hash(),
                       m_options.hashTransport());
}

Hash PairSolver::getSolutionKey(TaskPair pair) const
{
    return computeHash("otdd solution", hashProblem(pair));
}

PairSolution PairSolver::computeSolution(TaskPair pair, const Progress& progress) const
{
    TransportProblem problem = makeProblem(pair);
    problem.knownDistances = m_labelBlocks.takeRowDistances(pair);
    TransportSolution solution = solveExact(problem, m_options.transport(), progress);
    return {solution.cost, std::move(solution.plan), std::move(solution.sourceDuals), std::move(solution.targetDuals),
            std::move(problem.groupCosts)};
}

double PairSolver::prepareLabelBlocks(const std::vector<TaskPair>& pairs, const StageRunner& runner,
                                      const Progress& progress)
{
    const double labelWork = m_labelBlocks.estimateWork(pairs);
    const double fraction = labelWork / (1 + labelWork + estimateWork(pairs));
    m_labelBlocks.compute(pairs, runner, progress.part(fraction));
    return 1 - fraction;
}

} // namespace taskscape
