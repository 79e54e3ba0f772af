// Each stage against its floor: the time that its products alone take at the best rate seen on this machine.
//   taskscape-bench-floors A B

#include "core/analysis/analysis.h"
#include "core/base/parallel.h"
#include "core/base/stopwatch.h"
#include "core/io/read_dataset.h"
#include "core/kernels/isa.h"
#include "core/kernels/product.h"
#include "core/transport/exact.h"

#include <dnnl.h>
#include <fmt/format.h>

namespace taskscape {
namespace {

constexpr Index side = 3072;

double bestSeconds(const std::function<void()>& work)
{
    double best = HUGE_VAL;
    for (int repeat = 0; repeat < 3; ++repeat) {
        const Stopwatch clock;
        work();
        best = std::min(best, clock.seconds());
    }
    return best;
}

/// Multiply-adds a second, on all cores.
template <typename T>
double ourRate(Index width)
{
    const MatrixOf<T> values = MatrixOf<T>::Constant(side, width, 3);
    MatrixOf<float> out = MatrixOf<float>::Zero(side, side);
    const PackedRows<T> packed(makeView(values));
    return static_cast<double>(side * side * width) / bestSeconds([&] {
               parallelChunks(side, 192, [&](Index first, Index count) {
                   multiply(makeView(values.middleRows(first, count)), packed, makeView(out.middleRows(first, count)));
               });
           });
}

double oneDnnFloatRate(Index width)
{
    const MatrixOf<float> values = MatrixOf<float>::Constant(side, width, 3);
    MatrixOf<float> out = MatrixOf<float>::Zero(side, side);
    return static_cast<double>(side * side * width) / bestSeconds([&] {
               dnnl_sgemm('N', 'T', side, side, width, 1, values.data(), width, values.data(), width, 0, out.data(),
                          side);
           });
}

/// 0 if it saturates, as it does without VNNI.
double oneDnnByteRate(Index width)
{
    const MatrixOf<std::uint8_t> left = MatrixOf<std::uint8_t>::Constant(side, width, 255);
    const MatrixOf<std::int8_t> right = MatrixOf<std::int8_t>::Constant(side, width, 127);
    MatrixOf<std::int32_t> out = MatrixOf<std::int32_t>::Zero(side, side);
    const std::int32_t noOffset = 0;
    const double seconds = bestSeconds([&] {
        dnnl_gemm_u8s8s32('N', 'T', 'F', side, side, width, 1, left.data(), width, 0, right.data(), width, 0, 0,
                          out.data(), side, &noOffset);
    });
    return out(0, 0) == width * 255 * 127 ? static_cast<double>(side * side * width) / seconds : 0;
}

/// A pair needs the product of its factors, that product's Gram matrix, and its reduction to a tridiagonal.
double labelMultiplyAdds(const Gaussian& a, const Gaussian& b)
{
    const auto large = static_cast<double>(std::max(a.rank(), b.rank()));
    const auto small = static_cast<double>(std::min(a.rank(), b.rank()));
    const double skipped = a.isFactorised() && b.isFactorised() ? large / 2 : 0;
    return large * small * (static_cast<double>(a.width()) - skipped) + large * small * small / 2 +
           2 * small * small * small / 3;
}

void report(std::string_view stage, double seconds, double floor)
{
    fmt::print("{:<18}{:7.3f} s, floor {:6.3f} s, {:.2f} times the floor\n", stage, seconds, floor, seconds / floor);
}

void measure(const std::string& first, const std::string& second)
{
    const Tasks tasks = buildTasks({{"a", readDataset(first)}, {"b", readDataset(second)}}, {}).tasks;
    const Index width = tasks[0]->features()->width();
    const std::array floats{ourRate<float>(width), oneDnnFloatRate(width)};
    const std::array bytes{ourRate<std::uint8_t>(width), oneDnnByteRate(width)};
    fmt::print(
        "{}, {} threads, 1e9 multiply-adds a second, ours and oneDNN's: float {:.0f} and {:.0f}; bytes {:.0f} and {}\n",
        isaName(activeIsa()), threadCount(), floats[0] / 1e9, floats[1] / 1e9, bytes[0] / 1e9,
        bytes[1] > 0 ? fmt::format("{:.0f}", bytes[1] / 1e9) : "none, since it saturates");
    const double floatRate = std::ranges::max(floats);
    const double rowRate = tasks[0]->features()->bytes() ? std::ranges::max(bytes) : floatRate;

    std::array<Classes, 2> classes;
    const double gaussianSeconds =
        bestSeconds([&] { classes = {listClasses(*tasks[0], {}), listClasses(*tasks[1], {})}; });
    const auto squaredWidth = static_cast<double>(width * width);
    // The covariance's upper half, and a Cholesky factor in double.
    report("Class Gaussians", gaussianSeconds,
           static_cast<double>(tasks[0]->rows() + tasks[1]->rows()) * squaredWidth / 2 / rowRate +
               static_cast<double>((tasks[0]->classCount() + tasks[1]->classCount()) * width) * squaredWidth / 6 /
                   (floatRate / 2));

    Matrix table;
    const double tableSeconds = bestSeconds([&] { table = squaredLabelDistances(classes[0], classes[1], {}); });
    double multiplyAdds = 0;
    for (const GaussianPtr& a : classes[0]) {
        for (const GaussianPtr& b : classes[1])
            multiplyAdds += labelMultiplyAdds(*a, *b);
    }
    report("Label distances", tableSeconds, multiplyAdds / floatRate);
    report("Transport", bestSeconds([&] { std::ignore = solveExact(otddProblem(*tasks[0], *tasks[1], table)); }),
           static_cast<double>(tasks[0]->rows() * tasks[1]->rows() * width) / rowRate);
}

} // namespace
} // namespace taskscape

int main(int count, char** words)
try {
    if (count != 3)
        throw std::runtime_error("Usage: taskscape-bench-floors A B");
    taskscape::measure(words[1], words[2]);
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
