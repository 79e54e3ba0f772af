#include "core/numerics/pca.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/data/sparse_rows.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"
#include "core/numerics/lapack.h"
#include "core/numerics/products.h"
#include "core/numerics/scatter.h"
#include "core/numerics/sparse_product.h"

namespace taskscape {
namespace {

constexpr Index maxExactWidth = 1024;
constexpr int subspaceSteps = 8;
/// Rows that are centred and multiplied while they are in the cache.
constexpr Index cachedRowCount = 48;

/// How many of the descending eigenvalues stand above rounding.
Index getRank(const Vector& values)
{
    return std::max<Index>(1, (values.array() > 1e-13 * values[0]).count());
}

Matrix orthonormalise(const Matrix& rows)
{
    const Eigensystem gram = symmetricEigensystem(dotProducts(makeView(rows), makeView(rows)));
    const Index rank = getRank(gram.values);
    const Matrix mixing =
        gram.values.head(rank).cwiseMax(1e-300).cwiseSqrt().cwiseInverse().asDiagonal() * gram.vectors.topRows(rank);
    return dotProducts(makeView(mixing), makeView(rows).transposed());
}

/// Each sparse row's squared distance from `centre`.
Vector computeSparseSquaredNorms(const Features& features, const RowVector& centre)
{
    const auto& matrix = std::get<SparseMatrix>(features.stored);
    Vector norms = Vector::Constant(matrix.rows, centre.squaredNorm());
    for (Index row = 0; row < matrix.rows; ++row) {
        for (Index entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry) {
            const double value = features.scale * matrix.values[entry];
            norms[row] += value * (value - 2 * centre[matrix.indices[entry]]);
        }
    }
    return norms.cwiseMax(0);
}

/// scale * left * right, with `shift` subtracted from each row.
Matrix computeSparseProduct(const SparseMatrix& left, const Matrix& right, double scale, const RowVector& shift)
{
    Matrix product = largeMatrix<double>(left.rows, right.cols());
    parallelChunks(left.rows, 256, [&](Index first, Index count) {
        auto block = product.middleRows(first, count);
        multiplySparseByDense(left, first, makeView(right), makeView(block));
        block = (scale * block).rowwise() - shift;
    });
    return product;
}

/// The products are centred afterwards, and take only the columns that have entries.
Matrix computeSparseCoordinates(const Features& features, const RowVector& centre, const Matrix& components)
{
    const Indices columns = findUsedColumns({features.sparse()});
    RowVector shift(components.rows());
    for (Index axis = 0; axis < components.rows(); ++axis)
        shift[axis] = dotProduct(components.row(axis).data(), centre.data(), centre.size());
    return computeSparseProduct(selectSparseColumns(std::get<SparseMatrix>(features.stored), columns),
                                components(Eigen::all, columns).transpose(), features.scale, shift);
}

/// basis * X'X for the sparse rows X = (features - centre) * factor.
Matrix computeSparseScatterProduct(const Features& features, const RowVector& centre, double factor,
                                   const Matrix& basis)
{
    const Matrix scores = factor * computeSparseCoordinates(features, centre, basis);
    const Matrix image = computeSparseProduct(computeTranspose(std::get<SparseMatrix>(features.stored)), scores,
                                              factor * features.scale, RowVector::Zero(scores.cols()));
    return image.transpose() - (factor * scores.colwise().sum().transpose()).lazyProduct(centre);
}

/// Adds basis * X'X to `image`, for the rows X = (features - centre) * factor. The products are in float: subspace
/// iteration corrects their rounding errors, which change the explained variance only to second order.
void addScatterProduct(const Features& features, const RowVector& centre, double factor, const PackedRows<float>& basis,
                       MatrixOf<float>& image, const Progress& progress)
{
    constexpr Index batchRowCount = 12 * cachedRowCount;
    constexpr Index chunkColumnCount = 128;
    Buffer<float> buffer;
    for (Index firstRow = 0; firstRow < features.rows(); firstRow += batchRowCount) {
        progress.throwIfCancelled();
        const View<float> centred = buffer.matrix(std::min(batchRowCount, features.rows() - firstRow), centre.size());
        MatrixOf<float> scores(centred.rows, basis.rows());
        parallelChunks(centred.rows, cachedRowCount, [&](Index first, Index count) {
            const View<float> block = centred.block(first, 0, count, centred.columns);
            features.centreRows(firstRow + first, centre, factor, block);
            multiply(block, basis, makeView(scores.middleRows(first, count)));
        });
        scores.transposeInPlace();
        parallelChunks(centred.columns, chunkColumnCount, [&](Index first, Index count) {
            thread_local PackedRows<float> packed;
            packed.assign(centred.block(0, first, centred.rows, count).transposed());
            multiply(makeView(scores), packed, makeView(image.middleCols(first, count)), {.accumulate = true});
        });
    }
}

/// These ascending `columns` of a random matrix with `featureCount` columns.
Matrix makeInitialBasis(Index rowCount, Index featureCount, const Indices& columns, PcaAccuracy accuracy)
{
    Random random(0);
    Matrix basis(rowCount, std::ssize(columns));
    RowVector draws(featureCount);
    for (auto row : basis.rowwise()) {
        // Normal draws would take as long as the single step.
        std::ranges::generate(draws,
                              [&] { return accuracy == PcaAccuracy::High ? random.normal() : random.uniform() - 0.5; });
        row = draws(columns);
    }
    return basis;
}

/// The scatter matrix's eigensystem within a subspace that approaches its largest directions from `initialBasis`.
Eigensystem iterateSubspace(const std::vector<const Features*>& parts, const RowVector& centre, double totalScatter,
                            Matrix initialBasis, int stepCount, const Progress& progress)
{
    // Keeps the products within the range of float.
    const double factor = totalScatter > 0 ? 1 / std::sqrt(totalScatter) : 1;
    PrincipalComponents subspace{centre, std::move(initialBasis)};
    Matrix& basis = subspace.components;
    for (int step = 0; step < stepCount; ++step) {
        progress.throwIfCancelled();
        if (parts.front()->sparse()) {
            basis = computeSparseScatterProduct(*parts.front(), centre, factor, basis);
        } else {
            MatrixOf<float> image = basis.cast<float>();
            const PackedRows<float> packed(makeView(image));
            image.setZero();
            for (const Features* part : parts)
                addScatterProduct(*part, centre, factor, packed, image, progress);
            basis = image.cast<double>();
        }
        // The Gram matrix squares the condition number, which a second pass corrects.
        basis = orthonormalise(orthonormalise(basis));
    }
    Matrix scatter = Matrix::Zero(basis.rows(), basis.rows());
    for (const Features* part : parts) {
        progress.throwIfCancelled();
        const Features scores{projectRows(*part, subspace)};
        scatter += computeScatter({&scores}, RowVector::Zero(basis.rows()), progress);
    }
    Eigensystem system = symmetricEigensystem(std::move(scatter));
    system.vectors = dotProducts(makeView(system.vectors), makeView(basis).transposed());
    return system;
}

/// By subspace iteration. Sparse rows are stacked and reduced to the columns that have entries.
Eigensystem approximateEigensystem(const std::vector<const Features*>& parts, const RowVector& centre,
                                   double totalScatter, Index count, PcaAccuracy accuracy, const Progress& progress)
{
    const Index basisSize = count + std::max<Index>(16, count / 2);
    const auto iterate = [&](const std::vector<const Features*>& selected, const Indices& columns) {
        return iterateSubspace(selected, centre(columns), totalScatter,
                               makeInitialBasis(basisSize, centre.size(), columns, accuracy),
                               accuracy == PcaAccuracy::Fast ? 1 : subspaceSteps, progress);
    };
    if (!std::ranges::all_of(parts, &Features::sparse)) {
        // The dense products take sparse parts too, if they do not come first.
        std::vector<const Features*> ordered = parts;
        std::ranges::stable_partition(ordered, std::not_fn(&Features::sparse));
        return iterate(ordered, firstIndices(centre.size()));
    }
    SparseMatrix stacked{.columns = centre.size()};
    for (const Features* part : parts) {
        const SparseMatrix matrix = toSparse(*part);
        for (Index row = 0; row < matrix.rows; ++row)
            appendRow(stacked, matrix.getRow(row));
    }
    const Indices columns = findUsedColumns({&stacked});
    constexpr Index basisCopyCount = 4;
    requireDenseMemory(
        stacked, static_cast<double>(basisCopyCount * basisSize * std::ssize(columns) + 2 * count * centre.size()) *
                     sizeof(double));
    const Features reduced{selectSparseColumns(stacked, columns)};
    Eigensystem system = iterate({&reduced}, columns);
    Matrix vectors = Matrix::Zero(std::min(count, system.vectors.rows()), centre.size());
    for (Index row = 0; row < vectors.rows(); ++row)
        vectors.row(row)(columns) = system.vectors.row(row);
    return {std::move(system.values), std::move(vectors)};
}

/// With products of type T. `squaredNorms`, if given, gets each row's squared distance from the centre.
template <typename T>
Matrix computeCoordinates(const Features& features, const PrincipalComponents& axes, Vector* squaredNorms)
{
    if (features.sparse()) {
        if (squaredNorms)
            *squaredNorms = computeSparseSquaredNorms(features, axes.centre);
        return computeSparseCoordinates(features, axes.centre, axes.components);
    }
    const MatrixOf<T>& components = axes.components.cast<T>();
    const PackedRows<T> packed(makeView(components));
    Matrix coordinates = largeMatrix<double>(features.rows(), components.rows());
    parallelChunks(features.rows(), cachedRowCount, [&](Index first, Index count) {
        thread_local Buffer<T> buffer;
        const View<T> centred = buffer.matrix(count, features.width());
        features.centreRows(first, axes.centre, 1, centred);
        MatrixOf<T> products(count, components.rows());
        multiply(centred, packed, makeView(products));
        coordinates.middleRows(first, count) = products.template cast<double>();
        if constexpr (std::is_same_v<T, double>) {
            for (Index row = 0; squaredNorms && row < count; ++row)
                (*squaredNorms)[first + row] = dotProduct(centred.at(row, 0), centred.at(row, 0), centred.columns);
        }
    });
    return coordinates;
}

} // namespace

Vector computeCentredSquaredNorms(const Features& features, const RowVector& centre)
{
    if (features.sparse())
        return computeSparseSquaredNorms(features, centre);
    Vector norms(features.rows());
    parallelChunks(features.rows(), 256, [&](Index first, Index count) {
        RowVector centred(centre.size());
        for (Index row = first; row < first + count; ++row) {
            features.centreRows(row, centre, 1, makeView(centred));
            norms[row] = dotProduct(centred.data(), centred.data(), centred.size());
        }
    });
    return norms;
}

PrincipalComponents principalComponents(const std::vector<const Features*>& parts, Index count,
                                        const Progress& progress, PcaAccuracy accuracy)
{
    const Index featureCount = parts.front()->width();
    PrincipalComponents fitted{.centre = RowVector::Zero(featureCount), .components = {}, .accuracy = accuracy};
    double rowCount = 0;
    for (const Features* part : parts) {
        rowCount += static_cast<double>(part->rows());
        for (Index row = 0; row < part->rows(); ++row)
            part->addRow(row, 1, fitted.centre.data());
    }
    fitted.centre /= rowCount;

    Eigensystem system;
    double totalScatter = 0;
    if (featureCount <= (accuracy == PcaAccuracy::Fast ? 4 * count : std::max(maxExactWidth, 2 * count))) {
        Matrix scatter = computeScatter(parts, fitted.centre, progress);
        totalScatter = scatter.trace();
        system = computeLargestEigenpairs(std::move(scatter), count);
    } else {
        for (const Features* part : parts)
            totalScatter += computeCentredSquaredNorms(*part, fitted.centre).sum();
        system = approximateEigensystem(parts, fitted.centre, totalScatter, count, accuracy, progress);
    }
    const Index keptCount = std::min(count, getRank(system.values));
    fitted.components = system.vectors.topRows(keptCount);
    fitted.explainedShare = totalScatter > 0 ? system.values.head(keptCount).sum() / totalScatter : 1;
    return fitted;
}

Matrix projectRows(const Features& features, const PrincipalComponents& axes, Vector* residuals)
{
    if (axes.accuracy == PcaAccuracy::Fast && !residuals && features.valueBytes() < sizeof(double)) {
        // Values near the largest float can overflow.
        if (Matrix coordinates = computeCoordinates<float>(features, axes, nullptr); std::isfinite(coordinates.sum()))
            return coordinates;
    }
    if (residuals)
        residuals->resize(features.rows());
    Matrix coordinates = computeCoordinates<double>(features, axes, residuals);
    // The kernel's order of summation does not depend on a row's alignment, so equal rows tie.
    for (Index row = 0; residuals && row < features.rows(); ++row) {
        const double* values = coordinates.row(row).data();
        (*residuals)[row] = std::max(0.0, (*residuals)[row] - dotProduct(values, values, coordinates.cols()));
    }
    return coordinates;
}

} // namespace taskscape
