#include "core/analysis/peak_memory.h"

#include "core/analysis/result.h"
#include "core/base/parallel.h"
#include "core/encode/named_encoders.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <set>

// Each term counts a stage's large arrays. The terms are added although the stages run in turn, since threads keep
// their buffers and the allocator keeps freed blocks. tests/bench/memory.py checks the sum against measured peaks.

namespace taskscape {
namespace {

constexpr double floatBytes = sizeof(float);
constexpr double doubleBytes = sizeof(double);

/// The sizes of a run after sampling and preprocessing.
struct RunShape {
    double threadCount = 1;
    double taskCount = 0;
    double inputFeatureCount = 0;
    double featureCount = 0;
    /// Of a feature value as matrix products read it.
    double operandBytes = floatBytes;
    double totalRowCount = 0;
    double minRowCount = HUGE_VAL;
    double maxRowCount = 0;
    double totalClassCount = 0;
    double maxClassCount = 0;
    double maxRowsPerClass = 0;
    /// The sum of the ranks of the classes' covariances.
    double totalRank = 0;
    bool hasByteFeatures = false;
    /// The values that a row stores: `featureCount`, or for sparse rows their equivalent in floats.
    double storedValueCount = 0;
    double encoderBytes = 0;

    [[nodiscard]] double getPairCount() const { return taskCount * (taskCount - 1) / 2; }
};

template <typename Predicate>
bool hasMethodWith(const Options& options, const Predicate& predicate)
{
    return std::ranges::any_of(options.methods,
                               [&](Method method) { return std::invoke(predicate, getMethodInfo(method)); });
}

bool computesWte(const Options& options)
{
    return options.wants(Method::Wte) || options.wants(Method::Estimate);
}

/// The allowance of `Learner::atOnce` for each of its processes.
constexpr double bytesPerLearner = 1e9;

/// The weights as they are mapped, read and packed, and each thread's activations and decoded images.
double estimateEncoderBytes(const Encoding& encoding, double threadCount)
{
    constexpr double bytesPerThread = 150e6;
    const NamedEncoder* named = findNamedEncoder(encoding.title);
    return named && !named->name.starts_with("resnet") ? 3 * named->downloadBytes + threadCount * bytesPerThread
                                                       : threadCount * bytesPerLearner;
}

/// Each repeat keeps a network for each task, for each protocol, and one for all tasks.
double estimateSharedNetworkBytes(const RunShape& shape, const LearnOptions& options)
{
    // ResNet-50's weights and those of `cnn`.
    constexpr double maxWeightBytes = 110e6;
    constexpr double maxRepeatCount = 5;
    const bool isSmall =
        options.model <= Model::Linear && (options.model != Model::Auto || options.budget == Budget::Quick);
    // The first layer of `mlp` has 256 units.
    return (shape.taskCount + 1) * (options.repeats > 0 ? static_cast<double>(options.repeats) : maxRepeatCount) *
           (isSmall ? floatBytes * 256 * (shape.featureCount + 256) : maxWeightBytes);
}

RunShape computeRunShape(const std::vector<NamedDataset>& datasets, const FeatureSpace& space, const Options& options)
{
    // ResNet-50's, the widest of the built-in encoders.
    constexpr double maxEncodedFeatureCount = 2048;
    RunShape shape{static_cast<double>(threadCount()), static_cast<double>(datasets.size())};
    shape.inputFeatureCount = static_cast<double>(space.encodedWidth()) +
                              (space.encoding && space.encoding->width == 0 ? maxEncodedFeatureCount : 0);
    shape.encoderBytes = space.encoding ? estimateEncoderBytes(*space.encoding, shape.threadCount) : 0;
    shape.featureCount = options.preprocess.components > 0
                             ? std::min(shape.inputFeatureCount, static_cast<double>(options.preprocess.components))
                             : shape.inputFeatureCount;
    const Index perClass = matchedRowsPerClass(datasets, options.sampling);
    for (const NamedDataset& named : datasets) {
        const Dataset& dataset = *named.dataset;
        const auto rowCount = static_cast<double>(sampledCount(dataset, options.sampling, perClass));
        std::vector<double> classSizes(std::max<std::size_t>(dataset.labels.names.size(), 1));
        for (const auto code : dataset.labels.codes)
            ++classSizes[code];
        const double classCount =
            std::min(rowCount, static_cast<double>(dataset.isLabelled() ? std::ssize(classSizes)
                                                                        : std::max<Index>(options.clusters, 1)));
        shape.totalRowCount += rowCount;
        shape.minRowCount = std::min(shape.minRowCount, rowCount);
        shape.maxRowCount = std::max(shape.maxRowCount, rowCount);
        shape.totalClassCount += classCount;
        shape.maxClassCount = std::max(shape.maxClassCount, classCount);
        shape.maxRowsPerClass = std::max(
            shape.maxRowsPerClass, dataset.isLabelled() ? std::min(rowCount, std::ranges::max(classSizes)) : rowCount);
        shape.totalRank += std::min(rowCount, classCount * shape.featureCount);
        shape.operandBytes = std::max(shape.operandBytes, static_cast<double>(dataset.features->valueBytes()));
        shape.hasByteFeatures |= dataset.features->bytes() != nullptr;
    }
    return shape;
}

/// The code, its libraries and the threads' stacks and small buffers.
double estimateProgramBytes(const RunShape& shape)
{
    return 40e6 + 2e6 * shape.threadCount;
}

/// What reading a dataset takes besides its features, which have `featureBytes`.
double estimateReadingBytes(const Dataset& dataset, double featureBytes)
{
    if (dataset.deferred)
        return 0;
    std::error_code error;
    const std::uintmax_t fileSize = std::filesystem::file_size(dataset.source, error);
    const double fileBytes = error ? 0 : static_cast<double>(fileSize);
    if (dataset.schema.isTable) {
        // The text, which the file may hold compressed, and the parsed chunks that are then joined.
        constexpr double maxTextBytesPerFeatureByte = 2.5;
        return std::max(fileBytes, maxTextBytesPerFeatureByte * featureBytes) + 1.5 * featureBytes;
    }
    // An array of another type is read in full before it is converted. Bytes with a scale of 1 were wider integers.
    const double widestBytes = doubleBytes * featureBytes / static_cast<double>(dataset.features->valueBytes());
    if (dataset.features->bytes() && dataset.features->scale == 1)
        return widestBytes;
    const bool isReadInPlace = fileBytes >= featureBytes && fileBytes < 1.25 * featureBytes;
    return isReadInPlace ? 0 : std::min(fileBytes, widestBytes);
}

/// The datasets, and what reading them takes besides. Tasks that are split from one file share its features.
double estimateDatasetBytes(const std::vector<NamedDataset>& datasets)
{
    // A label, a sampling priority and indices, with their copies.
    constexpr double bytesPerRow = 96;
    double totalBytes = 0;
    std::set<const Features*> countedFeatures;
    for (const NamedDataset& named : datasets) {
        const Dataset& dataset = *named.dataset;
        totalBytes += static_cast<double>(dataset.rows()) *
                      (bytesPerRow + doubleBytes * static_cast<double>(dataset.attributes.size()));
        if (!countedFeatures.insert(dataset.features.get()).second)
            continue;
        const double featureBytes = static_cast<double>(dataset.features->rows()) * dataset.features->getRowBytes();
        totalBytes += featureBytes + estimateReadingBytes(dataset, featureBytes);
    }
    return totalBytes;
}

/// The sampled rows, and the copies that imputing, scaling and PCA make.
double estimatePreprocessingBytes(const RunShape& shape, const Options& options, double taskBytes)
{
    const double concurrentFraction =
        std::min(shape.threadCount * shape.maxRowCount / std::max(shape.totalRowCount, 1.0), 1.0);
    // The covariance, its eigenvectors and LAPACK's workspace.
    const double pcaSize =
        options.preprocess.components > 0 ? std::min(shape.inputFeatureCount, shape.totalRowCount) : 0;
    return taskBytes * (1 + concurrentFraction) + 5 * doubleBytes * pcaSize * shape.inputFeatureCount;
}

/// The classes' moments and factors, the threads' workspaces, and the label distance matrix with its blocks.
double estimateLabelBytes(const RunShape& shape, const Options& options)
{
    if (!hasMethodWith(options, [](const MethodInfo& info) { return info.traits.usesLabelCost; }))
        return 0;
    const double momentBytes = shape.totalClassCount * (3 * doubleBytes * shape.featureCount + 512);
    const double matrixBytes = 2 * doubleBytes * shape.totalClassCount * shape.totalClassCount;
    if (options.labels.distance != LabelDistance::Gaussian)
        return 2 * momentBytes + matrixBytes;
    const double rank = std::min(shape.maxRowsPerClass, shape.featureCount);
    // The rows of small classes that one thread multiplies at a time.
    constexpr double maxStackedRowCount = 768;
    // Shrinkage works on full covariances within the span of two classes.
    const double spanSize = options.labels.shrinkage > 0 ? std::min(2 * rank, shape.featureCount) : 0;
    const double workspaceBytes =
        6 * doubleBytes * spanSize * shape.featureCount + doubleBytes * rank * (3 * shape.storedValueCount + 2 * rank) +
        floatBytes * std::min(maxStackedRowCount, shape.maxRowCount) * (shape.storedValueCount + maxStackedRowCount);
    return momentBytes + matrixBytes + floatBytes * shape.totalRank * shape.storedValueCount +
           std::min(shape.threadCount, shape.totalClassCount * shape.totalClassCount) * workspaceBytes;
}

double predictReferenceSize(const RunShape& shape, const Options& options)
{
    return options.referenceSize > 0 ? static_cast<double>(options.referenceSize) : shape.maxRowCount;
}

/// The label embedding, the reference with its running sums, the plans, and the partial sums of the distances.
double estimateWteBytes(const RunShape& shape, const Options& options)
{
    if (!computesWte(options))
        return 0;
    const double embeddedClassCount = std::min(
        shape.totalClassCount, static_cast<double>(options.landmarks > 0 ? options.landmarks : maxLabelMatrixClasses));
    const double referenceSize = predictReferenceSize(shape, options);
    const double mdsBytes = doubleBytes * embeddedClassCount * (6 * embeddedClassCount + 3 * shape.totalClassCount);
    // A point of a moved reference has the nonzeros of a row from each task.
    const double referenceValueCount = std::min(shape.featureCount, shape.taskCount * shape.storedValueCount);
    const double referenceBytes = 3 * doubleBytes * referenceSize * (referenceValueCount + embeddedClassCount);
    const double planBytes = 3 * sizeof(PlanEntry) * (shape.taskCount * referenceSize + shape.totalRowCount);
    const double distanceBytes =
        doubleBytes * shape.taskCount * (20 * shape.taskCount + shape.threadCount * shape.featureCount);
    // In the projected space: the label vectors with their copies and samples, and the rows' coordinates.
    constexpr double projectedLabelWidth = 2000;
    constexpr double axisSampleSize = 1024;
    const double projectionBytes =
        options.wteSpace == WteSpace::Full
            ? 0
            : 3 * doubleBytes * (shape.totalClassCount + std::min(axisSampleSize, shape.totalRowCount)) *
                      (shape.featureCount + projectedLabelWidth) +
                  std::min<double>(shape.featureCount, maxGaussianAxisCount) *
                      (2 * floatBytes * shape.totalRowCount + 4 * doubleBytes * shape.threadCount * shape.maxRowCount);
    return std::max(mdsBytes + referenceBytes, projectionBytes) + planBytes + distanceBytes;
}

/// The number of transport problems that are solved at once.
double countConcurrentSolves(const RunShape& shape, const Options& options)
{
    if (options.labels.distance == LabelDistance::Exact)
        return shape.threadCount;
    // Each task is also solved against the reference, or against itself to remove a bias.
    const bool solvesEachTask = computesWte(options) || options.wants(Method::Sinkhorn) || options.wants(Method::Mmd);
    return std::min(shape.threadCount, shape.getPairCount() + (solvesEachTask ? shape.taskCount : 0));
}

/// The stored cost matrices or the candidate lists of all concurrent solves, which have `sourceCount` rows at most.
double estimateCostBytes(const RunShape& shape, const Options& options, double sourceCount)
{
    if (!hasMethodWith(options, [](const MethodInfo& info) {
            return info.traits.usesLabelCost || info.method == Method::Wasserstein || info.method == Method::Gromov;
        }))
        return 0;
    const bool hasExactLabels = options.labels.distance == LabelDistance::Exact;
    const auto budgetBytes = static_cast<double>(options.transport().budgetBytes);
    const double matrixBytes = floatBytes * sourceCount * shape.maxRowCount;
    // A matrix over the budget is not stored, but that of its coarse problem may be, beside the candidate lists.
    const double minSourceCount =
        computesWte(options) ? std::min(shape.minRowCount, predictReferenceSize(shape, options)) : shape.minRowCount;
    const bool mayStoreMatrix = hasExactLabels || floatBytes * minSourceCount * shape.minRowCount <= budgetBytes;
    const double listBytes = sourceCount * std::sqrt(shape.maxRowCount * (shape.featureCount + 100));
    const double solveBytes = std::min(budgetBytes, mayStoreMatrix ? 1.05 * matrixBytes : matrixBytes / 25 + listBytes);
    // `StageRunner` starts only as many solves as fit in the memory option, but does not see those between classes.
    const double maxBytes = hasExactLabels ? HUGE_VAL : static_cast<double>(options.memoryBytes());
    // The label stage keeps the products of bytes for OTDD.
    const double keptBytes = shape.hasByteFeatures && options.wants(Method::Otdd)
                                 ? std::min(budgetBytes, shape.getPairCount() * matrixBytes)
                                 : 0;
    return std::min(countConcurrentSolves(shape, options) * solveBytes, maxBytes) + keptBytes;
}

/// The concurrent solves' costs, operands and label costs, and the threads' batches of recomputed rows.
double estimateSolverBytes(const RunShape& shape, const Options& options)
{
    double sourceCount = shape.maxRowCount;
    double sourceClassCount = shape.maxClassCount;
    if (computesWte(options)) {
        sourceCount = std::max(sourceCount, predictReferenceSize(shape, options));
        // A drawn reference has classes of every task, and a noise reference has one for each point.
        sourceClassCount =
            options.reference == ReferenceKind::Noise ? sourceCount : std::min(shape.totalClassCount, sourceCount);
    }
    // The simplex's arcs, the duals, the plan and short candidate lists.
    constexpr double bytesPerPoint = 2000;
    const double pointBytes =
        (sourceCount + shape.maxRowCount) * (bytesPerPoint + shape.operandBytes * shape.storedValueCount);
    const bool usesLabels = hasMethodWith(options, [](const MethodInfo& info) { return info.traits.needsLabels; });
    const double labelCostBytes = usesLabels ? 4 * doubleBytes * sourceClassCount * shape.maxClassCount : 0;
    const double batchSize = std::min(sourceCount, 256.0);
    const double batchBytes = batchSize * shape.operandBytes * (shape.maxRowCount + shape.featureCount);
    return estimateCostBytes(shape, options, sourceCount) +
           countConcurrentSolves(shape, options) * (pointBytes + labelCostBytes) + shape.threadCount * batchBytes;
}

/// What the remaining methods hold besides the terms above.
double estimateOtherMethodBytes(const RunShape& shape, const Options& options)
{
    const double concurrentCount = std::min(shape.threadCount, shape.getPairCount());
    const double pairValueCount = 2 * shape.maxRowCount * shape.featureCount;
    double totalBytes = 0;
    if (options.wants(Method::Sinkhorn)) {
        // The kernel beside the costs.
        totalBytes += std::min(static_cast<double>(options.memoryBytes()),
                               std::min(shape.threadCount, shape.getPairCount() + shape.taskCount) * floatBytes *
                                   shape.maxRowCount * shape.maxRowCount);
    }
    if (options.wants(Method::Gromov))
        totalBytes +=
            concurrentCount * doubleBytes * (3 * pairValueCount + 2 * shape.featureCount * shape.featureCount);
    if (options.wants(Method::Sliced)) {
        constexpr double batchSize = 96;
        totalBytes += floatBytes * shape.totalRowCount * (shape.featureCount + shape.threadCount * (batchSize + 8)) +
                      doubleBytes * shape.getPairCount() * static_cast<double>(options.projections) / batchSize;
    }
    if (options.wants(Method::ProxyA))
        totalBytes += concurrentCount * floatBytes * pairValueCount;
    if (hasMethodWith(options, &MethodInfo::needsNetwork))
        totalBytes += shape.threadCount * bytesPerLearner + estimateSharedNetworkBytes(shape, options.learning);
    return totalBytes + shape.encoderBytes;
}

/// Each method's matrices, their jobs and their text as JSON.
double estimateResultBytes(const RunShape& shape, const Options& options)
{
    constexpr double bytesPerCell = 200;
    return bytesPerCell * shape.taskCount * shape.taskCount * static_cast<double>(options.methods.size());
}

} // namespace

double estimatePeakBytes(const std::vector<NamedDataset>& datasets, const FeatureSpace& space, const Options& options,
                         double taskBytes)
{
    RunShape shape = computeRunShape(datasets, space, options);
    // Only sparse rows take less than a byte for each feature.
    const double rowBytes = taskBytes / shape.totalRowCount;
    shape.storedValueCount = rowBytes < shape.featureCount ? rowBytes / floatBytes : shape.featureCount;
    return estimateProgramBytes(shape) + estimateDatasetBytes(datasets) +
           estimatePreprocessingBytes(shape, options, taskBytes) + estimateLabelBytes(shape, options) +
           estimateWteBytes(shape, options) + estimateSolverBytes(shape, options) +
           estimateOtherMethodBytes(shape, options) + estimateResultBytes(shape, options);
}

} // namespace taskscape
