#include "core/numerics/lapack.h"

#include "core/numerics/products.h"

#include <cblas.h>
#include <fmt/format.h>
#include <lapacke.h>
#include <omp.h>

#include <stdexcept>

namespace taskscape {
namespace {

// LAPACK is column-major, so it sees each of these matrices transposed.

void useOneBlasThread()
{
    [[maybe_unused]] static const bool once = (openblas_set_num_threads(1), true);
    // OpenBLAS's OpenMP build asks the calling thread instead.
    omp_set_num_threads(1);
}

void check(lapack_int status, const char* routine)
{
    if (status != 0)
        throw std::runtime_error(fmt::format("LAPACK's {} failed with status {}.", routine, status));
}

lapack_int count(Index size)
{
    return static_cast<lapack_int>(size);
}

} // namespace

Index pivotedCholesky(View<double> upper, Indices& order, std::optional<double> tolerance)
{
    useOneBlasThread();
    order.resize(upper.rows);
    std::vector<double> work(2 * upper.rows);
    lapack_int rank = 0;
    // A positive status only says that the matrix is singular.
    const lapack_int status =
        LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', count(upper.rows), upper.data, count(upper.rowStride), order.data(),
                            &rank, tolerance.value_or(-1), work.data());
    check(std::min(status, 0), "dpstrf");
    for (auto& oneBased : order)
        --oneBased;
    return rank;
}

void invertUpperTriangle(View<double> upper)
{
    useOneBlasThread();
    check(LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', count(upper.rows), upper.data, count(upper.rowStride)),
          "dtrtri");
}

Eigensystem symmetricEigensystem(Matrix symmetric)
{
    useOneBlasThread();
    const lapack_int size = count(symmetric.rows());
    Vector values(size);
    check(LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', size, symmetric.data(), size, values.data()), "dsyevd");
    return {values.reverse(), symmetric.colwise().reverse()};
}

Eigensystem computeLargestEigenpairs(Matrix symmetric, Index pairCount)
{
    const lapack_int size = count(symmetric.rows());
    // Inverse iteration is faster than divide and conquer only for a small fraction of a large spectrum.
    if (size <= 128 || 8 * pairCount > size)
        return symmetricEigensystem(std::move(symmetric));
    useOneBlasThread();
    Vector values(size);
    Matrix vectors(pairCount, size);
    Indices support(2 * pairCount);
    lapack_int foundCount = 0;
    check(LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', size, symmetric.data(), size, 0, 0,
                         size - count(pairCount) + 1, size, 0, &foundCount, values.data(), vectors.data(), size,
                         support.data()),
          "dsyevr");
    return {values.head(pairCount).reverse(), vectors.colwise().reverse()};
}

double sumOfSingularValues(Matrix matrix)
{
    if (matrix.size() == 0)
        return 0;
    useOneBlasThread();
    Vector values(std::min(matrix.rows(), matrix.cols()));
    check(LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', count(matrix.cols()), count(matrix.rows()), matrix.data(),
                         count(matrix.cols()), values.data(), nullptr, 1, nullptr, 1),
          "dgesdd");
    return values.sum();
}

Matrix computeQrFactor(const Matrix& matrix)
{
    if (matrix.size() == 0)
        return Matrix::Zero(0, matrix.cols());
    useOneBlasThread();
    Matrix transposed = matrix.transpose();
    Indices pivots(matrix.cols(), 0);
    Vector reflectorScales(std::min(matrix.rows(), matrix.cols()));
    check(LAPACKE_dgeqp3(LAPACK_COL_MAJOR, count(matrix.rows()), count(matrix.cols()), transposed.data(),
                         count(matrix.rows()), pivots.data(), reflectorScales.data()),
          "dgeqp3");
    Index rank = reflectorScales.size();
    while (rank > 0 && transposed(rank - 1, rank - 1) == 0)
        --rank;
    Matrix factor = Matrix::Zero(rank, matrix.cols());
    for (Index column = 0; column < matrix.cols(); ++column) {
        for (Index row = 0; row < std::min(rank, column + 1); ++row)
            factor(row, pivots[column] - 1) = transposed(column, row);
    }
    return factor;
}

Matrix computePolarFactor(Matrix matrix)
{
    useOneBlasThread();
    const lapack_int size = count(matrix.rows());
    const lapack_int length = count(matrix.cols());
    Vector values(size);
    Matrix longVectors(size, length);
    Matrix shortVectors(size, size);
    // dgejsv has no workspace query. This is its documented minimum, plus space for blocked QR.
    std::vector<double> work(2 * matrix.rows() * matrix.rows() + 70 * (matrix.rows() + matrix.cols()) + 8192);
    std::vector<lapack_int> integerWork(length + 3 * size + 3);
    check(LAPACKE_dgejsv_work(LAPACK_COL_MAJOR, 'F', 'U', 'V', 'R', 'N', 'N', length, size, matrix.data(), length,
                              values.data(), longVectors.data(), length, shortVectors.data(), size, work.data(),
                              count(std::ssize(work)), integerWork.data()),
          "dgejsv");
    return multiplySerially(makeView(shortVectors).transposed(), makeView(longVectors).transposed());
}

template <typename T>
MatrixOf<T> householderBlock(MatrixOf<T>& panel)
{
    useOneBlasThread();
    const lapack_int reflections = count(panel.rows());
    const lapack_int length = count(panel.cols());
    MatrixOf<T> transposed = MatrixOf<T>::Zero(reflections, reflections);
    if constexpr (std::is_same_v<T, float>)
        check(LAPACKE_sgeqrt3_work(LAPACK_COL_MAJOR, length, reflections, panel.data(), length, transposed.data(),
                                   reflections),
              "sgeqrt3");
    else
        check(LAPACKE_dgeqrt3_work(LAPACK_COL_MAJOR, length, reflections, panel.data(), length, transposed.data(),
                                   reflections),
              "dgeqrt3");
    panel.leftCols(reflections).template triangularView<Eigen::StrictlyLower>().setZero();
    panel.diagonal().setOnes();
    return transposed.transpose();
}

template MatrixOf<float> householderBlock(MatrixOf<float>&);
template MatrixOf<double> householderBlock(MatrixOf<double>&);

} // namespace taskscape
