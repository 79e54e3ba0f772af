// Times exact transport and label distances for tests/bench/gpu.py:
//   WORK DEVICE TYPE FEATURES CLASSES REPEATS MEGABYTES SOURCE TARGET
// WORK is transport or labels. SOURCE and TARGET hold rows of TYPE uint8 or float32, in CLASSES equal consecutive
// classes. Prints one line of JSON for each repeat.

#include "core/backend/cuda/select_backend.h"
#include "core/base/parallel.h"
#include "core/base/stopwatch.h"
#include "core/transport/exact.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

namespace {

using namespace taskscape;

template <typename T>
FeaturesPtr readFeatures(const std::string& path, Index featureCount)
{
    const auto byteCount = static_cast<Index>(std::filesystem::file_size(path));
    MatrixOf<T> values = largeMatrix<T>(byteCount / featureCount / Index{sizeof(T)}, featureCount);
    if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(values.data()), byteCount))
        throw std::runtime_error("Cannot read " + path);
    return share({std::move(values)});
}

std::vector<GaussianPtr> makeClasses(const FeaturesPtr& features, Index classCount)
{
    const Index size = features->rows() / classCount;
    std::vector<GaussianPtr> classes(classCount);
    parallelFor(classCount, [&](Index label) {
        classes[label] = std::make_shared<Gaussian>(ClassRows{features, label * size, size}, Divisor::N);
    });
    return classes;
}

void runBenchmark(const std::vector<std::string>& arguments)
{
    const bool isTransport = arguments.at(1) == "transport";
    const std::string& deviceName = arguments.at(2);
    const auto read = arguments.at(3) == "uint8" ? readFeatures<std::uint8_t> : readFeatures<float>;
    const FeaturesPtr source = read(arguments.at(8), std::stol(arguments.at(4)));
    const FeaturesPtr target = read(arguments.at(9), std::stol(arguments.at(4)));
    const TransportOptions options{.budgetBytes = std::stoul(arguments.at(7)) << 20,
                                   .backend = &selectBackend(deviceName)};

    Stopwatch stopwatch;
    const Device* device = deviceName == "cuda" ? &openDevice(getCudaModulePath(), 0) : nullptr;
    const double startSeconds = stopwatch.seconds();
    const auto getBusySeconds = [&] { return device ? device->getBusySeconds() : 0; };
    for (int repeat = 0; repeat < std::stoi(arguments.at(6)); ++repeat) {
        const auto rows = isTransport ? std::vector<GaussianPtr>() : makeClasses(source, std::stol(arguments.at(5)));
        const auto columns = isTransport ? std::vector<GaussianPtr>() : makeClasses(target, std::stol(arguments.at(5)));
        const double busySeconds = getBusySeconds();
        stopwatch.lap();
        TransportSolution solution;
        Matrix values;
        if (isTransport) {
            solution = solveExact({Points::all(source), Points::all(target)}, options);
            values = Matrix::Constant(1, 1, solution.cost);
        } else {
            values = options.getBackend().computeBuresTable(rows, columns, 0, {}, {});
        }
        const double seconds = stopwatch.seconds();
        fmt::print(R"({{"seconds": {}, "device_seconds": {}, "start_seconds": {}, "row_scans": {}, "values": [{}]}})"
                   "\n",
                   seconds, getBusySeconds() - busySeconds, startSeconds, solution.rowScans,
                   fmt::join(std::span(values.data(), values.size()), ", "));
        std::fflush(stdout);
    }
}

} // namespace

int main(int argumentCount, char** arguments)
{
    try {
        runBenchmark({arguments, arguments + argumentCount});
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
