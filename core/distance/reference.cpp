#include "core/distance/reference.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/data/sampling.h"

#include <set>

namespace taskscape {
namespace {

/// Equal parts of `total`, each limited to its task's row count.
std::vector<Index> computeEqualQuotas(const std::vector<EmbeddedTask>& tasks, Index total)
{
    std::vector<Index> quotas(tasks.size());
    for (Index before = -1; total > 0 && total != before;) {
        before = total;
        for (std::size_t task = 0; task < tasks.size() && total > 0; ++task) {
            if (quotas[task] < tasks[task].task->rows()) {
                ++quotas[task];
                --total;
            }
        }
    }
    return quotas;
}

/// Moves to the back of `order`, which indexes the rows of the class `label`, those whose hash is in `drawnHashes`.
/// Rows that repeat within the class keep their position, since their frequency is part of its distribution.
void deferSharedRows(Indices& order, const Task& task, Index label, const std::set<Hash>& drawnHashes)
{
    std::vector<Hash> hashes(order.size());
    for (Index row = 0; row < std::ssize(hashes); ++row)
        hashes[row] = task.features()->rowHash(task.getFirstRow(label) + row);
    std::vector<Hash> sorted = hashes;
    std::ranges::sort(sorted);
    std::ranges::stable_partition(order, [&](auto row) {
        return !drawnHashes.contains(hashes[row]) || std::ranges::equal_range(sorted, hashes[row]).size() > 1;
    });
}

/// The variance below which an axis gets no part of `rate`, in nats, when Gaussian axes are coded with least error.
double findWaterLevel(const RowVector& variances, double rate)
{
    std::vector<double> sorted(variances.begin(), variances.end());
    std::ranges::sort(sorted, std::greater());
    double level = 0;
    double logSum = 0;
    for (std::size_t index = 0; index < sorted.size() && sorted[index] > level; ++index) {
        logSum += std::log(sorted[index]);
        level = std::exp((logSum - 2 * rate) / static_cast<double>(index + 1));
    }
    return level;
}

} // namespace

bool precedesByContent(const TaskPtr& a, const TaskPtr& b)
{
    if (a->labels() != b->labels())
        return a->labels() < b->labels();
    for (Index row = 0; a->hash() != b->hash() && row < a->rows(); ++row) {
        const Matrix left = a->features()->values(row, 1);
        const Matrix right = b->features()->values(row, 1);
        if (left != right)
            return std::lexicographical_compare(left.data(), left.data() + left.size(), right.data(),
                                                right.data() + right.size());
    }
    return a->hash() < b->hash();
}

Indices getDistinctIndices(const std::vector<EmbeddedTask>& tasks)
{
    Indices indices = firstIndices(std::ssize(tasks));
    std::ranges::stable_sort(indices, precedesByContent, [&](auto index) { return tasks[index].task; });
    const auto getHash = [&](auto index) { return tasks[index].task->hash(); };
    indices.erase(std::ranges::unique(indices, {}, getHash).begin(), indices.end());
    return indices;
}

FeaturesPtr mixWithNoise(const Features& points, double fraction, std::uint64_t seed)
{
    // Above 1, so that the plans favour the leading axes, on which a finite sample can be matched well.
    constexpr double spectrumExponent = 1.3;
    Matrix values = points.values() / points.scale;
    const RowVector centre = values.colwise().mean();
    values.rowwise() -= centre;
    const RowVector variances = values.colwise().squaredNorm() / static_cast<double>(values.rows());
    if (variances.sum() > 0) {
        const RowVector spectrum = (variances / variances.sum()).array().pow(spectrumExponent);
        const RowVector deviations = (fraction * variances.sum() / spectrum.sum() * spectrum).cwiseSqrt();
        values = std::sqrt(1 - fraction) * values +
                 Random(seed).normalMatrix(values.rows(), values.cols()) * deviations.asDiagonal();
    }
    return share({MatrixOf<float>((values.rowwise() + centre).cast<float>()), points.scale});
}

FeaturesPtr shrinkMinorAxes(const Features& points, Index rowCount)
{
    // Above 1, since clustered rows carry fewer nats on an axis than Gaussian ones.
    constexpr double rateFactor = 1.3;
    // Above 0, so that the minor axes still order the rows that tie on the others.
    constexpr double minVarianceFraction = 0.1;
    Matrix values = points.values() / points.scale;
    const RowVector centre = values.colwise().mean();
    values.rowwise() -= centre;
    const RowVector variances = values.colwise().squaredNorm();
    const double level = findWaterLevel(variances, rateFactor * std::log(static_cast<double>(rowCount)));
    for (Index axis = 0; axis < values.cols(); ++axis) {
        const double fraction = variances[axis] > level ? 1 - level / variances[axis] : 0;
        values.col(axis) *= std::sqrt(std::max(fraction, minVarianceFraction));
    }
    return share({MatrixOf<float>((values.rowwise() + centre).cast<float>()), points.scale});
}

Reference drawReference(const std::vector<EmbeddedTask>& tasks, Index size, std::uint64_t seed, bool avoidsSharedRows)
{
    const std::vector<Index> quotas = computeEqualQuotas(tasks, size);
    Random random(seed);
    std::vector<Features> parts;
    std::vector<RowVector> labelVectors;
    Reference reference;
    std::set<Hash> drawnHashes;
    for (std::size_t k = 0; k < tasks.size(); ++k) {
        const Task& task = *tasks[k].task;
        const Indices classOrder = random.permutation(task.classCount());
        const std::vector<Index> perClass = proportionalShares(pick(task.info().classCounts, classOrder), quotas[k]);
        Indices rows;
        for (Index rank = 0; rank < task.classCount(); ++rank) {
            if (perClass[rank] == 0)
                continue;
            const Index label = classOrder[rank];
            Indices drawn = random.permutation(task.info().classCounts[label]);
            if (!drawnHashes.empty())
                deferSharedRows(drawn, task, label, drawnHashes);
            for (Index row = 0; row < perClass[rank]; ++row)
                rows.push_back(static_cast<std::int32_t>(task.getFirstRow(label) + drawn[row]));
            reference.labels.insert(reference.labels.end(), perClass[rank],
                                    static_cast<std::int32_t>(labelVectors.size()));
            labelVectors.emplace_back(tasks[k].labelVectors.row(label));
        }
        parts.push_back(task.features()->selectRows(rows));
        for (std::size_t index = 0; avoidsSharedRows && index < rows.size(); ++index)
            drawnHashes.insert(task.features()->rowHash(rows[index]));
    }
    reference.features = share(stackRows(parts));
    reference.labelVectors.resize(std::ssize(labelVectors), tasks.front().labelVectors.cols());
    for (Index row = 0; row < reference.labelVectors.rows(); ++row)
        reference.labelVectors.row(row) = labelVectors[row];
    return reference;
}

Reference makeNoiseReference(Index width, const std::optional<ImageShape>& image, Index labelWidth, Index size,
                             std::uint64_t seed)
{
    Random random(seed);
    const ImageShape coarse{4, 4, image ? image->channels : 1};
    Matrix noise(size, image ? coarse.size() : width);
    std::generate_n(noise.data(), noise.size(), [&] { return random.uniform(); });
    Features features{std::move(noise)};
    if (image)
        features = redrawImages(features, coarse, {*image});
    return {share(std::move(features)), firstIndices(size), random.normalMatrix(size, labelWidth)};
}

MeanImages::MeanImages(const Reference& reference, const std::vector<EmbeddedTask>& tasks)
    : m_reference(reference), m_model(tasks.front().task->features()->selectRows({})),
      m_sums(largeMatrix<double>(reference.size(), m_model.width() + reference.labelVectors.cols()))
{
    m_sums.setZero();
    for (const EmbeddedTask& embedded : tasks) {
        if (!embedded.task->features()->storedLike(m_model))
            m_model = {Matrix(0, m_model.width())};
    }
    add(tasks);
}

void MeanImages::add(const std::vector<EmbeddedTask>& tasks, int sign)
{
    m_count += sign * std::ssize(tasks);
    parallelChunks(m_sums.rows(), 64, [&](Index first, Index count) {
        for (const EmbeddedTask& embedded : tasks) {
            for (Index point = first; point < first + count; ++point) {
                const std::span sum(&m_sums(point, 0), m_sums.cols());
                addImage(m_reference, embedded, point, sign, sum.first(m_model.width()), sum.subspan(m_model.width()));
            }
        }
    });
}

Reference MeanImages::toReference(double inertia) const
{
    const Index width = m_model.width();
    const double weight = 1 / static_cast<double>(m_count);
    Features features = m_model;
    visitDense(
        [&]<typename T>(MatrixOf<T>& matrix) {
            // Any reference serves, and rounding it to the tasks' bytes keeps the products fast.
            const double factor = (1 - inertia) * weight / features.scale;
            const double shift = (std::is_integral_v<T> ? 0.499 : 0) - features.offset / features.scale;
            matrix = largeMatrix<T>(m_sums.rows(), width);
            parallelChunks(m_sums.rows(), 64, [&](Index first, Index count) {
                Matrix values = factor * m_sums.block(first, 0, count, width);
                if (inertia > 0)
                    values += inertia / features.scale * m_reference.features->values(first, count);
                matrix.middleRows(first, count) = (values.array() + shift).template cast<T>();
            });
        },
        features.stored);
    return {share(std::move(features)), firstIndices(m_sums.rows()), weight * m_sums.rightCols(m_sums.cols() - width),
            m_reference.space};
}

} // namespace taskscape
