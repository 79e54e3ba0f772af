#include "app/cli/commands.h"
#include "app/cli/join_cluster.h"
#include "app/cli/outputs.h"
#include "app/cli/terminal.h"
#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"

namespace taskscape {
namespace {

/// Of a cluster, only the first rank prints or writes.
bool speaks(const Communicator* cluster)
{
    return !cluster || cluster->rank() == 0;
}

void answer(const Arguments& arguments, Communicator* cluster, Terminal& terminal)
{
    // It is collective, so a rank that was given --threads calls it too.
    const int defaultThreadCount = computeDefaultThreadCount(cluster);
    const ThreadBudget budget(arguments.threads > 0 ? arguments.threads : defaultThreadCount);
    const std::optional<StageCache> cache = arguments.noCache ? std::nullopt : StageCache::standard();
    const bool isHeard = speaks(cluster) && !arguments.quiet;
    const auto announce = [&](const std::string& text) {
        terminal.clear();
        if (isHeard)
            fmt::print(stderr, "{}\n", printable(text));
    };
    CommandOutput answer =
        runCommand(arguments, {cache ? &*cache : nullptr, cluster, terminal.progress(isHeard), {}, 0, announce});
    terminal.clear();
    if (!speaks(cluster))
        return;
    answer.diagnostics.append_range(writeOutputs(arguments, answer, terminal.progress(!arguments.quiet)));
    terminal.clear();
    if (std::fwrite(answer.text.data(), 1, answer.text.size(), stdout) != answer.text.size() ||
        std::fflush(stdout) != 0)
        throw InputError("Cannot write to standard output: {}.", std::generic_category().message(errno));
    if (arguments.quiet)
        return;
    for (const std::string& note : formatDiagnostics(answer.diagnostics))
        fmt::print(stderr, "Note: {}\n", printable(note));
    if (!arguments.figures.empty())
        fmt::print(stderr, "The figures are in {}.\n", printable(arguments.figures));
}

int run(int count, const char* const* words)
{
    Terminal terminal;
    std::unique_ptr<Communicator> cluster;
    const auto fail = [&](int status, std::string_view message) {
        terminal.clear();
        if (speaks(cluster.get()))
            fmt::print(stderr, "taskscape-cli: {}\n", printable(message));
        return status;
    };
    try {
        if (const auto arguments = parseArguments(count, words)) {
            cluster = arguments->noMpi ? nullptr : joinCluster();
            answer(*arguments, cluster.get(), terminal);
        }
        return 0;
    } catch (const InputError& error) {
        return fail(2, error.what());
    } catch (const Cancelled&) {
        return fail(130, "Cancelled. Unless the cache is off, the same command resumes.");
    } catch (const std::bad_alloc&) {
        return fail(1, "Out of memory. Use fewer rows, tasks or threads, or a smaller --memory.");
    } catch (const std::exception& error) {
        return fail(1, error.what());
    }
}

} // namespace
} // namespace taskscape

int main(int count, char** words)
{
    return taskscape::run(count, words);
}
