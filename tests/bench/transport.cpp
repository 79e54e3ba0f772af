// The exact engine's processor time on one thread, and the fraction of it that is spent outside parallel loops.
//   taskscape-bench-transport CASE...
// A case is DISTRIBUTION:ROWS:COLUMNS:FEATURES[:CLASSES[:SEED]] for generated points, or A,B:ROWS:COLUMNS for the OTDD
// problem between two files.

#include "core/analysis/analysis.h"
#include "core/base/parallel.h"
#include "core/distance/otdd.h"
#include "core/io/read_dataset.h"
#include "core/transport/exact.h"
#include "tests/support/point_clouds.h"

#include <fmt/format.h>

#include <ctime>
#include <ranges>

namespace taskscape {
namespace {

double getProcessorSeconds()
{
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

struct LoopStatistics {
    double seconds = 0;
    Index count = 0;
    bool isInLoop = false;
};
LoopStatistics loops;

/// A loop with one item counts as serial.
void timeLoop(Index itemCount, const std::function<void()>& runLoop)
{
    if (itemCount < 2 || loops.isInLoop) {
        runLoop();
        return;
    }
    loops.isInLoop = true;
    const double start = getProcessorSeconds();
    runLoop();
    loops = {loops.seconds + getProcessorSeconds() - start, loops.count + 1, false};
}

std::vector<std::string> splitFields(const std::string& text, char separator)
{
    return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

TransportProblem makeProblem(const std::string& description)
{
    const std::vector<std::string> fields = splitFields(description, ':');
    const auto getNumber = [&](std::size_t index, Index fallback) {
        return index < fields.size() ? std::stol(fields[index]) : fallback;
    };
    const Index sourceCount = getNumber(1, 10000);
    const Index targetCount = getNumber(2, sourceCount);
    const std::vector<std::string> paths = splitFields(fields.at(0), ',');
    if (paths.size() != 2)
        return test::makeCloudProblem({fields[0], sourceCount, targetCount, getNumber(3, 10), getNumber(4, 1),
                                       static_cast<std::uint64_t>(getNumber(5, 0))});
    Options options;
    options.sampling.samples = std::max(sourceCount, targetCount);
    const Tasks tasks = buildTasks({{"a", readDataset(paths[0])}, {"b", readDataset(paths[1])}}, options).tasks;
    const Matrix labelCosts = squaredLabelDistances(listClasses(*tasks[0], {}), listClasses(*tasks[1], {}), {});
    return otddProblem(*tasks[0], *tasks[1], labelCosts)
        .subset(spreadIndices(tasks[0]->rows(), sourceCount), spreadIndices(tasks[1]->rows(), targetCount));
}

void measureCase(const std::string& description)
{
    const ThreadBudget budget(1);
    const TransportProblem problem = makeProblem(description);
    loops = {};
    const double start = getProcessorSeconds();
    const TransportSolution solution = solveExact(problem);
    const double seconds = getProcessorSeconds() - start;
    const auto rowCount = static_cast<double>(std::max(problem.source.size(), problem.target.size()));
    fmt::print("{:<32}{:8.3f} s, {:4.1f}% serial, {:5} loops, {:5.1f} scans and {:5.1f} pivots a row, cost {:.12g}\n",
               description, seconds, 100 * (1 - loops.seconds / seconds), loops.count,
               static_cast<double>(solution.rowScans) / rowCount, static_cast<double>(solution.pivots) / rowCount,
               solution.cost);
    std::fflush(stdout);
}

} // namespace

// The linker's --wrap option redirects the core's calls of parallelFor and parallelChunks to the timed versions.
using ItemBody = std::function<void(Index)>;
using ChunkBody = std::function<void(Index, Index)>;
void runFor(Index, const ItemBody&, Index) asm("__real_" TASKSCAPE_PARALLEL_FOR);
void timeFor(Index count, const ItemBody& body, Index maxConcurrency) asm("__wrap_" TASKSCAPE_PARALLEL_FOR);
void runChunks(Index, Index, const ChunkBody&) asm("__real_" TASKSCAPE_PARALLEL_CHUNKS);
void timeChunks(Index count, Index chunkSize, const ChunkBody& body) asm("__wrap_" TASKSCAPE_PARALLEL_CHUNKS);

void timeFor(Index count, const ItemBody& body, Index maxConcurrency)
{
    timeLoop(count, [&] { runFor(count, body, maxConcurrency); });
}

void timeChunks(Index count, Index chunkSize, const ChunkBody& body)
{
    timeLoop(divideUp(count, chunkSize), [&] { runChunks(count, chunkSize, body); });
}

} // namespace taskscape

int main(int argumentCount, char** arguments)
try {
    if (argumentCount < 2)
        throw std::runtime_error("Usage: taskscape-bench-transport CASE...");
    for (int index = 1; index < argumentCount; ++index)
        taskscape::measureCase(arguments[index]);
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
