#pragma once

#include "core/base/stopwatch.h"
#include "core/measures/pair_solver.h"

namespace taskscape {

/// The state that the measures of one analysis share.
class MeasureContext {
public:
    /// `pendingResult` and `executionContext` must outlive it.
    MeasureContext(Result& pendingResult, const ExecutionContext& executionContext,
                   std::optional<WteEmbedding> embedding);

    /// Whether a caller takes partial results, and the previous one is old enough to be replaced.
    [[nodiscard]] bool isPublishDue() const;
    /// Sends a copy of `result` to the caller.
    void publish();
    void publishIfDue();
    /// Adds to the result's count of the cells that each rank computed.
    void addRankCounts(const std::vector<Index>& cellCounts);

    Result& result;
    const ExecutionContext& execution;
    const std::vector<TaskPair> pairs;
    PairSolver solver;
    /// The tasks' WTE vectors, if they come from a library.
    std::optional<WteEmbedding> libraryEmbedding;
    /// Opened by the first measure that trains.
    std::shared_ptr<TransferExperiment> experiment;
    /// Guards `result` where a measure writes to it from several threads.
    std::mutex resultMutex;

private:
    Stopwatch m_sincePublished;
};

/// What must be computed before a measure. What does not depend on the tasks is in its `MethodTraits`.
struct MeasureRequirements {
    /// The pairs of tasks whose label distances it reads; a task with itself is a pair too.
    std::vector<TaskPair> labelBlocks = {};
    /// Whether it computes the result's label vectors, and so decides itself which blocks a single task needs.
    bool embedsLabels = false;
    /// If not, `labelBlocks` only completes the result, and the measure may run before they are computed.
    bool readsLabelBlocks = true;
};

/// Each pair of tasks in one order, and each task with itself.
[[nodiscard]] std::vector<TaskPair> listAllBlocks(Index taskCount);

/// Fills one matrix of a result. Each measure is a file in core/measures and an entry in `methodInfos`.
class Measure {
public:
    Measure(MeasureContext& context, Method method) : m_context(context), m_method(method) {}
    Measure(const Measure&) = delete;
    Measure& operator=(const Measure&) = delete;
    virtual ~Measure() = default;

    [[nodiscard]] virtual MeasureRequirements getRequirements() const { return {}; }
    /// The work of `compute`, roughly in multiply-adds. It only weights the progress.
    [[nodiscard]] virtual double estimateCost() const = 0;
    /// Sets the pending cells of its matrix. Its requirements and its prerequisite method are complete by then.
    virtual void compute(const Progress& progress) = 0;

    /// The wall time of `compute`, if it trains.
    [[nodiscard]] virtual std::optional<double> predictSeconds(const Progress& /*progress*/) const { return {}; }
    /// Warnings about its finished matrix. By default, its unusable cells and a low reliability.
    [[nodiscard]] virtual Diagnostics diagnose() const;

protected:
    [[nodiscard]] MeasureContext& getContext() const { return m_context; }
    [[nodiscard]] const MethodInfo& getInfo() const { return getMethodInfo(m_method); }
    [[nodiscard]] TaskMatrix& getMatrix() const { return m_context.result.at(m_method); }
    [[nodiscard]] const Options& getOptions() const { return m_context.result.options; }
    [[nodiscard]] const Tasks& getTasks() const { return m_context.result.inputs.tasks; }
    /// Each task paired with itself.
    [[nodiscard]] std::vector<TaskPair> listSelfPairs() const;

private:
    MeasureContext& m_context;
    Method m_method;
};

} // namespace taskscape
