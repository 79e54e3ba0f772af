#include "core/transport/sinkhorn.h"

#include "core/backend/backend.h"
#include "core/base/errors.h"

#include <Eigen/Cholesky>

#include <deque>

namespace taskscape {
namespace {

/// Anderson's acceleration: goes to the mix of the last few steps' ends whose steps cancel best.
class Accelerator {
public:
    [[nodiscard]] Vector next(const Vector& point, const Vector& step)
    {
        constexpr std::size_t remembered = 8;
        m_history.push_back({point + step, step});
        if (m_history.size() > remembered)
            m_history.pop_front();
        const Index count = std::ssize(m_history);
        Eigen::MatrixXd products(count, count);
        for (Index i = 0; i < count; ++i) {
            for (Index j = 0; j <= i; ++j)
                products(i, j) = products(j, i) = m_history[i].step.dot(m_history[j].step);
        }
        products.diagonal() *= 1 + 1e-8;
        const Vector shares = products.ldlt().solve(Vector::Ones(count));
        Vector mixed = Vector::Zero(point.size());
        for (Index i = 0; i < count; ++i)
            mixed += shares[i] / shares.sum() * m_history[i].end;
        return mixed.allFinite() ? mixed : m_history.back().end;
    }

    void forget() { m_history.clear(); }
    [[nodiscard]] bool hasExtrapolated() const { return m_history.size() > 1; }
    [[nodiscard]] Vector lastPlainEnd() const { return m_history.back().end; }

private:
    struct Step {
        Vector end;
        Vector step;
    };
    std::deque<Step> m_history;
};

std::unique_ptr<ApproximateCostMatrix> makeBalancedCostMatrix(const TransportProblem& problem,
                                                              const TransportOptions& options, RowReuse reuse,
                                                              const Progress& progress)
{
    if (problem.mass != 1 || problem.isPartial())
        throw InputError("Only the exact solver supports a mass or totalCapacity other than 1.");
    return options.getBackend().makeCostMatrix(problem.checked(), {options.budgetBytes, reuse}, progress);
}

} // namespace

SinkhornSolution solveSinkhorn(const TransportProblem& problem, const SinkhornOptions& options,
                               const TransportOptions& transport, const Progress& progress)
{
    const auto costs = makeBalancedCostMatrix(problem, transport, RowReuse::High, progress.part(0.3));
    const double unit = costs->getScale().unit;
    const Vector rowWeights = problem.source.normalisedWeights();
    const Vector columnWeights = problem.target.normalisedWeights();
    const double finalEpsilon = std::max(options.epsilon / unit, 1e-30);

    SinkhornSolution solution;
    Vector potentials = Vector::Zero(costs->columnCount());
    Accelerator accelerator;
    double epsilon = options.symmetric ? finalEpsilon : std::max(finalEpsilon, 1.0 / 64);
    double previousDual = 0;
    while (!solution.converged && solution.iterations < options.maxIterations) {
        const Softmin softmin = costs->computeSoftmin(potentials, epsilon, progress);
        const double dual = rowWeights.dot(softmin.rowPotentials) + columnWeights.dot(potentials);
        ++solution.iterations;
        // A plain step always raises the dual, so take that one where the accelerated step has lowered it.
        constexpr double floatNoise = 1e-7;
        if (accelerator.hasExtrapolated() && dual < previousDual - floatNoise * std::abs(dual)) {
            potentials = accelerator.lastPlainEnd();
            accelerator.forget();
            continue;
        }
        previousDual = dual;
        solution.cost = dual * unit;
        solution.marginalError = (softmin.columnSums - columnWeights).lpNorm<1>();
        solution.converged = epsilon == finalEpsilon && solution.marginalError <= options.tolerance;
        progress.advance(0.01);

        if (options.symmetric) {
            potentials = (potentials + softmin.rowPotentials) / 2;
            continue;
        }
        const Vector step = epsilon * (columnWeights.array() / softmin.columnSums.array().max(1e-30)).log();
        potentials = accelerator.next(potentials, step);
        // A rough answer at a large epsilon is a good start for a smaller one.
        if (epsilon > finalEpsilon && solution.marginalError < 0.1) {
            epsilon = std::max(finalEpsilon, epsilon / 3);
            accelerator.forget();
        }
    }
    return solution;
}

double meanKernel(const TransportProblem& problem, double scale, const TransportOptions& transport,
                  const Progress& progress)
{
    const auto costs = makeBalancedCostMatrix(problem, transport, RowReuse::None, progress);
    const Vector rowWeights = problem.source.normalisedWeights();
    const double epsilon = scale / costs->getScale().unit;
    const Softmin softmin = costs->computeSoftmin(Vector::Zero(costs->columnCount()), epsilon, progress);
    return rowWeights.dot((-softmin.rowPotentials / epsilon).array().exp().matrix());
}

} // namespace taskscape
