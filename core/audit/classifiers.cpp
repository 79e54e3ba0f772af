#include "core/audit/classifiers.h"

#include "core/base/parallel.h"
#include "core/data/labels.h"
#include "core/kernels/scan.h"
#include "core/numerics/lapack.h"
#include "core/numerics/products.h"

namespace taskscape {
namespace {

constexpr Index maxLandmarkCount = 1536;

/// The inverse of the lower Cholesky factor of `upper(order, order)`. `order` keeps the pivots above `tolerance`.
Matrix invertCholeskyFactor(Matrix upper, Indices& order, double tolerance)
{
    const Index rank = pivotedCholesky(makeView(upper), order, tolerance);
    order.resize(rank);
    invertUpperTriangle(makeView(upper.topLeftCorner(rank, rank)));
    return upper.topLeftCorner(rank, rank).triangularView<Eigen::Upper>().transpose();
}

} // namespace

ExampleSet::ExampleSet(const MatrixOf<float>& allCoordinates, Indices examplePoints, Indices exampleLabels)
    : coordinates(allCoordinates), points(std::move(examplePoints)), labels(std::move(exampleLabels)),
      labelled(firstIndices(std::ssize(labels))), classSizes(RowVector::Zero(std::ranges::max(labels) + 1))
{
    std::erase_if(labelled, [&](auto example) { return labels[example] == noLabel; });
    std::ranges::stable_sort(labelled, {}, [&](auto example) { return labels[example]; });
    for (const auto example : labelled)
        ++classSizes[labels[example]];
}

MatrixOf<float> ExampleSet::getCoordinates(const Indices& examples) const
{
    return coordinates(pick(points, examples), Eigen::all);
}

KernelRidge::KernelRidge(const ExampleSet& examples, const Progress& progress)
    : m_examples(examples), m_landmarks(examples.getCoordinates(pick(
                                examples.labelled, spreadIndices(std::ssize(examples.labelled), maxLandmarkCount)))),
      m_kernelMeans(Eigen::VectorXf::Zero(m_landmarks.rows()))
{
    // The system is K'K + the landmarks' kernel matrix. Centring K removes its largest eigenvalue, and with it most of
    // the rounding error of the float products.
    Matrix system = computeKernel(m_landmarks).cast<double>();
    m_kernelMeans = system.rowwise().mean().cast<float>();
    Matrix classSums = accumulateMoments(system, progress);
    const double jitter = std::max(1e-3, 1e-4 * system.diagonal().mean());
    system.diagonal().array() += jitter;
    Indices order;
    const Matrix whitening = invertCholeskyFactor(std::move(system), order, jitter / 2);
    m_landmarks = m_landmarks(order, Eigen::all).eval();
    m_kernelMeans = m_kernelMeans(order).eval();
    m_whitening = whitening.colwise().reverse().cast<float>();

    classSums -= examples.getPriors().transpose() * RowVector(classSums.colwise().sum());
    const Matrix targets = classSums(Eigen::all, order);
    const Matrix whitened = dotProducts(makeView(targets), makeView(whitening));
    m_coefficients = dotProducts(makeView(whitened), makeView(whitening).transposed()).cast<float>();
}

MatrixOf<float> KernelRidge::computeKernel(const MatrixOf<float>& points) const
{
    const Index count = points.rows();
    const Index paddedCount = roundUp(count, scanPadding);
    Eigen::VectorXf squaredNorms = Eigen::VectorXf::Constant(paddedCount, HUGE_VALF);
    squaredNorms.head(count) = points.rowwise().squaredNorm();
    const MatrixOf<float> doubled = -2 * points;
    MatrixOf<float> kernel(m_landmarks.rows(), count);
    multiply(makeView(m_landmarks), PackedRows<float>(makeView(doubled)), makeView(kernel));
    Eigen::RowVectorXf products = Eigen::RowVectorXf::Zero(paddedCount);
    Eigen::RowVectorXf weights(paddedCount);
    for (Index landmark = 0; landmark < kernel.rows(); ++landmark) {
        products.head(count) = kernel.row(landmark);
        const float minimum = weighFromLeast(products.data(), squaredNorms.data(), paddedCount, 1, weights.data());
        // The limit keeps the weights, which are at least exp(-50), from becoming subnormal.
        const float factor = std::exp(-std::min(minimum + m_landmarks.row(landmark).squaredNorm(), 30.0F));
        kernel.row(landmark) = weights.head(count).array() * factor - m_kernelMeans[landmark];
    }
    return kernel;
}

Matrix KernelRidge::accumulateMoments(Matrix& system, const Progress& progress) const
{
    constexpr Index blockSize = 512;
    constexpr Index maxGroupCount = 16;
    constexpr Index minGroupSize = 1024;
    const Indices& labelled = m_examples.labelled;
    const Index exampleCount = std::ssize(labelled);
    const Index landmarkCount = m_landmarks.rows();
    const Index groupSize = std::max(divideUp(exampleCount, maxGroupCount), minGroupSize);
    struct Moments {
        MatrixOf<float> gram;
        /// For the group's classes, which are consecutive.
        Matrix classSums;
    };
    std::vector<Moments> groups(divideUp(exampleCount, groupSize));
    const auto getLabel = [&](Index index) { return m_examples.labels[labelled[index]]; };
    parallelChunks(exampleCount, groupSize, [&](Index start, Index size) {
        Moments& moments = groups[start / groupSize];
        moments.gram.setZero(landmarkCount, landmarkCount);
        moments.classSums.setZero(getLabel(start + size - 1) - getLabel(start) + 1, landmarkCount);
        for (Index first = start; first < start + size; first += blockSize) {
            const Index count = std::min(blockSize, start + size - first);
            const MatrixOf<float> kernel =
                computeKernel(m_examples.getCoordinates(pick(labelled, indicesFrom(first, count))));
            multiply(makeView(kernel), PackedRows<float>(makeView(kernel)), makeView(moments.gram),
                     {.accumulate = true, .upperResult = true});
            for (Index begin = 0, end = 0; begin < count; begin = end) {
                while (end < count && getLabel(first + end) == getLabel(first + begin))
                    ++end;
                moments.classSums.row(getLabel(first + begin) - getLabel(start)) +=
                    kernel.middleCols(begin, end - begin).rowwise().sum().cast<double>();
            }
            progress.advance(static_cast<double>(count) / static_cast<double>(exampleCount));
        }
    });
    Matrix classSums = Matrix::Zero(m_examples.classCount(), landmarkCount);
    for (Index group = 0; group < std::ssize(groups); ++group) {
        system += groups[group].gram.cast<double>();
        classSums.middleRows(getLabel(group * groupSize), groups[group].classSums.rows()) += groups[group].classSums;
    }
    return classSums;
}

Matrix KernelRidge::predict(const Indices& examples) const
{
    // With a penalty of 1, the exact leverage is at most 1 / 2.
    constexpr double maxLeverage = 0.5;
    const MatrixOf<float> kernel = computeKernel(m_examples.getCoordinates(examples));
    const PackedRows<float> packed(makeView(kernel).transposed());
    MatrixOf<float> whitened(kernel.rows(), kernel.cols());
    multiply(makeView(m_whitening), packed, makeView(whitened), {.taperedLeft = true});
    Eigen::RowVectorXf leverages = Eigen::RowVectorXf::Zero(kernel.cols());
    for (const auto& row : whitened.rowwise())
        leverages += row.cwiseAbs2();
    MatrixOf<float> fitted(m_coefficients.rows(), kernel.cols());
    multiply(makeView(m_coefficients), packed, makeView(fitted));

    Matrix scores = fitted.transpose().cast<double>().rowwise() + m_examples.getPriors();
    for (Index index = 0; index < scores.rows(); ++index) {
        if (const auto label = m_examples.labels[examples[index]]; label != noLabel) {
            const double leverage = std::min<double>(leverages[index], maxLeverage);
            scores(index, label) -= leverage;
            scores.row(index) /= 1 - leverage;
        }
    }
    return scores;
}

LinearDiscriminant::LinearDiscriminant(const ExampleSet& examples)
    : m_examples(examples), m_means(Matrix::Zero(examples.classCount(), examples.coordinates.cols()))
{
    constexpr Index maxScatterExampleCount = 20000;
    // The ridge on the scatter matrix, in multiples of one example's squared distance from its class mean.
    constexpr double shrinkage = 3;
    for (const auto example : examples.labelled) {
        const auto label = examples.labels[example];
        m_means.row(label) +=
            examples.coordinates.row(examples.points[example]).cast<double>() / examples.classSizes[label];
    }
    const Indices sample =
        pick(examples.labelled, spreadIndices(std::ssize(examples.labelled), maxScatterExampleCount));
    const Matrix residuals =
        examples.getCoordinates(sample).cast<double>() - m_means(pick(examples.labels, sample), Eigen::all);
    Matrix covariance = dotProducts(makeView(residuals).transposed(), makeView(residuals).transposed()) /
                        static_cast<double>(residuals.rows());
    const double ridge = shrinkage * std::max(covariance.trace(), 1e-6);
    Indices order;
    const Matrix factor = invertCholeskyFactor(examples.classSizes.sum() * covariance +
                                                   ridge * Matrix::Identity(covariance.rows(), covariance.cols()),
                                               order, 0);
    m_whitening.setZero(factor.rows(), covariance.cols());
    m_whitening(Eigen::all, order) = factor;
    m_means = dotProducts(makeView(std::as_const(m_means)), makeView(std::as_const(m_whitening)));
}

Matrix LinearDiscriminant::predict(const Indices& examples) const
{
    const Matrix points = m_examples.getCoordinates(examples).cast<double>();
    const Matrix whitened = multiplySerially(makeView(points), makeView(m_whitening));
    Matrix distances = -2 * multiplySerially(makeView(whitened), makeView(m_means));
    distances.colwise() += Vector(whitened.rowwise().squaredNorm());
    distances.rowwise() += RowVector(m_means.rowwise().squaredNorm().transpose());

    // Leaving an example out moves its class mean, and subtracts a term of rank 1 from the scatter matrix.
    Matrix residuals = Matrix::Zero(whitened.rows(), whitened.cols());
    for (Index index = 0; index < whitened.rows(); ++index) {
        if (const auto label = m_examples.labels[examples[index]]; label != noLabel)
            residuals.row(index) = whitened.row(index) - m_means.row(label);
    }
    Matrix overlaps = -multiplySerially(makeView(std::as_const(residuals)), makeView(m_means));
    overlaps.colwise() += Vector(residuals.cwiseProduct(whitened).rowwise().sum());
    for (Index index = 0; index < whitened.rows(); ++index) {
        const auto label = m_examples.labels[examples[index]];
        if (label == noLabel)
            continue;
        const double size = m_examples.classSizes[label];
        if (size == 1) {
            distances(index, label) = distances.row(index).maxCoeff();
            continue;
        }
        const double factor = size / (size - 1);
        distances(index, label) *= factor * factor;
        overlaps(index, label) *= factor;
        distances.row(index) +=
            overlaps.row(index).cwiseAbs2() * factor / std::max(1 - factor * residuals.row(index).squaredNorm(), 1e-3);
    }
    distances.colwise() -= Vector(distances.rowwise().minCoeff());
    return -0.5 * m_examples.classSizes.sum() * distances;
}

} // namespace taskscape
