#include "core/measures/pair_measure.h"
#include "core/measures/wte_embedder.h"
#include "core/transport/gromov.h"

namespace taskscape {
namespace {

struct GromovOutput {
    double cost = 0;
    Index iterationCount = 0;
};

/// The squared Gromov-Wasserstein distance between the rows [x, label vector] of two tasks.
class GromovMeasure : public PairMeasure<GromovOutput> {
public:
    GromovMeasure(MeasureContext& context, Method method) : PairMeasure(context, method, {.solveCount = 20}) {}

    [[nodiscard]] MeasureRequirements getRequirements() const override { return {listSelfPairs()}; }

private:
    /// Scaled to a mean squared distance of 1, since different spaces have different units.
    [[nodiscard]] Matrix makePoints(Index index, const Progress& progress) const
    {
        const Task& task = *getTasks()[index];
        const Matrix labelVectors =
            embedLabelTable(getContext().solver.getLabelBlocks().getBlock({index, index}), {}, progress).points;
        Matrix points(task.rows(), task.features()->width() + labelVectors.cols());
        points << std::sqrt(getOptions().weights.features) * task.features()->values(),
            std::sqrt(getOptions().weights.labels) * labelVectors(task.labels(), Eigen::all);
        const Vector weights = rowWeights(task);
        points.rowwise() -= RowVector(weights.transpose() * points);
        const double meanSquaredDistance = 2 * weights.dot(points.rowwise().squaredNorm());
        return meanSquaredDistance > 0 ? Matrix(points / std::sqrt(meanSquaredDistance)) : points;
    }

    [[nodiscard]] GromovOutput computePair(TaskPair pair, const Progress& progress) const override
    {
        const GromovSolution solution = solveGromov(
            makePoints(pair.first, progress), rowWeights(*getTasks()[pair.first]), makePoints(pair.second, progress),
            rowWeights(*getTasks()[pair.second]), getOptions().transport(), progress);
        return {solution.cost, solution.iterations};
    }

    void storePair(TaskPair pair, GromovOutput output) override
    {
        getMatrix().set(pair, output.cost);
        getMatrix().setDetail("iterations", pair, static_cast<double>(output.iterationCount));
    }

    // It ignores the halving of the cost, which `PairSolver::hashProblem` folds into the weights.
    [[nodiscard]] Hash hashSettings() const override { return computeHash(getOptions().halved); }
};

} // namespace

std::unique_ptr<Measure> makeGromovMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<GromovMeasure>(context, method);
}

} // namespace taskscape
