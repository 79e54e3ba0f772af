#include "core/distance/landmarks.h"

#include "core/base/parallel.h"
#include "core/distance/label_distances.h"
#include "core/numerics/products.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

Matrix classMeans(const Task& task)
{
    Matrix means = Matrix::Zero(task.classCount(), task.features()->width());
    for (Index label = 0; label < task.classCount(); ++label) {
        const ClassRows rows = rowsOfClass(task, label);
        for (Index row = 0; row < rows.count; ++row)
            rows.features->addRow(rows.first + row, rows.weight(row), &means(label, 0));
    }
    return means;
}

/// Starts from the point nearest the centre, and stops early once every point is a chosen one's twin.
Indices farthestPoints(const Matrix& points, Index count, const Progress& progress)
{
    Index next = 0;
    squaredDistances(points, points.colwise().mean()).col(0).minCoeff(&next);
    Indices chosen;
    Vector nearest = Vector::Constant(points.rows(), std::numeric_limits<double>::max());
    do {
        progress.throwIfCancelled();
        chosen.push_back(static_cast<std::int32_t>(next));
        nearest = nearest.cwiseMin(squaredDistances(points, points.row(next)).col(0));
    } while (nearest.maxCoeff(&next) > 0 && std::ssize(chosen) < count);
    std::ranges::sort(chosen);
    return chosen;
}

} // namespace

TaskPtr chooseLandmarks(const Tasks& tasks, Index count, const Progress& progress)
{
    std::vector<std::pair<const Task*, Index>> classes;
    for (const TaskPtr& task : tasks) {
        for (Index label = 0; label < task->classCount(); ++label)
            classes.emplace_back(task.get(), label);
    }
    classes = pick(classes, spreadIndices(std::ssize(classes), 16 * count));
    const Index width = tasks.front()->features()->width();
    Matrix summaries(std::ssize(classes), 2 * width);
    parallelFor(summaries.rows(), [&](Index k) {
        progress.throwIfCancelled();
        const Moments moments = computeMoments(rowsOfClass(*classes[k].first, classes[k].second), Divisor::N);
        summaries.row(k) << moments.mean, moments.variances.cwiseSqrt();
    });

    TaskInfo info;
    info.name = "landmarks";
    std::vector<Features> parts;
    std::vector<double> weights;
    for (const auto& [task, label] : pick(classes, farthestPoints(summaries, count, progress))) {
        Indices rows = indicesFrom(task->getFirstRow(label), task->info().classCounts[label]);
        parts.push_back(task->features()->selectRows(rows));
        info.classNames.push_back(fmt::format("{}/{}", task->info().name, task->info().classNames[label]));
        info.classCounts.push_back(std::ssize(rows));
        for (const auto row : rows) {
            info.sourceRows.push_back(task->info().sourceRows[row]);
            weights.push_back(task->weights().empty() ? 1 : task->weights()[row]);
        }
    }
    return std::make_shared<const Task>(std::move(info), share(stackRows(parts)), std::move(weights));
}

LandmarkSpace landmarkSpace(TaskPtr landmarks, Matrix squared, Index dimensions)
{
    const Embedding embedding = classicalMds(squared, dimensions);
    const Index trusted = (embedding.spectrum.array() > -embedding.spectrum.minCoeff()).count();
    return {std::move(landmarks), std::move(squared),
            embedding.points.leftCols(std::min(trusted, embedding.points.cols()))};
}

double defaultOutsideShare(const LandmarkSpace& space)
{
    if (space.points.size() == 0)
        return 0;
    // A simplex's height over a vertex's opposite face is 1 / the length of that vertex's row of the pseudo-inverse.
    const Matrix inverse = space.points * space.points.colwise().squaredNorm().cwiseInverse().asDiagonal();
    const Vector heights =
        inverse.rowwise().squaredNorm().cwiseInverse().cwiseMin(space.points.rowwise().squaredNorm());
    const bool isSimplex = space.points.cols() + 1 >= space.points.rows();
    return isSimplex ? heights.sum() / space.points.squaredNorm() : 0;
}

LandmarkPlacement placeClasses(const LandmarkSpace& space, const Task& task, const Matrix& squaredToLandmarks)
{
    // The axes are orthogonal, so dividing each by its eigenvalue gives the pseudo-inverse.
    const Matrix inverse = space.points * space.points.colwise().squaredNorm().cwiseInverse().asDiagonal();
    const Matrix centred = -0.5 * (squaredToLandmarks.rowwise() - space.squared.colwise().mean());
    const Matrix coordinates = dotProducts(makeView(centred), makeView(inverse).transposed());
    const Vector fromCentre = squaredToLandmarks.rowwise().mean().array() - space.squared.mean() / 2;
    const Vector outside = (fromCentre - coordinates.rowwise().squaredNorm()).cwiseMax(0);

    Matrix landmarkMeans = classMeans(*space.landmarks);
    const RowVector centre = landmarkMeans.colwise().mean();
    landmarkMeans.rowwise() -= centre;
    const Matrix mixtures = dotProducts(makeView(coordinates), makeView(inverse));
    Matrix directions =
        (classMeans(task).rowwise() - centre) - dotProducts(makeView(mixtures), makeView(landmarkMeans).transposed());
    for (Index label = 0; label < task.classCount(); ++label)
        directions.row(label) = std::sqrt(outside[label]) * directions.row(label).stableNormalized();

    LandmarkPlacement placement{Matrix(task.classCount(), coordinates.cols() + directions.cols())};
    placement.labelVectors << coordinates, directions;
    placement.outsideShare = outside.sum() > 0 ? outside.sum() / (outside.sum() + coordinates.squaredNorm()) : 0;
    return placement;
}

} // namespace taskscape
