#include "core/distance/sliced.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/distance/pooled.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>

namespace taskscape {
namespace {

/// A value is featureShare * projection + the sum over r of momentShares[r] * the class's moment of order r + 1.
struct Slice {
    double featureShare;
    std::vector<double> momentShares = {};
};

/// By inversion, given that the count is not 0.
std::int32_t truncatedPoisson(double rate, Random& random)
{
    double probability = rate / std::expm1(rate);
    std::int32_t count = 1;
    double left = random.uniform() - probability;
    while (left > 0 && probability > 0) {
        probability *= rate / ++count;
        left -= probability;
    }
    return count;
}

Slice drawSlice(Index moments, Random& random)
{
    const Vector mix = random.normalMatrix(moments + 1, 1).normalized();
    Slice slice{mix[0]};
    for (Index rate = 1; rate <= moments; ++rate) {
        const std::int32_t order = truncatedPoisson(static_cast<double>(rate), random);
        slice.momentShares.resize(std::max<Index>(order, std::ssize(slice.momentShares)));
        slice.momentShares[order - 1] += mix[rate] / std::tgamma(order + 1);
    }
    return slice;
}

/// A task on a line.
struct Line {
    std::vector<float> values;
    /// Empty if they are equal.
    std::vector<double> weights;
};

class TaskSlicer {
public:
    void prepare(const Task& task, const RowVector& mean, double scale)
    {
        m_task = &task;
        m_weights = rowWeights(task);
        m_weightsInClass = m_weights;
        for (Index first = 0; const Index count : task.info().classCounts) {
            auto own = m_weightsInClass.segment(std::exchange(first, first + count), count);
            own /= own.sum();
        }
        MatrixOf<float> centred = largeMatrix<float>(task.rows(), mean.size());
        task.features()->centreRows(0, mean, 1 / scale, makeView(centred));
        m_rows.assign(makeView(centred));
    }

    void project(const MatrixOf<float>& directions, MatrixOf<float>& projections) const
    {
        projections.resize(directions.rows(), m_task->rows());
        multiply(makeView(directions), m_rows, makeView(projections));
    }

