// Times saveTasks: taskscape-bench-save OUTPUT INPUT...

#include "core/persistence/save_tasks.h"

#include <chrono>

int main(int argc, char** argv)
try {
    using namespace taskscape;
    if (argc < 3)
        throw InputError("Usage: taskscape-bench-save OUTPUT INPUT...");
    std::vector<TaskSpec> specs;
    for (const std::filesystem::path input : std::span(argv + 2, argv + argc))
        specs.push_back({input.filename().string(), {input}});
    const auto start = std::chrono::steady_clock::now();
    const auto getSeconds = [&] {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    const std::clock_t startTicks = std::clock();
    const std::vector<LoadedTask> tasks = loadTasks(specs);
    const double loadSeconds = getSeconds();
    const std::clock_t loadTicks = std::clock();
    for (const Diagnostic& warning : saveTasks(tasks, argv[1]))
        fmt::print("{}\n", formatMessage(warning.message));
    const auto toSeconds = [](std::clock_t ticks) { return static_cast<double>(ticks) / CLOCKS_PER_SEC; };
    fmt::print("load {:.3f} s ({:.3f} s CPU), save {:.3f} s ({:.3f} s CPU)\n", loadSeconds,
               toSeconds(loadTicks - startTicks), getSeconds() - loadSeconds, toSeconds(std::clock() - loadTicks));
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 1;
}
