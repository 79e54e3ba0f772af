// Runs the exact solver and the stage runner on several threads, for ThreadSanitizer. scripts/sanitize runs it with a
// directory for the cache.

#include "core/analysis/stage_runner.h"
#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/kernels/isa.h"
#include "core/transport/exact.h"
#include "tests/threads/threaded_loops.h"

namespace taskscape::test {
namespace {

void require(bool condition, std::string_view failure)
{
    if (!condition)
        throw std::logic_error(std::string(failure));
}

TransportProblem makeNormalProblem(Index sourceCount, Index targetCount, Index width, std::uint64_t seed = 1)
{
    Random random(seed);
    return {Points::all(share({random.normalMatrix(sourceCount, width)})),
            Points::all(share({random.normalMatrix(targetCount, width)}))};
}

Points makeBytePoints(Index count, Index width, std::uint64_t seed)
{
    Random random(seed);
    MatrixOf<std::uint8_t> bytes(count, width);
    std::generate_n(bytes.data(), bytes.size(), [&] { return random.below(256); });
    return Points::all(share({std::move(bytes)}));
}

void solveEachKindOfProblem()
{
    // With 4,000 rows and at most four for each column, shortest paths follow the auction.
    std::ignore = solveExact(makeNormalProblem(4000, 1000, 16));
    // Costs that are recomputed.
    std::ignore = solveExact({makeBytePoints(1100, 24, 1), makeBytePoints(500, 24, 2)}, {.budgetBytes = 1 << 20});
    // Two features select the multiscale solver and its tree scans.
    std::ignore = solveExact(makeNormalProblem(1500, 1500, 2));

    // A partial problem on a cost matrix, and then a warm start.
    TransportProblem partial = TransportProblem::fromCostMatrix(Random(1).normalMatrix(1100, 200));
    partial.mass = 0.5;
    const TransportSolution solution = solveExact(partial);
    std::ignore = solveExact(
        partial, {.initialDuals = std::make_shared<const TransportDuals>(solution.sourceDuals, solution.targetDuals)});
}

/// Each job solves a problem with nested loops, and two jobs share each key.
void runStages(const std::filesystem::path& cacheDirectory)
{
    constexpr Index keyCount = 6;
    const StageCache cache(cacheDirectory, 1 << 20);
    const StageRunner runner(&cache, nullptr, 1 << 30);
    // The runner and Progress promise to call these callbacks from one thread at a time.
    Index deliveryCount = 0;
    double lastFraction = 0;
    const auto recordProgress = [&](double fraction, const std::string&) { lastFraction = fraction; };
    std::vector<Job<double>> jobs;
    for (Index index = 0; index < 2 * keyCount; ++index) {
        const Index seed = index % keyCount;
        const auto solve = [&, seed](const Progress& progress) {
            runner.storeOutput(computeHash("by-product", seed), "bytes");
            return solveExact(makeNormalProblem(150, 120, 8, seed), {}, progress).cost;
        };
        jobs.push_back({computeHash(seed), 1e8, solve, [&](double) { ++deliveryCount; }});
    }
    for (const Index expectedHitCount : {Index{0}, keyCount}) {
        runner.run(jobs, Progress({}, recordProgress));
        require(runner.takeStatistics().cacheHitCount == expectedHitCount, "The number of cache hits is wrong.");
        require(std::exchange(deliveryCount, 0) == std::ssize(jobs), "The number of deliveries is wrong.");
        require(lastFraction > 0.99, "The progress did not reach 1.");
    }

    // The locks of the cache and the progress order most deliveries above. These have only the runner's own.
    const StageRunner uncachedRunner(nullptr, nullptr, 1 << 30);
    std::vector<Job<double>> emptyJobs = jobs;
    for (Job<double>& job : emptyJobs)
        job.compute = [](const Progress&) { return 0.0; };
    uncachedRunner.run(emptyJobs, {});

    // The first delivery cancels the other jobs.
    std::stop_source stop;
    for (Job<double>& job : jobs)
        job.deliver = [&](double) { stop.request_stop(); };
    bool isCancelled = false;
    try {
        uncachedRunner.run(jobs, Progress(stop.get_token()));
    } catch (const Cancelled&) {
        isCancelled = true;
    }
    require(isCancelled, "The run ignored the stop request.");
}

} // namespace
} // namespace taskscape::test

int main(int argumentCount, char** arguments)
try {
    using namespace taskscape;
    test::require(argumentCount == 2, "Usage: taskscape-solver-races CACHE_DIRECTORY");
    limitIsa(Isa::Sse4);
    const ThreadBudget budget(3);
    test::solveEachKindOfProblem();
    test::runStages(arguments[1]);
    // A changed threshold must not silently take a loop out of the test.
    for (const char* name : {"CpuCostMatrix", "CandidateLists", "ArcSearch", "selectArcs", "TreeSearch", "BoundTree",
                             "hashSourceRows", "StageRunner"})
        test::require(test::hasRunOnSeveralThreads(name), fmt::format("No loop of {} ran on several threads.", name));
    std::puts("The solver and the stage runner ran on 3 threads.");
    return 0;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 1;
}
