#include "core/analysis/projections.h"

#include "core/numerics/lapack.h"
#include "core/numerics/products.h"

namespace taskscape {

Matrix projectToPlane(const Matrix& points, bool isOnPrincipalAxes)
{
    Matrix strongest = points.leftCols(std::min<Index>(points.cols(), isOnPrincipalAxes ? 2 : 64));
    if (!isOnPrincipalAxes && strongest.size() > 0) {
        strongest.rowwise() -= RowVector(strongest.colwise().mean());
        const auto byAxis = makeView(strongest).transposed();
        strongest =
            dotProducts(makeView(strongest), makeView(symmetricEigensystem(dotProducts(byAxis, byAxis)).vectors));
    }
    Matrix plane = Matrix::Zero(points.rows(), 2);
    const Index axes = std::min<Index>(2, strongest.cols());
    plane.leftCols(axes) = strongest.leftCols(axes);
    return plane;
}

Embedding embedInPlane(const Matrix& squared)
{
    Embedding embedding = smacof(squared, 2);
    embedding.points = projectToPlane(embedding.points, true);
    return embedding;
}

std::vector<Index> orderByAngle(const Matrix& squared, const std::vector<Index>& points)
{
    if (squared.size() == 0)
        return points;
    const Matrix plane = projectToPlane(classicalMds(squared(points, points), 2).points, true);
    Indices order = firstIndices(plane.rows());
    std::ranges::stable_sort(order, {}, [&](auto index) { return std::atan2(plane(index, 1), plane(index, 0)); });
    return pick(points, order);
}

Indices computeClusterOrder(const Matrix& squared, std::vector<Merge>& merges, const Progress& progress)
{
    const Matrix distances = squared.cwiseMax(0).cwiseSqrt();
    merges = averageLinkage(distances);
    Indices order = optimalLeafOrder(distances, merges, progress);
    Indices indices = firstIndices(2 * distances.rows());
    for (std::int32_t index = 0; index < std::ssize(order); ++index)
        indices[order[index]] = index;
    for (Merge& merge : merges)
        merge = {indices[merge.left], indices[merge.right], merge.height};
    return order;
}

PrincipalComponents fitSamplePlane(const Tasks& tasks, const Progress& progress)
{
    constexpr Index fittedRowCount = 2000;
    std::vector<Features> parts;
    for (const TaskPtr& task : tasks)
        parts.push_back(
            task->features()->selectRows(spreadIndices(task->rows(), 1 + fittedRowCount / std::ssize(tasks))));
    const Features fitted = stackRows(parts);
    return principalComponents({&fitted}, 2, progress);
}

} // namespace taskscape
