#include "core/measures/pair_measure.h"
#include "core/transport/sinkhorn.h"

namespace taskscape {
namespace {

struct SinkhornOutput {
    double cost = 0;
    double marginalError = 0;
    Index iterationCount = 0;
    bool hasConverged = false;
};

/// The Sinkhorn divergence under OTDD's ground cost.
class SinkhornMeasure : public PairMeasure<SinkhornOutput> {
public:
    SinkhornMeasure(MeasureContext& context, Method method)
        : PairMeasure(context, method, {.solveCount = 3, .matrixCount = 2, .isDebiased = true})
    {
    }

    [[nodiscard]] MeasureRequirements getRequirements() const override
    {
        MeasureRequirements requirements{listSelfPairs()};
        requirements.labelBlocks.append_range(getContext().pairs);
        return requirements;
    }

    [[nodiscard]] Diagnostics diagnose() const override
    {
        Diagnostics diagnostics = Measure::diagnose();
        const std::map<std::string, Matrix>& details = getMatrix().details;
        const auto getMax = [&](const char* name) { return details.at(name).maxCoeff<Eigen::PropagateNumbers>(); };
        if (!details.empty())
            diagnostics.push_back(makeWarning(
                "sinkhorn-convergence",
                fmt::format("Sinkhorn, with ε = {:.3g}, took at most {:.0f} iterations and left a marginal error of at "
                            "most {:.1e}.",
                            getMax("epsilon"), getMax("iterations"), getMax("marginal_error"))));
        return diagnostics;
    }

private:
    [[nodiscard]] double computeEpsilon() const
    {
        const Options& options = getOptions();
        return options.epsilon *
               (options.epsilonScale == EpsilonScale::Relative ? getScale() * (options.halved ? 0.5 : 1) : 1);
    }

    [[nodiscard]] SinkhornOutput computePair(TaskPair pair, const Progress& progress) const override
    {
        const Options& options = getOptions();
        const SinkhornSolution solution =
            solveSinkhorn(getContext().solver.makeProblem(pair),
                          {computeEpsilon(), options.tolerance, options.iterations, pair.first == pair.second},
                          options.transport(), progress);
        return {solution.cost, solution.marginalError, solution.iterations, solution.converged};
    }

    void storePair(TaskPair pair, SinkhornOutput output) override
    {
        const SinkhornOutput first = getSelfOutput(pair.first);
        const SinkhornOutput second = getSelfOutput(pair.second);
        // A divergence that is negative by more than the tolerance means that a solve stopped too early.
        const double divergence = output.cost - (first.cost + second.cost) / 2;
        const bool hasConverged = output.hasConverged && first.hasConverged && second.hasConverged &&
                                  divergence >= -getOptions().tolerance * std::abs(output.cost);
        TaskMatrix& matrix = getMatrix();
        matrix.set(pair, hasConverged ? std::max(0.0, divergence) : divergence,
                   hasConverged ? Cell::Done : Cell::NotConverged);
        matrix.setDetail("marginal_error", pair,
                         std::max({output.marginalError, first.marginalError, second.marginalError}));
        matrix.setDetail("iterations", pair, static_cast<double>(output.iterationCount));
        matrix.setDetail("epsilon", pair, computeEpsilon());
    }

    [[nodiscard]] Hash hashSettings() const override
    {
        return computeHash(computeEpsilon(), getOptions().tolerance, getOptions().iterations);
    }
};

} // namespace

std::unique_ptr<Measure> makeSinkhornMeasure(MeasureContext& context, Method method)
{
    return std::make_unique<SinkhornMeasure>(context, method);
}

} // namespace taskscape
