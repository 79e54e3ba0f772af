#pragma once

#include "core/analysis/work.h"
#include "core/distance/pooled.h"
#include "core/measures/measure.h"

namespace taskscape {

struct PairMeasureTraits {
    /// A pair's work, in exact solves.
    double solveCount = 1;
    /// The number of n x m float matrices that a pair's job would hold.
    Index matrixCount = 1;
    /// Whether it subtracts each task's output against itself, and takes its scale from all tasks together.
    bool isDebiased = false;
};

/// A symmetric measure with one job for each pair. Equal tasks are at exactly 0 without a job.
template <Serializable Output>
class PairMeasure : public Measure {
public:
    PairMeasure(MeasureContext& context, Method method, const PairMeasureTraits& traits = {})
        : Measure(context, method), m_traits(traits)
    {
    }

    [[nodiscard]] double estimateCost() const override
    {
        return m_traits.solveCount * getContext().solver.estimateWork(getContext().pairs);
    }

    void compute(const Progress& progress) override
    {
        MeasureContext& context = getContext();
        const Tasks& tasks = getTasks();
        std::vector<Job<Output>> jobs;
        if (m_traits.isDebiased) {
            m_scale = pooledMoments(tasks).scale();
            m_selfOutputs.resize(tasks.size());
            for (const TaskPair& pair : listSelfPairs())
                jobs.push_back(makeJob(pair, [this, pair](Output output) { m_selfOutputs[pair.first] = output; }));
        }
        const double selfFraction =
            static_cast<double>(jobs.size()) / static_cast<double>(jobs.size() + 2 * context.pairs.size() + 1);
        context.solver.getRunner().run(jobs, progress.part(selfFraction));

        jobs.clear();
        for (const TaskPair& requested : context.pairs) {
            const TaskPair pair = toContentOrder(tasks, requested);
            if (tasks[pair.first]->hash() == tasks[pair.second]->hash()) {
                jobs.push_back({computeHash("equal tasks"), 0, [](const Progress&) { return Output(); },
                                [this, pair](Output) { getMatrix().set(pair, 0); }});
                continue;
            }
            jobs.push_back(makeJob(pair, [this, pair](Output output) {
                storePair(pair, output);
                getContext().publishIfDue();
            }));
        }
        context.addRankCounts(context.solver.getRunner().run(jobs, progress.part(1 - selfFraction)));
    }

protected:
    /// Called from any thread.
    [[nodiscard]] virtual Output computePair(TaskPair pair, const Progress& progress) const = 0;
    /// Sets the pair's cell.
    virtual void storePair(TaskPair pair, Output output) = 0;
    /// Of what the output depends on, besides `PairSolver::hashProblem`.
    [[nodiscard]] virtual Hash hashSettings() const { return {}; }

    [[nodiscard]] TransportProblem makeFeatureProblem(TaskPair pair) const
    {
        return featureProblem(*getTasks()[pair.first], *getTasks()[pair.second]);
    }
    /// For a debiased measure: the mean squared distance between two rows, and a task's output against itself.
    [[nodiscard]] double getScale() const { return m_scale; }
    [[nodiscard]] Output getSelfOutput(Index task) const { return m_selfOutputs[task]; }

private:
    [[nodiscard]] Job<Output> makeJob(TaskPair pair, std::function<void(Output)> deliver) const
    {
        const PairSolver& solver = getContext().solver;
        return {computeHash(getInfo().key, solver.hashProblem(pair), hashSettings()),
                m_traits.solveCount * solver.estimateWork({pair}),
                [this, pair](const Progress& progress) { return computePair(pair, progress); }, std::move(deliver),
                estimateTransportBytes(m_traits.matrixCount * getTasks()[pair.first]->rows(), *getTasks()[pair.second],
                                       getOptions().transport())};
    }

    PairMeasureTraits m_traits;
    double m_scale = 1;
    std::vector<Output> m_selfOutputs;
};

} // namespace taskscape