    void sortedLine(const float* projections, const Slice& slice, const hwy::Sorter& sort, Line& line) const
    {
        line.values.resize(m_task->rows());
        const Index orders = std::ssize(slice.momentShares);
        Vector moments(orders);
        Index first = 0;
        for (const Index count : m_task->info().classCounts) {
            powerSums(projections + first, &m_weightsInClass[first], count, moments.data(), orders);
            Eigen::ArrayXf::Map(&line.values[first], count) =
                static_cast<float>(slice.featureShare) * Eigen::ArrayXf::Map(projections + first, count) +
                static_cast<float>(moments.dot(Vector::Map(slice.momentShares.data(), orders)));
            first += count;
        }
        if (m_task->weights().empty()) {
            sort(line.values.data(), line.values.size(), hwy::SortAscending());
            return;
        }
        // A float's bits, flipped so that they sort as integers, above its row.
        std::vector<std::uint64_t> keys(line.values.size());
        for (std::size_t row = 0; row < keys.size(); ++row) {
            const auto bits = std::bit_cast<std::uint32_t>(line.values[row]);
            keys[row] = std::uint64_t{bits >> 31 ? ~bits : bits | 0x80000000U} << 32 | row;
        }
        sort(keys.data(), keys.size(), hwy::SortAscending());
        const Indices order(keys.begin(), keys.end());
        line.values = pick(line.values, order);
        line.weights.resize(order.size());
        Vector::Map(line.weights.data(), m_task->rows()) = m_weights(order);
    }

private:
    const Task* m_task = nullptr;
    Vector m_weights;
    Vector m_weightsInClass;
    PackedRows<float> m_rows;
};

/// With equal weights, each value of the longer line meets at most two of the shorter's.
double squaredEvenLineDistance(const std::vector<float>& longer, const std::vector<float>& shorter)
{
    const Index n = std::ssize(longer);
    const Index m = std::ssize(shorter);
    if (n == m)
        return squaredDistance(longer.data(), shorter.data(), n) / static_cast<double>(n);
    // Masses are in units of 1 / (n m), and `left` is what shorter[j] can still take.
    double sum = 0;
    for (Index i = 0, j = 0, left = n; i < n; ++i) {
        const Index here = std::min(left, m);
        const double gap = double{longer[i]} - shorter[j];
        j += left < m;
        left += left < m ? n - m : -m;
        const double nextGap = double{longer[i]} - shorter[j];
        sum += static_cast<double>(here) * gap * gap + static_cast<double>(m - here) * nextGap * nextGap;
    }
    return sum / static_cast<double>(n * m);
}

/// On a line, the optimal plan matches quantiles.
double squaredLineDistance(const Line& a, const Line& b)
{
    if (a.weights.empty() && b.weights.empty())
        return a.values.size() < b.values.size() ? squaredEvenLineDistance(b.values, a.values)
                                                 : squaredEvenLineDistance(a.values, b.values);
    const double evenA = 1 / static_cast<double>(a.values.size());
    const double evenB = 1 / static_cast<double>(b.values.size());
    double sum = 0;
    double done = 0;
    double beforeA = 0;
    double beforeB = 0;
    for (std::size_t i = 0, j = 0; i < a.values.size() && j < b.values.size();) {
        const double endA = beforeA + (a.weights.empty() ? evenA : a.weights[i]);
        const double endB = beforeB + (b.weights.empty() ? evenB : b.weights[j]);
        const double end = std::min(endA, endB);
        const double gap = double{a.values[i]} - b.values[j];
        sum += (end - std::exchange(done, end)) * gap * gap;
        beforeA = endA <= endB ? endA : beforeA;
        beforeB = endB <= endA ? endB : beforeB;
        i += endA <= endB;
        j += endB <= endA;
    }
    return sum;
}

} // namespace

std::vector<double> squaredSlicedOtdd(const Tasks& tasks, const std::vector<TaskPair>& pairs,
                                      const SlicedOptions& options, std::uint64_t seed, const Progress& progress)
{
    const PooledMoments pooled = pooledMoments(tasks);
    const Index width = pooled.mean.size();
    const double variance = pooled.scale() / 2 / static_cast<double>(width);
    std::vector<TaskSlicer> slicers(tasks.size());
    parallelFor(std::ssize(tasks), [&](Index k) { slicers[k].prepare(*tasks[k], pooled.mean, std::sqrt(variance)); });

    constexpr Index batch = 96;
    Matrix sums = Matrix::Zero(divideUp(options.projections, batch), std::ssize(pairs));
    parallelChunks(options.projections, batch, [&](Index first, Index count) {
        Random random(computeHash(seed, first).low);
        const MatrixOf<float> directions = random.normalMatrix(count, width).rowwise().normalized().cast<float>();
        thread_local std::vector<MatrixOf<float>> projections;
        projections.resize(tasks.size());
        for (std::size_t task = 0; task < tasks.size(); ++task) {
            progress.throwIfCancelled();
            slicers[task].project(directions, projections[task]);
        }
        const hwy::Sorter sort;
        std::vector<Line> lines(tasks.size());
        for (Index k = 0; k < count; ++k) {
            const Slice slice = drawSlice(options.moments, random);
            for (std::size_t task = 0; task < tasks.size(); ++task)
                slicers[task].sortedLine(&projections[task](k, 0), slice, sort, lines[task]);
            for (Index pair = 0; pair < sums.cols(); ++pair)
                sums(first / batch, pair) += squaredLineDistance(lines[pairs[pair].first], lines[pairs[pair].second]);
            progress.advance(1 / static_cast<double>(options.projections));
        }
    });
    const RowVector means = sums.colwise().sum() * variance / static_cast<double>(options.projections);
    return {means.begin(), means.end()};
}

} // namespace taskscape
