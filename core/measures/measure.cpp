#include "core/measures/measure.h"

#include "core/analysis/reliability.h"
#include "core/base/text.h"
#include "core/training/pair_result.h"

namespace taskscape {

MeasureContext::MeasureContext(Result& pendingResult, const ExecutionContext& executionContext,
                               std::optional<WteEmbedding> embedding)
    : result(pendingResult), execution(executionContext), pairs(result.getPairs()),
      solver(result.inputs.tasks, result.options, execution), libraryEmbedding(std::move(embedding))
{
}

bool MeasureContext::isPublishDue() const
{
    constexpr double minIntervalSeconds = 0.15;
    return execution.publish && m_sincePublished.seconds() > minIntervalSeconds;
}

void MeasureContext::publish()
{
    if (!execution.publish)
        return;
    execution.publish(std::make_shared<const Result>(result));
    m_sincePublished.lap();
}

void MeasureContext::publishIfDue()
{
    if (isPublishDue())
        publish();
}

// NOLINTNEXTLINE(readability-make-member-function-const): it modifies the result that it refers to.
void MeasureContext::addRankCounts(const std::vector<Index>& cellCounts)
{
    for (std::size_t rank = 0; rank < result.report.pairsByRank.size(); ++rank)
        result.report.pairsByRank[rank] += cellCounts[rank];
}

std::vector<TaskPair> listAllBlocks(Index taskCount)
{
    std::vector<TaskPair> pairs;
    for (Index a = 0; a < taskCount; ++a) {
        for (Index b = a; b < taskCount; ++b)
            pairs.emplace_back(a, b);
    }
    return pairs;
}

Diagnostics Measure::diagnose() const
{
    const MethodInfo& info = getInfo();
    const TaskMatrix& matrix = getMatrix();
    Diagnostics diagnostics;
    const auto warnOfCells = [&](const char* code, Index cellCount, std::string_view reason) {
        if (cellCount > 0)
            diagnostics.push_back(makeWarning(
                code, fmt::format("{}: rankings and correlations leave out {}, {}.", info.title,
                                  counted(divideUp(cellCount, info.isDirected() ? 1 : 2), "pair", "pairs"), reason)));
    };
    const auto diverged = matrix.details.find(divergedDetail);
    const Index divergedCount = diverged == matrix.details.end() ? 0 : (diverged->second.array() > 0).count();
    std::string_view reason = info.traits.unusableReason;
    if (reason.empty())
        reason = !info.isExperiment() ? "which did not converge. Raise the iterations or epsilon"
                 : info.isScore()     ? "which have no value. Raise the epochs"
                                      : "where the network ended no better than a guess. Raise the transfer epochs";
    warnOfCells("unusable-cells",
                (matrix.cells.array() == std::to_underlying(Cell::NotConverged)).count() - divergedCount, reason);
    if (info.traits.isDerived)
        return diagnostics;
    warnOfCells("diverged-network", divergedCount,
                "for which a network's loss or weights were not finite. Check the scale of the features, or try "
                "another model");
    if (const Reliability reliability = computeReliability(matrix);
        !reliability.isSufficient() && !std::isnan(reliability.value))
        diagnostics.push_back(makeWarning(
            "unreliable-matrix", describeUnreliability(getMethodNoun(info.method) + " over all pairs", reliability)));
    return diagnostics;
}

std::vector<TaskPair> Measure::listSelfPairs() const
{
    std::vector<TaskPair> pairs(getTasks().size());
    for (Index task = 0; task < std::ssize(pairs); ++task)
        pairs[task] = {task, task};
    return pairs;
}

} // namespace taskscape
