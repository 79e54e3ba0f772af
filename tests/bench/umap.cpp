// Embeds a dataset by UMAP, writes the points as pairs of floats, and prints the seconds as JSON. embedding.py runs it.
//   taskscape-bench-umap INPUT OUTPUT SEED

#include "core/embedding/umap.h"
#include "core/base/stopwatch.h"
#include "core/import/build_dataset.h"

#include <fmt/format.h>

#include <ctime>
#include <fstream>

int main(int argumentCount, char** arguments)
try {
    using namespace taskscape;
    if (argumentCount != 4)
        throw std::runtime_error("Usage: taskscape-bench-umap INPUT OUTPUT SEED");
    const DatasetPtr dataset = importDatasets({loadInput(arguments[1], {.labels = "none"})}).front();
    const Features features = dataset->fetch(firstIndices(dataset->rows())).features;
    const Stopwatch clock;
    const std::clock_t cpuStart = std::clock();
    const MatrixOf<float> points = computeUmap(features, {.seed = std::stoull(arguments[3])});
    fmt::print("{{\"wall\": {}, \"cpu\": {}}}\n", clock.seconds(),
               static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC);
    std::ofstream output(arguments[2], std::ios::binary);
    output.write(reinterpret_cast<const char*>(points.data()), points.size() * Index{sizeof(float)});
    return output.flush() ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
