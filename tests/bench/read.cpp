// Prints the median seconds, in this process, from a path to all of its rows in memory; or to SAMPLES of them.

#include "core/base/stopwatch.h"
#include "core/data/sampling.h"
#include "core/io/read_dataset.h"
#include "core/numerics/quantile.h"

#include <fmt/format.h>

int main(int count, char** words)
{
    using namespace taskscape;
    if (count < 3) {
        std::fputs("Usage: taskscape-bench-read FILE REPEATS [SAMPLES]\n", stderr);
        return 2;
    }
    std::vector<double> seconds(std::stoi(words[2]));
    for (double& elapsed : seconds) {
        const Stopwatch clock;
        const DatasetPtr dataset = readDataset(words[1]);
        if (dataset->deferred)
            std::ignore = dataset->fetch(sampleRows(*dataset, {count > 3 ? std::stoi(words[3]) : 0}));
        elapsed = clock.seconds();
    }
    fmt::print("{}\n", quantile(seconds, 0.5));
}
