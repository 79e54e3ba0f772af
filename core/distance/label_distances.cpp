#include "core/distance/label_distances.h"

#include "core/backend/backend.h"
#include "core/base/parallel.h"
#include "core/numerics/products.h"
#include "core/transport/exact.h"

namespace taskscape {
namespace {

Matrix euclideanSummaries(const Classes& classes, const LabelOptions& options)
{
    Matrix summaries(std::ssize(classes), computeEuclideanSummary(classes.front()->moments(), options).size());
    for (Index label = 0; label < summaries.rows(); ++label)
        summaries.row(label) = computeEuclideanSummary(classes[label]->moments(), options);
    return summaries;
}

Points getPoints(const ClassRows& rows)
{
    Points points{rows.features,
                  indicesFrom(rows.first, rows.count),
                  Indices(rows.count, 0),
                  {rows.weights.begin(), rows.weights.end()}};
    return points;
}

Matrix transportTable(const Classes& rows, const Classes& columns, const TransportOptions& transport,
                      const Progress& progress)
{
    const bool symmetric = &rows == &columns;
    Matrix table = Matrix::Zero(std::ssize(rows), std::ssize(columns));
    parallelFor(table.size(), [&](Index cell) {
        const Index row = cell / table.cols();
        const Index column = cell % table.cols();
        const Progress part = progress.part(1 / static_cast<double>(table.size()));
        if (!symmetric || row < column)
            table(row, column) =
                solveExact({getPoints(rows[row]->rows()), getPoints(columns[column]->rows())}, transport, part).cost;
        part.finish();
    });
    return symmetric ? Matrix(table.selfadjointView<Eigen::Upper>()) : table;
}

} // namespace

RowVector computeEuclideanSummary(const Moments& moments, const LabelOptions& options)
{
    if (options.distance != LabelDistance::Diagonal)
        return moments.mean;
    RowVector summary(2 * moments.mean.size());
    summary << moments.mean,
        ((1 - options.shrinkage) * moments.variances.array() + options.shrinkage * moments.variances.mean()).sqrt();
    return summary;
}

ClassRows rowsOfClass(const Task& task, Index label)
{
    ClassRows rows{task.features(), task.getFirstRow(label), task.info().classCounts[label]};
    if (!task.weights().empty()) {
        const auto weights = Vector::Map(&task.weights()[rows.first], rows.count);
        if (weights.minCoeff() != weights.maxCoeff())
            rows.weights = weights / weights.sum();
    }
    return rows;
}

GaussianPtr summariseClass(ClassRows rows, const LabelOptions& options)
{
    return std::make_shared<const Gaussian>(std::move(rows), options.divisor,
                                            options.distance == LabelDistance::Gaussian);
}

Classes listClasses(const Task& task, const LabelOptions& options, const Progress& progress)
{
    Classes classes(task.classCount());
    parallelFor(task.classCount(), [&](Index label) {
        progress.advance(1 / static_cast<double>(task.classCount()));
        classes[label] = summariseClass(rowsOfClass(task, label), options);
    });
    return classes;
}

Matrix squaredLabelDistances(const Classes& rows, const Classes& columns, const LabelOptions& options,
                             const TransportOptions& transport, const Progress& progress,
                             const ProductObserver& observer)
{
    if (options.distance == LabelDistance::Gaussian)
        return transport.getBackend().computeBuresTable(rows, columns, options.shrinkage, progress, observer);
    if (options.distance == LabelDistance::Exact)
        return transportTable(rows, columns, transport, progress);
    return squaredDistances(euclideanSummaries(rows, options), euclideanSummaries(columns, options));
}

} // namespace taskscape
