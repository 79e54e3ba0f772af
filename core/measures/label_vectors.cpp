#include "core/measures/label_vectors.h"

#include "core/base/parallel.h"
#include "core/numerics/linkage.h"
#include "core/numerics/products.h"

namespace taskscape {
namespace {

/// The classes from the most central, which does not depend on the order of the tasks. Otherwise that order would
/// reach the embedding's last bits, and through them choose among equally cheap plans.
Indices sortByCentrality(const Matrix& squared)
{
    // In integers, whose sum is the same in any order.
    const double maximum = std::max(squared.maxCoeff(), std::numeric_limits<double>::min());
    const Eigen::VectorX<std::int64_t> sums = (squared / maximum * 0x1p40).cast<std::int64_t>().rowwise().sum();
    Indices order = firstIndices(squared.rows());
    std::ranges::stable_sort(order, {}, [&](auto label) { return sums[label]; });
    return order;
}

/// The groups of several classes whose distances from each other are tiny beside the largest distance.
std::vector<Indices> findTightGroups(const Matrix& squared)
{
    constexpr double maxRelativeHeight = 1e-6;
    const double maxHeight = maxRelativeHeight * squared.maxCoeff();
    if ((squared.array() < maxHeight).count() <= squared.rows())
        return {};
    const std::vector<Merge> merges = averageLinkage(squared);
    const Index groupCount =
        1 + std::ranges::count_if(merges, [&](const Merge& merge) { return merge.height >= maxHeight; });
    const Indices groupIndices = cutDendrogram(merges, groupCount);
    std::vector<Indices> groups(groupCount);
    for (std::int32_t label = 0; label < squared.rows(); ++label)
        groups[groupIndices[label]].push_back(label);
    std::erase_if(groups, [](const Indices& group) { return group.size() < 2; });
    return groups;
}

/// Classical MDS, whose errors are relative to the largest distance. They can exceed the distances within a tight
/// group, as beside a feature of huge variance, so such a group is embedded by itself in further columns.
Embedding embedAtAllScales(const Matrix& squared)
{
    constexpr double maxRelativeError = 0.01;
    Embedding embedding = classicalMds(squared);
    Matrix& points = embedding.points;
    const Index coarseWidth = points.cols();
    for (const Indices& group : findTightGroups(squared)) {
        const Matrix expected = squared(group, group);
        const Matrix coarse = points(group, Eigen::seqN(0, coarseWidth));
        if (((squaredDistances(coarse, coarse) - expected).array().abs() <= maxRelativeError * expected.array()).all())
            continue;
        const Matrix fine = embedAtAllScales(expected).points;
        points.conservativeResizeLike(Matrix::Zero(points.rows(), std::max(points.cols(), coarseWidth + fine.cols())));
        points(group, Eigen::seqN(0, coarseWidth)).rowwise() = RowVector(coarse.colwise().mean());
        points(group, Eigen::seqN(coarseWidth, fine.cols())) = fine;
    }
    if (points.cols() > coarseWidth)
        embedding.stress = computeStress(squared, points);
    return embedding;
}

} // namespace

Embedding embedLabelTable(const Matrix& squared, const Options& options, const Progress& progress)
{
    Indices distinct;
    Indices vectorIndices(squared.rows());
    for (const std::int32_t label : sortByCentrality(squared)) {
        const auto equalClass = std::ranges::find_if(distinct, [&](auto other) { return squared(label, other) == 0; });
        vectorIndices[label] = static_cast<std::int32_t>(equalClass - distinct.begin());
        if (equalClass == distinct.end())
            distinct.push_back(label);
    }
    const Matrix between = squared(distinct, distinct);
    Embedding embedding;
    // SMACOF's thousands of short loops share one team of threads.
    parallelFor(1, [&](Index) {
        embedding = options.mds == MdsKind::Smacof ? smacof(between, options.mdsDimensions, progress)
                    : options.mdsDimensions > 0    ? classicalMds(between, options.mdsDimensions)
                                                   : embedAtAllScales(between);
    });
    embedding.points = Matrix(embedding.points(vectorIndices, Eigen::all));
    if (distinct.size() < vectorIndices.size())
        embedding.stress = computeStress(squared, embedding.points);
    return embedding;
}

Matrix stackLabelVectors(const std::vector<EmbeddedTask>& tasks, Index columnOffset)
{
    Index classCount = 0;
    for (const EmbeddedTask& embedded : tasks)
        classCount += embedded.labelVectors.rows();
    Matrix vectors = Matrix::Zero(classCount, columnOffset + tasks.front().labelVectors.cols());
    Index offset = 0;
    for (const EmbeddedTask& embedded : tasks) {
        vectors.block(offset, columnOffset, embedded.labelVectors.rows(), embedded.labelVectors.cols()) =
            embedded.labelVectors;
        offset += embedded.labelVectors.rows();
    }
    return vectors;
}

Embedding rotateToPrincipalAxes(const std::vector<EmbeddedTask>& tasks, const Progress& progress)
{
    constexpr Index maxMdsCount = 256;
    constexpr Index leadingAxisCount = 8;
    constexpr Index sampleSize = 1024;
    Matrix vectors = stackLabelVectors(tasks);
    if (vectors.rows() <= maxMdsCount)
        return embedLabelTable(squaredDistances(vectors, vectors), {}, progress);
    const Features sample{Matrix(vectors(spreadIndices(vectors.rows(), sampleSize), Eigen::all))};
    vectors = {};
    const PrincipalComponents axes = principalComponents({&sample}, leadingAxisCount, progress, PcaAccuracy::Fast);
    const Index axisCount = axes.components.rows();
    Embedding embedding{stackLabelVectors(tasks, axisCount), {}};
    parallelChunks(embedding.points.rows(), 64, [&](Index first, Index count) {
        auto rows = embedding.points.middleRows(first, count);
        const Matrix centred = rows.rightCols(axes.centre.size()).rowwise() - axes.centre;
        const Matrix leading = multiplySerially(makeView(centred), makeView(axes.components));
        rows << leading, centred - multiplySerially(makeView(leading), makeView(axes.components).transposed());
    });
    embedding.spectrum = embedding.points.leftCols(axisCount).colwise().squaredNorm();
    return embedding;
}

} // namespace taskscape
