#include "core/distance/pooled.h"

#include "core/base/parallel.h"
#include "core/distance/otdd.h"
#include "core/numerics/gaussian.h"

namespace taskscape {

Vector rowWeights(const Task& task)
{
    return labelledPoints(task).normalisedWeights();
}

PooledMoments pooledMoments(const Tasks& tasks)
{
    Matrix means(std::ssize(tasks), tasks.front()->features()->width());
    Matrix variances(means.rows(), means.cols());
    parallelFor(means.rows(), [&](Index k) {
        const Task& task = *tasks[k];
        const Moments moments = computeMoments(
            {task.features(), 0, task.rows(), task.weights().empty() ? Vector() : rowWeights(task)}, Divisor::N);
        means.row(k) = moments.mean;
        variances.row(k) = moments.variances;
    });
    const RowVector mean = means.colwise().mean();
    return {mean, (variances + (means.rowwise() - mean).cwiseAbs2()).colwise().mean()};
}

} // namespace taskscape
