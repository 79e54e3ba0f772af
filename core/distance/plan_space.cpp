#include "core/distance/plan_space.h"

#include "core/base/random.h"
#include "core/distance/gaussian_embedding.h"
#include "core/numerics/products.h"

#include <ranges>

namespace taskscape {
namespace {

/// For each of `tasks`, its rows in a sample that is spread evenly over the tasks.
std::vector<Indices> drawAxisSample(const Tasks& tasks)
{
    constexpr Index sampleSize = 1024;
    Random random(0);
    std::vector<Indices> sample(tasks.size());
    for (Index k = 0, count = std::ssize(tasks); k < count; ++k) {
        const Index quota = (k + 1) * sampleSize / count - k * sampleSize / count;
        sample[k] = random.permutation(tasks[k]->rows());
        sample[k].resize(std::min(quota, tasks[k]->rows()));
    }
    return sample;
}

Vector getRowMasses(const Task& task)
{
    return labelledPoints(task).normalisedWeights();
}

/// In float, with a power of two as the scale, which is 1 unless the values would leave float's range.
FeaturesPtr toFloatFeatures(const Matrix& values)
{
    constexpr int exponentStep = 64;
    int exponent = 0;
    std::frexp(values.lpNorm<Eigen::Infinity>(), &exponent);
    const double scale = std::ldexp(1.0, exponent / exponentStep * exponentStep);
    return share({MatrixOf<float>((values / scale).cast<float>()), scale});
}

} // namespace

ProjectedRows projectTask(const Task& task, const PrincipalComponents& featureAxes)
{
    Vector residuals;
    Matrix coordinates = projectRows(*task.features(), featureAxes, &residuals);
    return {share({std::move(coordinates)}), getRowMasses(task).dot(residuals)};
}

ProjectedRows narrowToFloat(const ProjectedRows& rows)
{
    return {toFloatFeatures(std::get<Matrix>(rows.coordinates->stored)), rows.residual};
}

PrincipalComponents fitFeatureAxes(const Tasks& tasks, const Progress& progress)
{
    const std::vector<Indices> sample = drawAxisSample(tasks);
    std::vector<Features> parts;
    for (std::size_t k = 0; k < tasks.size(); ++k) {
        if (!sample[k].empty())
            parts.push_back(tasks[k]->features()->selectRows(sample[k]));
    }
    const Features rows = stackRows(parts);
    return principalComponents({&rows}, maxGaussianAxisCount, progress, PcaAccuracy::Fast);
}

PlanSpace fitPlanSpace(PrincipalComponents featureAxes, const std::vector<EmbeddedTask>& tasks,
                       const Indices& taskIndices, Index jointAxisCount, const CostWeights& weights,
                       const Progress& progress)
{
    Tasks fitted;
    for (const auto index : taskIndices)
        fitted.push_back(tasks[index].task);
    const std::vector<Indices> sample = drawAxisSample(fitted);
    std::vector<Features> featureParts;
    Matrix joint(std::ranges::distance(sample | std::views::join),
                 featureAxes.components.rows() + tasks.front().labelVectors.cols());
    Index offset = 0;
    for (std::size_t k = 0; k < fitted.size(); offset += std::ssize(sample[k]), ++k) {
        if (sample[k].empty())
            continue;
        const Task& task = *fitted[k];
        const Matrix& labelVectors = tasks[taskIndices[k]].labelVectors;
        featureParts.push_back(task.features()->selectRows(sample[k]));
        joint.block(offset, featureAxes.components.rows(), std::ssize(sample[k]), labelVectors.cols()) =
            std::sqrt(weights.labels) * labelVectors(pick(task.labels(), sample[k]), Eigen::all);
    }
    joint.leftCols(featureAxes.components.rows()) =
        std::sqrt(weights.features) * projectRows(stackRows(featureParts), featureAxes);
    const Features rows{std::move(joint)};
    return {std::move(featureAxes), principalComponents({&rows}, jointAxisCount, progress, PcaAccuracy::Fast)};
}

ProjectedTask projectToPlanSpace(const EmbeddedTask& embedded, const ProjectedRows& rows, const PlanSpace& space,
                                 const CostWeights& weights)
{
    const Task& task = *embedded.task;
    const RowVector& centre = space.jointAxes.centre;
    const Matrix& axes = space.jointAxes.components;
    const Index featureCount = rows.coordinates->width();
    const Index labelWidth = embedded.labelVectors.cols();
    const Matrix features =
        (std::sqrt(weights.features) * rows.coordinates->values()).rowwise() - centre.head(featureCount);
    const Matrix labels = (std::sqrt(weights.labels) * embedded.labelVectors).rowwise() - centre.tail(labelWidth);
    Matrix coordinates = dotProducts(makeView(features), makeView(axes.leftCols(featureCount)));
    if (labelWidth > 0)
        coordinates += dotProducts(makeView(labels), makeView(axes.rightCols(labelWidth)))(task.labels(), Eigen::all);

    const Vector masses = getRowMasses(task);
    const Vector labelNorms = labels.rowwise().squaredNorm();
    const double total =
        weights.features * rows.residual + masses.dot(features.rowwise().squaredNorm() + labelNorms(task.labels()));
    const double residual = std::max(0.0, total - masses.dot(coordinates.rowwise().squaredNorm()));
    return {{std::make_shared<const Task>(task.info(), toFloatFeatures(coordinates), task.weights()),
             Matrix(task.classCount(), 0)},
            residual,
            total > 0 ? residual / total : 0};
}

} // namespace taskscape
