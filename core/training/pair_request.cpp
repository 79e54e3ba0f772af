#include "core/training/pair_request.h"

#include <set>

namespace taskscape {

std::vector<NetworkId> PairRequest::listNetworks(Protocol protocol, const Indices& tasks) const
{
    return tasks | std::views::transform([&](auto task) { return NetworkId{protocol, {task}, repeat}; }) |
           std::ranges::to<std::vector>();
}

Indices PairRequest::listTasks() const
{
    std::set tasks(std::from_range, sources);
    tasks.insert_range(targets);
    return {tasks.begin(), tasks.end()};
}

std::vector<TaskPair> PairRequest::listCells(bool includesDiagonal) const
{
    std::vector<TaskPair> pairs;
    for (const auto source : sources) {
        for (const auto target : targets) {
            if (includesDiagonal || source != target)
                pairs.emplace_back(source, target);
        }
    }
    return pairs;
}

Step PairRequest::makeCellsStep(WorkEstimate work, std::vector<TaskPair> cells,
                                std::function<std::vector<PairResult>(const Progress&)> compute) const
{
    auto computeOrMark = [cellCount = cells.size(), compute = std::move(compute)](const Progress& progress) {
        try {
            return compute(progress);
        } catch (const DivergenceError&) {
            return std::vector(cellCount, makeDivergedResult());
        }
    };
    return makeStep(work, std::move(computeOrMark),
                    [cells = std::move(cells), reportCell = report](std::vector<PairResult> results) {
                        for (std::size_t k = 0; k < cells.size(); ++k)
                            reportCell(cells[k], std::move(results[k]));
                    });
}

Step PairRequest::makeCellStep(WorkEstimate work, TaskPair cell,
                               std::function<PairResult(const Progress&)> compute) const
{
    return makeCellsStep(work, {cell}, [compute = std::move(compute)](const Progress& progress) {
        return std::vector{compute(progress)};
    });
}

} // namespace taskscape
