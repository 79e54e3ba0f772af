#include "core/distance/wte_distances.h"

#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"

#include <ranges>

namespace taskscape {
namespace {

/// The feature part of WTE^2, from the distances between rows, in a time that follows their nonzeros.
Vector computeSparseFeatureDistances(const Reference& reference, const std::vector<EmbeddedTask>& tasks,
                                     const std::vector<TaskPair>& pairs, const Progress& progress)
{
    // For weights u and v that sum to 1, |sum u x - sum v y|^2 = E(u, v) - E(u, u) / 2 - E(v, v) / 2.
    const auto computeMeanDistance = [&](const EmbeddedTask& a, const EmbeddedTask& b) {
        progress.throwIfCancelled();
        const Features& left = *a.task->features();
        double sum = 0;
        for (const PlanEntry& source : a.plan) {
            for (const PlanEntry& target : std::ranges::equal_range(b.plan, source.source, {}, &PlanEntry::source))
                sum += source.mass * target.mass *
                       computeStoredSquaredDistance(left, source.target, *b.task->features(), target.target);
        }
        return left.scale * left.scale * static_cast<double>(reference.size()) * sum;
    };
    Vector selfDistances(std::ssize(tasks));
    parallelFor(selfDistances.size(),
                [&](Index task) { selfDistances[task] = computeMeanDistance(tasks[task], tasks[task]); });
    Vector squared(std::ssize(pairs));
    parallelFor(squared.size(), [&](Index k) {
        const auto [a, b] = pairs[k];
        squared[k] = std::max(0.0, computeMeanDistance(tasks[a], tasks[b]) - (selfDistances[a] + selfDistances[b]) / 2);
    });
    return squared;
}

/// From the differences of the vectors, so equal vectors give exactly 0. They are rebuilt a point at a time, so memory
/// does not grow with the reference.
Vector computePairDistances(const Reference& reference, const std::vector<EmbeddedTask>& tasks,
                            const std::vector<TaskPair>& pairs, const CostWeights& weights, const Progress& progress)
{
    constexpr Index partCount = 16;
    Indices usedTasks;
    Indices rowIndices(tasks.size(), -1);
    for (const auto& [a, b] : pairs) {
        for (const Index task : {a, b}) {
            if (rowIndices[task] < 0) {
                rowIndices[task] = static_cast<std::int32_t>(usedTasks.size());
                usedTasks.push_back(static_cast<std::int32_t>(task));
            }
        }
    }
    const Index featureCount = weights.features > 0 ? tasks.front().task->features()->width() : 0;
    const Index labelWidth = weights.labels > 0 ? tasks.front().labelVectors.cols() : 0;
    Matrix sums = Matrix::Zero(partCount, std::ssize(pairs));
    const Index partSize = divideUp(reference.size(), partCount);
    parallelChunks(reference.size(), partSize, [&](Index first, Index size) {
        Matrix features(std::ssize(usedTasks), featureCount);
        Matrix labels(std::ssize(usedTasks), labelWidth);
        const auto computeDistance = [&](const Matrix& images, TaskPair pair) {
            return squaredDistance(images.data() + rowIndices[pair.first] * images.cols(),
                                   images.data() + rowIndices[pair.second] * images.cols(), images.cols());
        };
        for (Index point = first; point < first + size; ++point) {
            progress.throwIfCancelled();
            features.setZero();
            labels.setZero();
            for (Index row = 0; row < features.rows(); ++row)
                addImage(reference, tasks[usedTasks[row]], point, 1, std::span(features.row(row).data(), featureCount),
                         std::span(labels.row(row).data(), labelWidth));
            features *= std::sqrt(weights.features / static_cast<double>(reference.size()));
            labels *= std::sqrt(weights.labels / static_cast<double>(reference.size()));
            for (Index k = 0; k < std::ssize(pairs); ++k)
                sums(first / partSize, k) += computeDistance(features, pairs[k]) + computeDistance(labels, pairs[k]);
        }
        progress.advance(1.0 / partCount);
    });
    Vector squared = Vector::Zero(sums.cols());
    for (const auto& part : sums.rowwise())
        squared += part.transpose();
    return squared;
}

/// Adds the product of `rows` with themselves, as `multiply` defines it, to the upper triangle of `gram`.
template <typename T, typename Product>
void addGramMatrix(View<const T> rows, Matrix& gram)
{
    const Index tileSize = std::clamp<Index>(roundUp(rows.rows / 16, 16), 48, 192);
    const Index tileCount = divideUp(rows.rows, tileSize);
    parallelFor(tileCount, [&](Index index) {
        // The longest columns of tiles come first.
        const Index first = (tileCount - 1 - index) * tileSize;
        const Index count = std::min(tileSize, rows.rows - first);
        thread_local PackedRows<T> packed;
        packed.assign(rows.block(first, 0, count, rows.columns));
        MatrixOf<Product> products(first + count, count);
        multiply(rows.block(0, 0, first + count, rows.columns), packed, makeView(products));
        gram.block(0, first, first + count, count) += products.template cast<double>();
    });
}

/// The upper triangle of the Gram matrix of the tasks' feature images, or else their label images, summed over the
/// reference's points. Each point's images are centred, so that the distances cancel little.
Matrix computeImageGramMatrix(const Reference& reference, const std::vector<EmbeddedTask>& tasks, bool ofFeatures,
                              const Progress& progress)
{
    constexpr Index minBatchWidth = 2048;
    const Index taskCount = std::ssize(tasks);
    const Index width = ofFeatures ? tasks.front().task->features()->width() : tasks.front().labelVectors.cols();
    const auto addPart = [&](Index task, Index point, double weight, std::span<double> sum) {
        addImage(reference, tasks[task], point, weight, sum.first(ofFeatures ? width : 0),
                 sum.first(ofFeatures ? 0 : width));
    };
    const Indices centreTasks = spreadIndices(taskCount, 8);
    const Index batchSize = divideUp(minBatchWidth, width);
    Matrix gram = Matrix::Zero(taskCount, taskCount);
    Buffer<float> buffer;
    for (Index first = 0; first < reference.size(); first += batchSize) {
        Matrix centres = Matrix::Zero(std::min(batchSize, reference.size() - first), width);
        for (Index offset = 0; offset < centres.rows(); ++offset) {
            for (const auto task : centreTasks)
                addPart(task, first + offset, 1 / static_cast<double>(centreTasks.size()),
                        std::span(&centres(offset, 0), width));
        }
        const View<float> images = buffer.matrix(taskCount, centres.size());
        parallelChunks(taskCount, 16, [&](Index firstTask, Index count) {
            std::vector<double> image(width);
            for (Index task = firstTask; task < firstTask + count; ++task) {
                for (Index offset = 0; offset < centres.rows(); ++offset) {
                    std::ranges::fill(image, 0);
                    addPart(task, first + offset, 1, image);
                    centreRow(image.data(), &centres(offset, 0), 1, images.at(task, offset * width), width);
                }
            }
        });
        addGramMatrix<float, float>(images, gram);
        progress.advance(static_cast<double>(centres.rows()) / static_cast<double>(reference.size()));
    }
    return gram;
}

/// Whether all tasks are sparse, and have few enough rows at each point that `computeSparseFeatureDistances` is faster.
bool areImagesSparse(const Reference& reference, const std::vector<EmbeddedTask>& tasks)
{
    constexpr Index maxRowsPerPoint = 8;
    return std::ranges::all_of(tasks, [&](const EmbeddedTask& embedded) {
        const Features& features = *embedded.task->features();
        return features.sparse() && features.storedLike(*tasks.front().task->features()) &&
               std::ssize(embedded.plan) <= maxRowsPerPoint * reference.size();
    });
}

/// Whether each image is one row of bytes, as between tasks of pixels that have the reference's size.
bool areImagesBytes(const Reference& reference, const std::vector<EmbeddedTask>& tasks)
{
    return std::ranges::all_of(tasks, [&](const EmbeddedTask& embedded) {
        const Features& features = *embedded.task->features();
        return features.bytes() && features.storedLike(*tasks.front().task->features()) &&
               std::ssize(embedded.plan) == reference.size();
    });
}

/// For such images, a matrix with a zero diagonal that gives the same distances as their Gram matrix, exactly.
Matrix computeByteGramMatrix(const Reference& reference, const std::vector<EmbeddedTask>& tasks,
                             const Progress& progress)
{
    const Index taskCount = std::ssize(tasks);
    const Features& model = *tasks.front().task->features();
    const Index width = model.width();
    const Index batchSize = std::max<Index>(1, productBlockDepth<std::uint8_t> / width);
    Matrix gram = Matrix::Zero(taskCount, taskCount);
    Vector sums = Vector::Zero(taskCount);
    Buffer<std::uint8_t> buffer;
    for (Index first = 0; first < reference.size(); first += batchSize) {
        const Index pointCount = std::min(batchSize, reference.size() - first);
        const View<std::uint8_t> images = buffer.matrix(taskCount, pointCount * width);
        parallelFor(taskCount, [&](Index task) {
            const MatrixOf<std::uint8_t>& rows = *tasks[task].task->features()->bytes();
            for (Index offset = 0; offset < pointCount; ++offset)
                std::copy_n(&rows(tasks[task].plan[first + offset].target, 0), width, images.at(task, offset * width));
            sums[task] +=
                static_cast<double>(std::accumulate(images.at(task, 0), images.at(task, images.columns), Index{0}));
        });
        addGramMatrix<std::uint8_t, double>(images, gram);
        progress.advance(static_cast<double>(pointCount) / static_cast<double>(reference.size()));
    }
    gram.colwise() += byteBias * sums;
    const Vector halfNorms = gram.diagonal() / 2;
    return model.scale * model.scale * ((gram.colwise() - halfNorms).rowwise() - halfNorms.transpose());
}

/// The Gram matrix of the label images, from products of classes rather than of points: a pair of classes adds the
/// product of its label vectors, times the mass that the two plans send to them from the same points.
Matrix computeClassGramMatrix(const Reference& reference, const std::vector<EmbeddedTask>& tasks, Index classCount,
                              const Progress& progress)
{
    constexpr Index tileSize = 96;
    RowVector centre = RowVector::Zero(tasks.front().labelVectors.cols());
    for (const EmbeddedTask& embedded : tasks)
        centre += embedded.labelVectors.colwise().sum() / static_cast<double>(classCount);
    MatrixOf<float> vectors(classCount, centre.size());
    MatrixOf<float> memberships = MatrixOf<float>::Zero(classCount, reference.size());
    Indices owners;
    for (std::int32_t task = 0; task < std::ssize(tasks); ++task) {
        const EmbeddedTask& embedded = tasks[task];
        const Index offset = std::ssize(owners);
        vectors.middleRows(offset, embedded.labelVectors.rows()) =
            (embedded.labelVectors.rowwise() - centre).cast<float>();
        for (const PlanEntry& entry : embedded.plan)
            memberships(offset + embedded.task->labels()[entry.target], entry.source) +=
                static_cast<float>(entry.mass * static_cast<double>(reference.size()));
        owners.insert(owners.end(), embedded.labelVectors.rows(), task);
    }

    // Each chunk of tasks fills its own columns.
    Matrix gram = Matrix::Zero(std::ssize(tasks), std::ssize(tasks));
    const Index chunkSize = std::max<Index>(1, tileSize * gram.rows() / classCount);
    parallelChunks(gram.rows(), chunkSize, [&](Index firstTask, Index taskCount) {
        progress.throwIfCancelled();
        const Index first = std::ranges::lower_bound(owners, firstTask) - owners.begin();
        const Index end = std::ranges::lower_bound(owners, firstTask + taskCount) - owners.begin();
        const auto multiplyByChunk = [&](const MatrixOf<float>& rows) {
            MatrixOf<float> products(end, end - first);
            multiply(makeView(rows.topRows(end)), PackedRows<float>(makeView(rows.middleRows(first, end - first))),
                     makeView(products));
            return products;
        };
        const MatrixOf<float> terms = multiplyByChunk(vectors).cwiseProduct(multiplyByChunk(memberships));
        for (Index row = 0; row < end; ++row) {
            for (Index column = first; column < end; ++column)
                gram(owners[row], owners[column]) += terms(row, column - first);
        }
    });
    return gram;
}

/// The upper triangle of the Gram matrix of the centred WTE vectors.
Matrix computeGramMatrix(const Reference& reference, const std::vector<EmbeddedTask>& tasks, const CostWeights& weights,
                         const Progress& progress)
{
    Matrix gram = Matrix::Zero(std::ssize(tasks), std::ssize(tasks));
    if (weights.features > 0)
        gram += weights.features * (areImagesBytes(reference, tasks)
                                        ? computeByteGramMatrix(reference, tasks, progress.part(0.8))
                                        : computeImageGramMatrix(reference, tasks, true, progress.part(0.8)));
    if (const Index labelWidth = tasks.front().labelVectors.cols(); weights.labels > 0 && labelWidth > 0) {
        Index classCount = 0;
        for (const EmbeddedTask& embedded : tasks)
            classCount += embedded.task->classCount();
        const double classesPerTask = static_cast<double>(classCount) / static_cast<double>(tasks.size());
        const bool areClassesCheaper =
            classesPerTask * classesPerTask * static_cast<double>(reference.size() + labelWidth) <
            static_cast<double>(reference.size() * labelWidth);
        gram +=
            weights.labels * (areClassesCheaper ? computeClassGramMatrix(reference, tasks, classCount, progress)
                                                : computeImageGramMatrix(reference, tasks, false, progress.part(0.2)));
    }
    return gram / static_cast<double>(reference.size());
}

} // namespace

Matrix squaredWteDistances(const Reference& reference, const std::vector<EmbeddedTask>& tasks,
                           const CostWeights& weights, std::optional<Index> target, const Progress& progress)
{
    constexpr Index maxDirectTaskCount = 32;
    // Below this fraction of the two squared norms, a distance has lost too many digits to cancellation.
    constexpr double minResolvedFraction = 0.05;
    // Products of smaller values underflow in float.
    constexpr double minSquaredDistance = 1e-20;
    const Index count = std::ssize(tasks);
    const bool isSparse = weights.features > 0 && areImagesSparse(reference, tasks);
    const bool usesProducts = !target && !isSparse && count > maxDirectTaskCount;
    const Matrix gram = usesProducts ? computeGramMatrix(reference, tasks, weights, progress) : Matrix();
    Matrix squared = Matrix::Constant(count, count, missing);
    squared.diagonal().setZero();
    std::vector<TaskPair> directPairs;
    for (Index a = 0; a < count; ++a) {
        for (Index b = a + 1; b < count; ++b) {
            const double norms = usesProducts ? gram(a, a) + gram(b, b) : 0;
            const double value = usesProducts ? norms - 2 * gram(a, b) : 0;
            if (std::isfinite(value) && value > std::max(minResolvedFraction * norms, minSquaredDistance))
                squared(a, b) = squared(b, a) = value;
            else if (!target || a == target || b == target)
                directPairs.emplace_back(a, b);
        }
    }
    if (directPairs.empty())
        return squared;
    Vector direct = computePairDistances(reference, tasks, directPairs,
                                         {isSparse ? 0 : weights.features, weights.labels}, progress);
    if (isSparse)
        direct += weights.features * computeSparseFeatureDistances(reference, tasks, directPairs, progress);
    for (const auto& [pair, value] : std::views::zip(directPairs, direct))
        squared(pair.first, pair.second) = squared(pair.second, pair.first) = value;
    return squared;
}

} // namespace taskscape
